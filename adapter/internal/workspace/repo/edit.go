package repo

import (
	"maps"
	"slices"

	"acpbridge/adapter/internal/workspace/disk"
)

// A table is one part of a git directory's state, as names with values. No value is empty.
type table struct {
	names  []string // in git's order
	values map[string]string
}

func newTable() *table { return &table{values: map[string]string{}} }

func sortedTable(values map[string]string) *table {
	return &table{slices.Sorted(maps.Keys(values)), values}
}

func (t *table) set(name, value string) {
	if t.values[name] == "" {
		t.names = append(t.names, name)
	}
	t.values[name] = value
}

// An edit takes a name from one value to another. An empty value is none.
type edit struct {
	Name disk.Raw `json:"name"`
	From disk.Raw `json:"from,omitempty"`
	To   disk.Raw `json:"to,omitempty"`
}

func newEdit(name, from, to string) edit { return edit{disk.Raw(name), disk.Raw(from), disk.Raw(to)} }

func (e edit) name() string { return string(e.Name) }
func (e edit) from() string { return string(e.From) }
func (e edit) to() string   { return string(e.To) }
func (e edit) isVoid() bool { return e.From == e.To }

func (e edit) reversed() edit { return edit{e.Name, e.To, e.From} }

// expects reports whether value is one that the edit starts or ends with.
func (e edit) expects(value string) bool { return value == e.from() || value == e.to() }

func editsBetween(before, after *table) []edit {
	var edits []edit
	for _, name := range before.names {
		if after.values[name] == "" {
			edits = append(edits, newEdit(name, before.values[name], ""))
		}
	}
	for _, name := range after.names {
		if before.values[name] != after.values[name] {
			edits = append(edits, newEdit(name, before.values[name], after.values[name]))
		}
	}
	return edits
}

// stackEdits returns the edits that do what first and then second do.
func stackEdits(first, second []edit) []edit {
	all := slices.Clone(first)
	position := map[disk.Raw]int{}
	for i, e := range first {
		position[e.Name] = i
	}
	for _, e := range second {
		if i, ok := position[e.Name]; ok {
			all[i].To = e.To
		} else {
			all = append(all, e)
		}
	}
	return slices.DeleteFunc(all, edit.isVoid)
}

func reverseEdits(edits []edit) []edit {
	var reversed []edit
	for _, e := range edits {
		reversed = append(reversed, e.reversed())
	}
	return reversed
}

func namesOf(edits []edit) []string {
	names := make([]string, len(edits))
	for i, e := range edits {
		names[i] = e.name()
	}
	return names
}
