package tree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"acpbridge/adapter/internal/test/testkit"
	"acpbridge/adapter/internal/workspace/disk"
)

var layout = Layout{Tree: "tree/p", Git: "git/dirs"}

// A side is a base directory, with a file beside the tree that no transfer may touch.
type side struct {
	t     *testing.T
	base  *os.Root
	index *Index
}

func newSide(t *testing.T) *side {
	base, err := os.OpenRoot(t.TempDir())
	check(t, err)
	t.Cleanup(func() { base.Close() })
	check(t, base.WriteFile("manifest", []byte("untouched"), 0o644))
	return &side{t, base, NewIndex()}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s *side) write(name, text string) {
	check(s.t, makeDirectory(s.base, filepath.ToSlash(filepath.Dir(layout.Tree+"/"+name))))
	check(s.t, s.base.RemoveAll(layout.Tree+"/"+name))
	check(s.t, s.base.WriteFile(layout.Tree+"/"+name, []byte(text), 0o644))
}

// contents describes every entry of the base directory.
func (s *side) contents() map[string]disk.Content {
	all := map[string]disk.Content{}
	check(s.t, filepath.WalkDir(s.base.Name(), func(name string, _ fs.DirEntry, err error) error {
		if name, _ = filepath.Rel(s.base.Name(), name); err == nil {
			all[filepath.ToSlash(name)], err = disk.Read(s.base, filepath.ToSlash(name))
		}
		return err
	}))
	return all
}

func (s *side) stream(whole bool) ([]byte, Delta) {
	items, err := List(s.t.Context(), s.base, layout.Dirs(), ListOptions{})
	check(s.t, err)
	var stream bytes.Buffer
	delta, err := s.index.Compare(s.base, items).Send(&stream, whole)
	check(s.t, err)
	return stream.Bytes(), delta
}

func (s *side) receive(stream []byte, limits Limits) error {
	stage, err := Receiver{Base: s.base, Layout: layout, Index: s.index, Limits: limits}.Receive(bytes.NewReader(stream))
	if err != nil {
		return err
	}
	defer stage.Close()
	if err = stage.Commit(); err == nil {
		s.index = s.index.After(stage.Delta)
	}
	return err
}

// sendTo returns the number of bytes that crossed.
func (s *side) sendTo(other *side) int {
	stream, delta := s.stream(false)
	check(s.t, other.receive(stream, Limits{}))
	s.index = s.index.After(delta)
	return len(stream)
}

func noise(random *rand.Rand, size int) string {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(random.Uint32())
	}
	return string(data)
}

func (s *side) changeAtRandom(random *rand.Rand) {
	names := []string{"a", "b", "a/b", "a/c", "a-b", "a/b/c", "b/ü x"}
	name := names[random.IntN(len(names))]
	full := layout.Tree + "/" + name
	old, _ := disk.Read(s.base, full)
	switch random.IntN(6) {
	case 0:
		s.write(name, noise(random, random.IntN(3)))
	case 1:
		at := random.IntN(len(old.Data) + 1)
		s.write(name, old.Text()[:at]+noise(random, random.IntN(40_000))+old.Text()[at:])
	case 2:
		s.write(name, "")
		check(s.t, s.base.Remove(full))
	case 3:
		s.write(name, "")
		check(s.t, errors.Join(s.base.Remove(full), s.base.Symlink(names[random.IntN(len(names))], full)))
	case 4:
		check(s.t, makeDirectory(s.base, full))
	case 5:
		if old.Type == disk.File {
			check(s.t, s.base.Chmod(full, 0o755))
		}
	}
}

func TestTreesStayEqualWhicheverSideChanges(t *testing.T) {
	testkit.Needs(t, testkit.Links)
	random := rand.New(rand.NewPCG(1, 1))
	sides := []*side{newSide(t), newSide(t)}
	sides[0].write("a", "first")
	sides[0].sendTo(sides[1])
	for round := range 100 {
		i := random.IntN(2)
		from, to := sides[i], sides[1-i]
		for range random.IntN(5) {
			from.changeAtRandom(random)
		}
		from.sendTo(to)
		if diff := cmp.Diff(from.contents(), to.contents()); diff != "" {
			t.Fatalf("round %d: -sender +receiver:\n%s", round, diff)
		}
		saved := filepath.Join(t.TempDir(), "index")
		check(t, to.index.Save(saved))
		to.index = LoadIndex(saved)
		if _, delta := to.stream(false); !delta.IsEmpty() {
			t.Fatalf("round %d: the receiver would send back %+v", round, delta)
		}
	}
}

