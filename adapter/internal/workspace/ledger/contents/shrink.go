package contents

import (
	"cmp"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/rogpeppe/go-internal/robustio"
)

// Shrink keeps the versions of the first lists, as many lists as fit in room but at least the
// first least, and drops all others. Before it does, it tells forget how many lists are kept.
func (s *Store) Shrink(lists [][]Sum, least int, room int64, forget func(kept int) error) error {
	temp, copied := s.path+".new", false
	err := s.with(os.O_RDONLY, func(file *os.File) error {
		neededBy, kept := s.index.weigh(lists, least, room)
		if err := forget(kept); err != nil {
			return err
		}
		isUnneeded := func(by int) bool { return by == 0 || by > kept }
		if !slices.ContainsFunc(neededBy, isUnneeded) {
			return nil
		}
		copied = true
		return s.copyTo(temp, file, func(i int) bool { return !isUnneeded(neededBy[i]) })
	})
	if err == nil && copied {
		err = robustio.Rename(temp, s.path) // which on Windows waits for a reader
	}
	if err != nil {
		_ = os.Remove(temp) // the first error is the one to report
	}
	return err
}

// weigh returns how many lists are to be kept, and for each entry the first list that needs it, from 1.
func (x *index) weigh(lists [][]Sum, least int, room int64) (neededBy []int, kept int) {
	neededBy = make([]int, len(x.entries))
	for n, list := range lists {
		for _, sum := range list {
			for i, ok := x.bySum[sum]; ok && i != noEntry && neededBy[i] == 0; i = x.entries[i].Like {
				neededBy[i], room = n+1, room-x.entries[i].own()-int64(headerSize)
			}
		}
		if room < 0 && n >= least {
			return neededBy, n
		}
	}
	return neededBy, len(lists)
}

func (s *Store) copyTo(path string, from *os.File, wanted func(i int) bool) error {
	fresh, moved := index{bySum: map[Sum]int32{}}, map[int32]int32{noEntry: noEntry}
	var sources []entry
	for i, e := range s.index.entries {
		if wanted(i) {
			e.Like = moved[e.Like]
			moved[int32(i)], sources = fresh.add(e.header), append(sources, e)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	err = fresh.append(file, 0, func(w io.Writer, i int) error {
		_, err := io.Copy(w, io.NewSectionReader(from, sources[i].at, sources[i].own()))
		return err
	})
	return errors.Join(cmp.Or(err, file.Sync()), file.Close())
}
