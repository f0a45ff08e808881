// Package contents keeps the versions of a session's files, each once and by its digest.
//
// They are in one file that is only appended to, so that any number of them take one write and
// one flush, and a reader needs no lock. A version that starts or ends like an earlier one stores
// only what lies between.
package contents

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
)

// A Sum names a version. The zero Sum stands for the empty one.
type Sum [20]byte

// MarshalText implements [encoding.TextMarshaler].
func (s Sum) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, s[:]), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Sum) UnmarshalText(text []byte) error {
	if len(text) != hex.EncodedLen(len(s)) {
		return fmt.Errorf("%q is not a digest", text)
	}
	_, err := hex.Decode(s[:], text)
	return err
}

// ErrDamaged means that a version is missing, or no longer has its digest.
var ErrDamaged = errors.New("a stored version of a file is missing or damaged")

// maxDepth bounds how many earlier versions one is put together from.
const maxDepth = 100

// A Store is the file of one session's versions. Only one process at a time may change it.
type Store struct {
	path string

	mu     sync.Mutex
	index  index
	buffer [32 << 10]byte
}

// New touches nothing yet.
func New(path string) *Store { return &Store{path: path} }

// Size returns how many bytes the store takes.
func (s *Store) Size() int64 {
	info, err := os.Stat(s.path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// with calls use with the file open, and the index up to date.
func (s *Store) with(flag int, use func(*os.File) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	file, err := os.OpenFile(s.path, flag, 0o600)
	if err != nil {
		return err
	}
	if err = s.index.refresh(file); err == nil {
		err = use(file)
	}
	return cmp.Or(err, file.Close())
}

// Read returns the versions with these digests.
func (s *Store) Read(sums ...Sum) (map[Sum]string, error) {
	versions := make(map[Sum]string, len(sums))
	if versions[Sum{}] = ""; !slices.ContainsFunc(sums, func(sum Sum) bool { return sum != Sum{} }) {
		return versions, nil
	}
	return versions, s.with(os.O_RDONLY, func(file *os.File) error {
		for _, sum := range sums {
			if _, done := versions[sum]; done {
				continue
			}
			i, ok := s.index.bySum[sum]
			if !ok {
				return ErrDamaged
			}
			var data strings.Builder
			data.Grow(int(s.index.entries[i].Size))
			if err := s.writeVersion(&data, file, i); err != nil {
				return err
			}
			if versions[sum] = data.String(); s.sum(data.String()) != sum {
				return ErrDamaged
			}
		}
		return nil
	})
}

// sum hashes in pieces, since the whole text would be copied.
func (s *Store) sum(data string) Sum {
	hash := sha256.New()
	for data != "" {
		n := copy(s.buffer[:], data)
		hash.Write(s.buffer[:n])
		data = data[n:]
	}
	return Sum(hash.Sum(nil))
}

func (s *Store) writeVersion(w io.Writer, file *os.File, i int32) error {
	return s.index.pieces(i, 0, int64(s.index.entries[i].Size), func(at, size int64) error {
		_, err := io.CopyBuffer(w, io.NewSectionReader(file, at, size), s.buffer[:])
		return err
	})
}

// Put stores pairs of versions, of which the second is likely to resemble the first, and returns
// their digests. They have reached the device when Put returns.
func (s *Store) Put(pairs [][2]string) (sums [][2]Sum, err error) {
	sums = make([][2]Sum, len(pairs))
	return sums, s.with(os.O_RDWR|os.O_CREATE, func(file *os.File) error {
		first := len(s.index.entries)
		var own []string
		for i, pair := range pairs {
			like := int32(noEntry)
			for side, data := range pair {
				if data == "" {
					continue
				}
				sums[i][side] = s.sum(data)
				at, known := s.index.bySum[sums[i][side]]
				if !known || !s.isIntact(file, at, data) {
					e := s.describe(sums[i][side], data, like, pair[0])
					at, own = s.index.add(e), append(own, data[e.Head:e.Size-e.Tail])
				}
				like, s.index.entries[at].checked = at, true
			}
		}
		err := s.index.append(file, first, func(w io.Writer, i int) error {
			_, err := io.WriteString(w, own[i-first])
			return err
		})
		if err == nil {
			err = file.Sync()
		}
		return err
	})
}

// describe returns the entry for a new version, which shares its ends with another if that is worth it.
func (s *Store) describe(sum Sum, data string, like int32, likeData string) header {
	e := header{Sum: sum, Size: uint32(len(data)), Like: noEntry}
	if like == noEntry || s.index.entries[like].depth >= maxDepth {
		return e
	}
	most, head, tail := min(len(data), len(likeData)), 0, 0
	for head < most && data[head] == likeData[head] {
		head++
	}
	for tail < most-head && data[len(data)-1-tail] == likeData[len(likeData)-1-tail] {
		tail++
	}
	if head+tail > len(data)/8 {
		e.Like, e.Head, e.Tail = like, uint32(head), uint32(tail)
	}
	return e
}

// isIntact reports whether an entry has these bytes. One that was not flushed may not, after a power cut.
func (s *Store) isIntact(file *os.File, i int32, data string) bool {
	if s.index.entries[i].checked {
		return true
	}
	rest := expected(data)
	return s.writeVersion(&rest, file, i) == nil && rest == ""
}

// An expected is a writer that takes only its own text.
type expected string

func (e *expected) Write(p []byte) (int, error) {
	if len(p) > len(*e) || string(p) != string((*e)[:len(p)]) {
		return 0, ErrDamaged
	}
	*e = (*e)[len(p):]
	return len(p), nil
}