func TestBytesFollowTheChange(t *testing.T) {
	near, far := newSide(t), newSide(t)
	large := noise(rand.New(rand.NewPCG(2, 2)), 4<<20)
	near.write("large", large)
	near.sendTo(far)
	near.write("large", large)
	if n := near.sendTo(far); n > 100 {
		t.Errorf("%d bytes crossed for a file that was written again unchanged", n)
	}
	far.write("large", large[:1<<20]+"a new line\n"+large[1<<20:])
	if n := far.sendTo(near); n > 3*maxChunk {
		t.Errorf("%d bytes crossed for one line", n)
	}

	near.write("large", "changed here too")
	far.write("large", large+"end")
	stream, _ := far.stream(false)
	if err := near.receive(stream, Limits{}); !errors.Is(err, ErrStale) {
		t.Fatalf("building on a changed file gave %v", err)
	}
	stream, _ = far.stream(true)
	check(t, near.receive(stream, Limits{}))
	if !cmp.Equal(near.contents(), far.contents()) {
		t.Error("the whole file did not make the sides equal")
	}
}

func TestACutStreamChangesNothing(t *testing.T) {
	near, far := newSide(t), newSide(t)
	near.write("kept", "old")
	near.write("removed", "old")
	near.sendTo(far)
	far.write("kept", "new")
	far.write("dir/added", noise(rand.New(rand.NewPCG(3, 3)), 300_000))
	check(t, far.base.Remove(layout.Tree+"/removed"))
	stream, _ := far.stream(false)
	before := near.contents()
	for _, size := range []int{0, 1, 20, len(stream) / 2, len(stream) - 5, len(stream) - 1} {
		if err := near.receive(stream[:size], Limits{}); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%d of %d bytes gave %v", size, len(stream), err)
		}
		if !cmp.Equal(before, near.contents()) {
			t.Fatalf("%d of %d bytes changed the tree", size, len(stream))
		}
	}
}

func TestAHardLinkIsNotWrittenThrough(t *testing.T) {
	near, far := newSide(t), newSide(t)
	near.write("other", "")
	check(t, near.base.Link("manifest", layout.Tree+"/object"))
	near.sendTo(far)
	far.write("object", "overwritten")
	far.sendTo(near)
	if got := near.contents()["manifest"].Text(); got != "untouched" {
		t.Errorf("the file's other name has %q", got)
	}
}

func file(e encoder, name string, chunks ...string) {
	e.record(byte(File), name)
	e.number(0o644)
	e.number(0)
	for _, data := range chunks {
		e.chunk(chunkOf([]byte(data)))
		_, _ = e.WriteString(data)
	}
	e.number(0)
}

func link(e encoder, name, target string) { sendPlain(e, Item{Name: name, Kind: Link, Target: target}) }

