package buffers

import (
	"io"
	"io/fs"
	"os"
	"strings"

	"acpbridge/adapter/internal/lspserver/client"
	"acpbridge/adapter/internal/text"
)

// maxFile is the size of the largest file that is compared with its buffer.
const maxFile = client.MaxMessage

// A file is what the disk held at some time.
type file struct {
	info fs.FileInfo // nil if there was no file to read
	text string
}

func readFile(path string) file {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return file{}
	}
	f, err := os.Open(path)
	if err != nil {
		return file{}
	}
	defer f.Close()
	var content strings.Builder
	content.Grow(int(min(info.Size(), maxFile)))
	if _, err := io.Copy(&content, io.LimitReader(f, maxFile)); err != nil {
		return file{}
	}
	return file{info, content.String()}
}

// reread returns the file as it is now. It reads only if the file looks changed.
func (f file) reread(path string) file {
	if info, err := os.Stat(path); err == nil && f.info != nil && info.Size() == f.info.Size() && info.ModTime().Equal(f.info.ModTime()) {
		return f
	}
	return readFile(path)
}

func (f file) holds(s string) bool { return f.info != nil && text.Same(f.text, s) }
