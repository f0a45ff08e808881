package tree

import (
	"bufio"
	"crypto/sha256"
	"errors"
	"io"
)

// A file is cut where its own bytes say, so that an insertion changes only the chunks around it.
const (
	minChunk = 8 << 10
	maxChunk = 64 << 10
	cutBits  = 13 // a cut follows minChunk after 8 KiB on average
)

// A Chunk stands for a part of a file.
type Chunk struct {
	Size uint32
	Sum  [16]byte
}

func chunkOf(data []byte) Chunk {
	sum := sha256.Sum256(data)
	return Chunk{uint32(len(data)), [16]byte(sum[:16])}
}

// firstChunk returns the length of the chunk that data starts with. Each byte has left the
// rolling hash 64 bytes later.
func firstChunk(data []byte) int {
	var hash uint64
	for i := minChunk; i < len(data); i++ {
		hash = hash<<1 + (uint64(data[i])+1)*0x9e3779b97f4a7c15
		if hash>>(64-cutBits) == 0 {
			return i + 1
		}
	}
	return len(data)
}

// A splitter cuts one file after another, with the same buffer.
type splitter struct{ in *bufio.Reader }

func newSplitter() splitter { return splitter{bufio.NewReaderSize(nil, 4*maxChunk)} }

// split returns the chunks of r. It shows each to visit, if that is not nil, with its bytes.
func (s splitter) split(r io.Reader, visit func(Chunk, []byte) error) (chunks []Chunk, err error) {
	s.in.Reset(r)
	for {
		data, err := s.in.Peek(maxChunk)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		isRest := err != nil
		for more := len(data) > 0; more; more = isRest && len(data) > 0 {
			size := firstChunk(data)
			c := chunkOf(data[:size])
			if chunks = append(chunks, c); visit != nil {
				if err := visit(c, data[:size]); err != nil {
					return nil, err
				}
			}
			_, _ = s.in.Discard(size) // which is in the buffer
			data = data[size:]
		}
		if isRest {
			return chunks, nil
		}
	}
}