// badStreams are what a far end must not get through, by a part of the error.
var badStreams = map[string]func(encoder){
	`"../x", which lies outside`:                  func(e encoder) { file(e, "../x", "x") },
	`"/etc/x", which lies outside`:                func(e encoder) { file(e, "/etc/x", "x") },
	`"tree/p/../../manifest", which lies outside`: func(e encoder) { file(e, "tree/p/../../manifest", "x") },
	`"manifest", which lies outside`:              func(e encoder) { file(e, "manifest", "x") },
	`"tree/p2/x", which lies outside`:             func(e encoder) { file(e, "tree/p2/x", "x") },
	`"tree/p/a\x00", which lies outside`:          func(e encoder) { file(e, "tree/p/a\x00", "x") },
	`"tree/p/old-link/manifest", which leads`:     func(e encoder) { file(e, "tree/p/old-link/manifest", "x") },
	`"tree/p/l/manifest", which leads`:            func(e encoder) { link(e, "tree/p/l", "../.."); file(e, "tree/p/l/manifest", "x") },
	"own directory":                               func(e encoder) { link(e, "tree/p", "/") },
	"came twice":                                  func(e encoder) { file(e, "tree/p/a", "x"); file(e, "tree/p/a", "x") },
	"the removal of":                              func(e encoder) { e.record(tagRemoved, "tree/p/unknown") },
	"has no target":                               func(e encoder) { link(e, "tree/p/l", "") },
	"unknown kind":                                func(e encoder) { e.record('?', "tree/p/a") },
	"a name of over":                              func(e encoder) { file(e, "tree/p/"+strings.Repeat("n", maxText)) },
	"with the size":                               func(e encoder) { file(e, "tree/p/a", strings.Repeat("x", maxChunk+1)) },
	"which is over":                               func(e encoder) { file(e, "tree/p/a", strings.Repeat("x", 600), strings.Repeat("x", 600)) },
	"changes of over":                             func(e encoder) { file(e, "tree/p/.git/pack", strings.Repeat("x", 3000)) },
	"a part of \"tree/p/old\" that was never sent": func(e encoder) {
		e.record(byte(File), "tree/p/old")
		for _, n := range []int64{0o644, 0, -2, 0} {
			e.number(n)
		}
	},
	"over 10 files": func(e encoder) {
		for i := range 11 {
			file(e, fmt.Sprint("tree/p/", i))
		}
	},
}

var smallLimits = Limits{Entries: 10, Bytes: 2000, FileBytes: 1000}

// records returns a stream before compression.
func records(write func(encoder)) []byte {
	var data bytes.Buffer
	e := newEncoder(&data)
	e.text("version")
	file(e, "tree/p/good", "text")
	write(e)
	e.tag(tagEnd)
	_ = e.Flush()
	return data.Bytes()
}

func compressed(t *testing.T, records []byte) []byte {
	var stream bytes.Buffer
	check(t, compress(&stream, func(e encoder) error {
		_, err := e.Write(records)
		return err
	}))
	return stream.Bytes()
}

func victim(t *testing.T) *side {
	testkit.Needs(t, testkit.Links)
	s := newSide(t)
	s.write("old", "old")
	check(t, s.base.Symlink("../..", layout.Tree+"/old-link"))
	_, delta := s.stream(false)
	s.index = s.index.After(delta)
	return s
}

func TestBadStreamsAreRefusedWhole(t *testing.T) {
	s := victim(t)
	before := s.contents()
	for want, write := range badStreams {
		if err := s.receive(compressed(t, records(write)), smallLimits); !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a refusal with %s", err, want)
		}
		if diff := cmp.Diff(before, s.contents()); diff != "" {
			t.Fatalf("the stream for %s changed the tree:\n%s", want, diff)
		}
	}
}

func FuzzReceive(f *testing.F) {
	for _, write := range badStreams {
		if seed := records(write); len(seed) < 1000 {
			f.Add(seed)
		}
	}
	f.Add(records(func(e encoder) {
		e.record(tagRemoved, "tree/p/old-link")
		link(e, "tree/p/old", "/")
		file(e, "git/dirs/a/b", "x")
	}))
	f.Fuzz(func(t *testing.T, data []byte) {
		stream := compressed(t, data)
		_, _ = ReceiveIndex(bytes.NewReader(data))
		if index, err := ReceiveIndex(bytes.NewReader(stream)); err == nil {
			for name := range index.Entries {
				if !IsLocal(name) {
					t.Errorf("the index has %q", name)
				}
			}
		}
		s := victim(t)
		before := s.contents()
		err := s.receive(stream, smallLimits)
		after := s.contents()
		if errors.Is(err, ErrRefused) && !cmp.Equal(before, after) {
			t.Errorf("a refused stream changed the tree:\n%s", cmp.Diff(before, after))
		}
		for name, content := range after {
			isOwn := Within(layout.Tree, name) || Within(layout.Git, name) || name == "git"
			if !isOwn && before[name] != content {
				t.Errorf("%s was written", name)
			}
		}
		if after["manifest"] != before["manifest"] || after[layout.Tree].Type != disk.Dir {
			t.Error("the base directory was damaged")
		}
	})
}
