package survey

import (
	"slices"
	"strings"

	"acpbridge/adapter/internal/git"
	"acpbridge/adapter/internal/workspace/disk"
)

// A Node is an entry of the workspace.
type Node struct {
	Name     string
	Stamp    disk.Stamp
	Link     string // a link's target
	Children []Node // sorted by name
	Class    Class
	Present  bool // it belongs in the mirror
	Racy     bool // it may have changed since without a new stamp
	IsRepo   bool

	remark     remark
	overBudget bool       // an ignored entry that was too large with this stamp
	hardLinked bool       // it can be written under another name
	silent     bool       // it has been seen to change without an event, as a mapped file does
	byIndex    bool       // its class depends on what git tracks
	dir        *directory // nil unless Children has been read
}

// A remark says which of a survey's lists has an entry.
type remark uint8

const (
	hidden remark = iota + 1
	secret
	shared
	linked
	omitted
	oversized
	unreadable
)

// A directory is what the last look into one has left.
type directory struct {
	listed  disk.Stamp // its own, when the names were read
	rules   *rules
	repo    *git.Repo  // the one that starts here
	index   disk.Stamp // of the repository that it is in
	watched bool       // each change since to one of its entries is reported
	below   *summary   // nil from a look until the end of that walk
}

// A summary says what there is at and below an entry, so that a walk can pass it by.
type summary struct {
	sources, ignored Size
	restless         bool // something can change without an event
	byIndex          bool
	remarkable       bool // something belongs in the survey's lists
}

// Child returns the entry called name, or nil.
func (n *Node) Child(name string) *Node {
	i, found := slices.BinarySearchFunc(n.Children, name, func(c Node, name string) int { return strings.Compare(c.Name, name) })
	if !found {
		return nil
	}
	return &n.Children[i]
}

// find returns the entry at a path below n, or nil.
func (n *Node) find(name string) *Node {
	for part := range strings.SplitSeq(name, "/") {
		if n = n.Child(part); n == nil {
			break
		}
	}
	return n
}

// summary reads only the directories that have been looked into since it was last called.
func (n *Node) summary() summary {
	s := summary{
		restless: n.Racy || n.overBudget || n.silent || n.hardLinked,
		byIndex:  n.byIndex, remarkable: n.remark != 0 || n.IsRepo,
	}
	switch {
	case !n.Present || n.Class == Shared:
	case n.Stamp.Mode.IsDir() && n.dir == nil:
		s.restless = true
	case n.Stamp.Mode.IsDir():
		s.add(n.below())
	case n.Class == Copied:
		s.sources = Size{1, n.Stamp.Size}
	default:
		s.ignored = Size{1, n.Stamp.Size}
	}
	return s
}

func (n *Node) below() summary {
	if n.dir.below == nil {
		// What is in a .git is not watched, and bears on the rules.
		n.dir.below = &summary{restless: !n.dir.watched || n.Class == Copied && n.Child(".git") != nil}
		for i := range n.Children {
			n.dir.below.add(n.Children[i].summary())
		}
	}
	return *n.dir.below
}

func (s *summary) add(other summary) {
	s.sources, s.ignored = s.sources.plus(other.sources), s.ignored.plus(other.ignored)
	s.restless, s.byIndex, s.remarkable = s.restless || other.restless, s.byIndex || other.byIndex, s.remarkable || other.remarkable
}
