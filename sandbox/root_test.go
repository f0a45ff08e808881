//go:build linux || darwin

package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sourcegraph/conc"
)

const forbiddenText = "forbidden"

// trickyRoot opens, by a link, the directory base/ws, which is full of links.
func trickyRoot(t *testing.T) (root *Root, base string) {
	base = tempDir(t)
	writeFiles(t, base, map[string]string{
		"ws/a.txt": "a", "ws/sub/deep/b.txt": "b", "ws/secrets/key": forbiddenText, "out/file": forbiddenText, "ws2/file": forbiddenText,
	})
	for link, target := range map[string]string{
		"alias": "ws", "ws/in": "a.txt", "ws/abs": base + "/ws/a.txt", "ws/deep": "sub/deep", "ws/later": "sub/new/c.txt",
		"ws/up": "..", "ws/escape": "../out/file", "ws/outdir": base + "/out", "ws/dangling": "../out/new",
		"ws/peek": "secrets/key", "ws/k.pem": "a.txt", "ws/loop": "loop",
	} {
		check(t, os.Symlink(target, filepath.Join(base, link)))
	}
	check(t, syscall.Mkfifo(base+"/ws/fifo", 0o600))
	hidden, err := NewPatterns("secrets/**", "*.pem")
	check(t, err)
	root, err = OpenRoot(base+"/alias", hidden.Match)
	check(t, err)
	t.Cleanup(func() { root.Close() })
	return root, base
}

func TestResolve(t *testing.T) {
	root, base := trickyRoot(t)
	for path, want := range map[string]string{
		"": ".", "a.txt": "a.txt", base + "/ws/a.txt": "a.txt", base + "/alias/a.txt": "a.txt", "../ws/a.txt": "a.txt",
		"in": "a.txt", "abs": "a.txt", "up/ws/a.txt": "a.txt", "later": "sub/new/c.txt",
		"deep/../x": "sub/x", "missing/../deep/y": "sub/deep/y", "..a": "..a",
	} {
		if got, err := root.Resolve(path); got != want || err != nil {
			t.Errorf("Resolve(%q) = %q, %v; want %q", path, got, err, want)
		}
	}
}

func TestRefusedPaths(t *testing.T) {
	root, base := trickyRoot(t)
	for want, paths := range map[error][]string{
		ErrOutside:           {"..", "../out/file", base + "/ws2/file", "escape", "outdir/file", "outdir/new/x", "dangling", "missing/../escape", "outdir/../x"},
		ErrHidden:            {"secrets/key", "secrets/new", "SECRETS/key", "peek", "k.pem", base + "/alias/k.pem", "sub/../secrets/key"},
		ErrNotRegular:        {"fifo", "sub", "."},
		syscall.ELOOP:        {"loop"},
		syscall.ENOTDIR:      {"a.txt/x"},
		syscall.ENAMETOOLONG: {strings.Repeat("a/", 1<<20)},
	} {
		for _, path := range paths {
			if _, err := root.ReadFile(path, 100); !errors.Is(err, want) {
				t.Errorf("ReadFile(%.40q) = %v, want %v", path, err, want)
			}
			if err := root.WriteFile(path, nil, 0); !errors.Is(err, want) {
				t.Errorf("WriteFile(%.40q) = %v, want %v", path, err, want)
			}
		}
	}
}

func TestReadFile(t *testing.T) {
	root, _ := trickyRoot(t)
	if data, err := root.ReadFile("abs", 1); string(data) != "a" || err != nil {
		t.Errorf("at the limit: %q, %v", data, err)
	}
	if _, err := root.ReadFile("abs", 0); !errors.Is(err, ErrTooLarge) {
		t.Errorf("over the limit: %v", err)
	}
	if _, err := root.ReadFile("later", 1); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("dangling link: %v", err)
	}
}

