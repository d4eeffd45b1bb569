package manifest

import (
	"fmt"
	"strconv"
	"strings"

	tree "go.yaml.in/yaml/v3"
)

// A place is a value in a file. Its node is nil if the file lacks that value.
type place struct {
	node        *tree.Node
	linesBefore int
}

func (p place) line() int {
	if p.node == nil {
		return p.linesBefore + 1
	}
	return p.linesBefore + p.node.Line
}

func (p place) value() string {
	if p.node == nil {
		return ""
	}
	return p.node.Value
}

// pairs returns the keys and values of a mapping, in turn.
func (p place) pairs() []*tree.Node {
	if p.node == nil || p.node.Kind != tree.MappingNode {
		return nil
	}
	return p.node.Content
}

// keys returns the lines at which a mapping has a key.
func (p place) keys(name string) (lines []int) {
	for i, node := range p.pairs() {
		if i%2 == 0 && node.Value == name {
			lines = append(lines, p.linesBefore+node.Line)
		}
	}
	return lines
}

// child returns the value of a key, or the item at an index.
func (p place) child(step string) place {
	child := place{linesBefore: p.linesBefore}
	pairs := p.pairs()
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i].Value == step {
			child.node = pairs[i+1]
		}
	}
	if p.node != nil && p.node.Kind == tree.SequenceNode {
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(p.node.Content) {
			child.node = p.node.Content[i]
		}
	}
	return child
}

// lineOf follows a path as far as the file has it.
func (p place) lineOf(path []string) int {
	line := p.line()
	for _, step := range path {
		child := p.child(step)
		if child.node == nil {
			break
		}
		line = child.line()
		if keys := p.keys(step); len(keys) > 0 { // a block starts on the line after its key
			line = keys[len(keys)-1]
		}
		p = child
	}
	return line
}

// steps takes apart a path such as spec.ports[0].name.
func steps(path string) []string {
	return strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
}

// duplicates finds the keys that a mapping has twice, at any depth.
func (p place) duplicates() (problems []Problem) {
	if p.node == nil {
		return nil
	}
	first := map[string]int{}
	pairs := p.pairs()
	for i := 0; i < len(pairs); i += 2 {
		key, line := pairs[i].Value, p.linesBefore+pairs[i].Line
		if earlier, seen := first[key]; seen {
			problems = append(problems, Problem{DuplicateKey, line, fmt.Sprintf("key %q is given at line %d already, and that value is lost; remove one of the two", key, earlier)})
		}
		first[key] = line
	}
	for _, node := range p.node.Content {
		problems = append(problems, place{node, p.linesBefore}.duplicates()...)
	}
	return problems
}
