package config

import (
	"fmt"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"
)

// offsets says where each key first appears in a TOML file.
type offsets map[string]int

// index is the element of a key's path that stands for a place in a list.
func index(i int) string { return fmt.Sprintf("[%d]", i) }

func pathID(path []string) string { return fmt.Sprintf("%q", path) }

// of returns the offset of path, or of the nearest table around it.
func (o offsets) of(path []string) int {
	for ; len(path) > 0; path = path[:len(path)-1] {
		if offset, ok := o[pathID(path)]; ok {
			return offset
		}
	}
	return 0
}

// keyOffsets reads source, which must be valid TOML.
func keyOffsets(source []byte) offsets {
	o := offsets{}
	lengths := map[string]int{} // of each [[list]] so far
	var current []string
	var p unstable.Parser
	for p.Reset(source); p.NextExpression(); {
		node := p.Expression()
		if node.Kind == unstable.KeyValue {
			o.addPair(current, node)
			continue
		}
		current = nil
		for keys := node.Key(); keys.Next() && len(current) < maxDepth; {
			current = o.add(current, string(keys.Node().Data), keys.Node())
			id := pathID(current)
			if node.Kind == unstable.ArrayTable && keys.IsLast() {
				lengths[id]++
			}
			if n := lengths[id]; n > 0 {
				current = o.add(current, index(n-1), keys.Node())
			}
		}
	}
	return o
}

func (o offsets) add(parent []string, key string, node *unstable.Node) []string {
	path := append(slices.Clone(parent), key)
	if _, seen := o[pathID(path)]; !seen {
		o[pathID(path)] = int(node.Raw.Offset)
	}
	return path
}

// maxDepth is the length of the longest path that has a meaning.
const maxDepth = 6

func (o offsets) addPair(path []string, pair *unstable.Node) {
	for keys := pair.Key(); keys.Next() && len(path) < maxDepth; {
		path = o.add(path, string(keys.Node().Data), keys.Node())
	}
	o.addValue(path, pair.Value())
}

func (o offsets) addValue(path []string, value *unstable.Node) {
	children := value.Children()
	for i := 0; children.Next() && len(path) < maxDepth; i++ {
		switch child := children.Node(); {
		case value.Kind == unstable.InlineTable:
			o.addPair(path, child)
		case child.Kind == unstable.InlineTable:
			o.addValue(o.add(path, index(i), child), child)
		}
	}
}
