package watch

import "strings"

// Changes is a tree of the paths at which a directory may have changed. The nil value has none.
// It is not safe for concurrent use.
type Changes struct {
	all     bool
	entries map[string]*Changes
}

// Everything returns changes that leave nothing out.
func Everything() *Changes { return &Changes{all: true} }

// All reports whether the entry itself may have been replaced, and with it everything below.
func (c *Changes) All() bool { return c != nil && c.all }

// Empty reports whether c names no path.
func (c *Changes) Empty() bool { return c == nil || !c.all && len(c.entries) == 0 }

// In returns the changes at and below the entry called name. It is nil if there are none.
func (c *Changes) In(name string) *Changes {
	if c == nil || c.all {
		return c
	}
	return c.entries[name]
}

// Names yields the entries that c names.
func (c *Changes) Names(yield func(string) bool) {
	if c == nil {
		return
	}
	for name := range c.entries {
		if !yield(name) {
			return
		}
	}
}

// Add records a change to a slash-separated path and all below it.
func (c *Changes) Add(path string) { *c.reach(path) = Changes{all: true} }

// Touch records a change to a directory's own status or to the names in it.
func (c *Changes) Touch(path string) { c.reach(path) }

func (c *Changes) reach(path string) *Changes {
	if path == "." {
		return c
	}
	for name := range strings.SplitSeq(path, "/") {
		c = c.entry(name)
	}
	return c
}

func (c *Changes) entry(name string) *Changes {
	if c.In(name) == nil {
		if c.entries == nil {
			c.entries = map[string]*Changes{}
		}
		c.entries[name] = &Changes{}
	}
	return c.In(name)
}

// Merge adds the changes of other.
func (c *Changes) Merge(other *Changes) {
	if other.All() {
		c.Add(".")
	}
	for name := range other.Names {
		c.entry(name).Merge(other.In(name))
	}
}
