package contents_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"acpbridge/adapter/internal/workspace/ledger/contents"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, s *contents.Store, before, after string) contents.Sum {
	t.Helper()
	sums, err := s.Put([][2]string{{before, after}})
	check(t, err)
	return sums[0][1]
}

func wantVersion(t *testing.T, s *contents.Store, sum contents.Sum, want string) {
	t.Helper()
	if got, err := s.Read(sum); err != nil || got[sum] != want {
		t.Fatalf("read %q, %v, want %q", got[sum], err, want)
	}
}

func TestVersionsComeBackAfterAShrink(t *testing.T) {
	path, r := filepath.Join(t.TempDir(), "contents"), rand.New(rand.NewPCG(1, 2))
	writer, reader := contents.New(path), contents.New(path)
	var versions []string
	var lists [][]contents.Sum
	text := strings.Repeat("a line\n", 300)
	for i := range 130 {
		at := r.IntN(len(text))
		next := text[:at] + fmt.Sprint(i) + text[min(len(text), at+r.IntN(20)):]
		sum := put(t, writer, text, next)
		wantVersion(t, reader, sum, next)
		text, versions, lists = next, append([]string{next}, versions...), append([][]contents.Sum{{sum}}, lists...)
	}
	before, kept := writer.Size(), 0
	check(t, writer.Shrink(lists, 1, before/2, func(n int) error { kept = n; return nil }))
	if kept < 2 || writer.Size() > before/2+100 {
		t.Fatalf("%d versions are kept in %d of %d bytes", kept, writer.Size(), before)
	}
	for i := range kept {
		wantVersion(t, reader, lists[i][0], versions[i])
	}
	if _, err := reader.Read(lists[len(lists)-1]...); !errors.Is(err, contents.ErrDamaged) {
		t.Errorf("the oldest version gives %v", err)
	}
}

func TestDamageToTheLastWriteIsFoundAndMended(t *testing.T) {
	path := filepath.Join(t.TempDir(), "contents")
	s := contents.New(path)
	first := put(t, s, "", "the first version")
	intact := int(s.Size())
	second := put(t, s, "the first version", "the first version, and more")
	whole, err := os.ReadFile(path)
	check(t, err)
	for at := intact; at < len(whole); at += 3 {
		flipped := []byte(string(whole))
		flipped[at] ^= 0x80
		for _, damaged := range [][]byte{whole[:at], flipped} {
			check(t, os.WriteFile(path, damaged, 0o600))
			s = contents.New(path)
			wantVersion(t, s, first, "the first version")
			if _, err := s.Read(second); !errors.Is(err, contents.ErrDamaged) {
				t.Fatalf("damage at byte %d gives %v", at, err)
			}
			wantVersion(t, contents.New(path), put(t, s, "the first version", "the first version, and more"), "the first version, and more")
		}
	}
}