func TestWriteFile(t *testing.T) {
	root, _ := trickyRoot(t)
	expect := func(rel, text string, mode fs.FileMode) {
		t.Helper()
		info, err := os.Lstat(filepath.Join(root.dir, rel))
		check(t, err)
		if got := readFile(t, filepath.Join(root.dir, rel)); got != text || info.Mode() != mode {
			t.Errorf("%s holds %q with mode %v, want %q with %v", rel, got, info.Mode(), text, mode)
		}
	}
	check(t, root.WriteFile("later", []byte("made"), 0o777))
	expect("sub/new/c.txt", "made", 0o777)
	check(t, root.WriteFile("later", []byte("kept"), 0))
	expect("sub/new/c.txt", "kept", 0o777)

	check(t, root.WriteFile("a.txt", []byte("locked"), 0o444))
	if err := root.WriteFile("a.txt", nil, 0); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("writing a read-only file: %v", err)
	}
	expect("a.txt", "locked", 0o444)

	longest := strings.Repeat("n", 255)
	check(t, root.WriteFile(longest, []byte("long"), 0o600))
	expect(longest, "long", 0o600)
}

func TestReadersNeverSeeHalfAWrite(t *testing.T) {
	root, _ := trickyRoot(t)
	const size = 1 << 16
	check(t, root.WriteFile("f", make([]byte, size), 0))
	var writers conc.WaitGroup
	for _, letter := range []string{"x", "y"} {
		writers.Go(func() {
			for range 10 {
				if err := root.WriteFile("f", []byte(strings.Repeat(letter, size)), 0); err != nil {
					t.Error(err)
				}
				if data, err := root.ReadFile("f", size); err != nil || strings.Count(string(data), string(data[:1])) != size {
					t.Errorf("read %d mixed bytes, %v", len(data), err)
				}
			}
		})
	}
	writers.Wait()
	entries, err := os.ReadDir(root.dir)
	check(t, err)
	for _, entry := range entries {
		if IsTemp(entry.Name()) {
			t.Errorf("%s was left behind", entry.Name())
		}
	}
}

// FuzzRoot checks that no path reads or changes what is outside or hidden, and
// that Resolve agrees with the system about where a path leads.
func FuzzRoot(f *testing.F) {
	for _, path := range []string{"a.txt", "escape", "up/out/file", "outdir/../ws/in", "dangling", "peek", "deep/../../secrets/key", "x/../outdir/y", "a\x00", "new/", "new/sub/..", "new/sub/../../new"} {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		root, base := trickyRoot(t)
		path = "./" + path
		if data, _ := root.ReadFile(path, 100); string(data) == forbiddenText {
			t.Fatal("read a forbidden file")
		}
		rel, unresolved := root.Resolve(path)
		if root.WriteFile(path, []byte("written"), 0) == nil {
			check(t, unresolved)
			if strings.HasSuffix(path, "/") || strings.HasSuffix(path, "/.") || strings.HasSuffix(path, "/..") {
				t.Fatalf("a directory's path made the file %q", rel)
			}
			if !fs.ValidPath(strings.ToValidUTF8(rel, "_")) || readFile(t, filepath.Join(root.dir, rel)) != "written" {
				t.Fatalf("the text is not in %q", rel)
			}
			if data, err := os.ReadFile(root.dir + "/" + path); err == nil && string(data) != "written" {
				t.Fatalf("the system takes the path for another file than %q", rel)
			}
		}
		for dir, want := range map[string]int{".": 4, "out": 1, "ws2": 1, "ws/secrets": 1} {
			if entries, _ := os.ReadDir(filepath.Join(base, dir)); len(entries) != want {
				t.Fatalf("%s now holds %v", dir, entries)
			}
		}
		for _, file := range []string{"out/file", "ws2/file", "ws/secrets/key"} {
			if readFile(t, filepath.Join(base, file)) != forbiddenText {
				t.Fatalf("%s was changed", file)
			}
		}
	})
}
