package config

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Limits on a file with its aliases written out.
const (
	maxDepth = 32
	maxNodes = 100_000
)

// loadFile records the faults of single keys, and returns an error only if the
// file cannot be read at all.
func (l *loader) loadFile() error {
	if l.file == "" {
		return nil
	}
	text, err := readText(l.file)
	if err != nil {
		return err
	}
	root, err := parse(l.file, text)
	if root == nil {
		return err
	}
	budget := maxNodes
	if n := pastLimit(root, maxDepth, &budget); n != nil {
		return fmt.Errorf("%s: with its aliases written out, the file is nested more than %d deep or holds more than %d values; simplify it",
			l.place(n), maxDepth, maxNodes)
	}
	l.setNode(l.root, "", root)
	return nil
}

// pastLimit returns the node at which depth or budget runs out, if any.
func pastLimit(n *yaml.Node, depth int, budget *int) *yaml.Node {
	if *budget--; *budget < 0 || depth < 0 {
		return n
	}
	for _, child := range target(n).Content {
		if past := pastLimit(child, depth-1, budget); past != nil {
			return past
		}
	}
	return nil
}

func (l *loader) place(n *yaml.Node) string { return fmt.Sprintf("%s:%d", l.file, n.Line) }

// target returns what an alias stands for, and any other node as it is.
func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (l *loader) setNode(v reflect.Value, path string, n *yaml.Node) {
	if err := l.trySetNode(v, path, target(n)); err != nil {
		l.fault(l.place(n), path, err)
	}
}

func (l *loader) trySetNode(v reflect.Value, path string, n *yaml.Node) error {
	// Unquoted, a secret that starts with ! or & would read as nothing at all.
	switch {
	case n.Style&yaml.TaggedStyle != 0 && (!strings.HasPrefix(n.Tag, "!!") || n.Value == "" && n.Kind == yaml.ScalarNode):
		return errors.New("YAML reads a value that starts with ! as a tag; put it in quotes")
	case isNull(n) && n.Anchor != "" && n.Value == "":
		return errors.New("YAML reads a value that starts with & as an anchor; put it in quotes")
	case isNull(n):
		return nil
	}
	v = direct(v)
	switch s := shapeOf(v.Type()); {
	case n.Kind == yaml.MappingNode && (s == section || s == table):
		for _, e := range l.entries(n, path) {
			l.setEntry(v, path, e)
		}
	case n.Kind == yaml.SequenceNode && s == list:
		l.setItems(v, path, n)
	case n.Kind == yaml.ScalarNode && (s == section || s == table):
		return fmt.Errorf("expected %s, each written as key: value with a space after the colon", expected(v.Type(), path))
	case n.Kind == yaml.ScalarNode && n.Style == 0 && startsCurly(n.Value):
		return errCurlyQuotes
	case n.Kind == yaml.ScalarNode:
		return l.setText(v, path, strings.TrimRight(n.Value, "\n"))
	case n.Style&yaml.FlowStyle != 0 && s == scalar:
		return fmt.Errorf("expected %s; if the brackets are part of the value, put it in quotes", expected(v.Type(), path))
	case n.Kind == yaml.SequenceNode:
		return fmt.Errorf("expected %s, not a list", expected(v.Type(), path))
	default:
		return fmt.Errorf("expected %s, not a section; check the indentation", expected(v.Type(), path))
	}
	return nil
}

func (l *loader) setItems(v reflect.Value, path string, n *yaml.Node) {
	items := reflect.MakeSlice(v.Type(), 0, len(n.Content))
	for i, child := range n.Content {
		item, itemPath := fresh(v.Type().Elem()), fmt.Sprintf("%s[%d]", path, i)
		if isNull(target(child)) && target(child).Anchor == "" {
			l.fault(l.place(child), itemPath, errors.New("the item is empty; fill it in or remove it"))
			continue
		}
		l.setNode(item, itemPath, child)
		items = reflect.Append(items, item)
	}
	v.Set(items)
}

type entry struct{ key, value *yaml.Node }

func (l *loader) setEntry(v reflect.Value, path string, e entry) {
	name := e.key.Value
	if v.Kind() == reflect.Map {
		editElement(v, name, func(element reflect.Value) { l.setNode(element, join(path, name), e.value) })
	} else if f, ok := fieldNamed(v.Type(), name); ok {
		l.setField(v, f, l.place(e.key), path, func(v reflect.Value) bool {
			l.setNode(v, join(path, name), e.value)
			return target(e.value).Value != "" || len(target(e.value).Content) > 0
		})
	} else if len(l.faults) <= maxFaults { // past that, spare the search
		l.fault(l.place(e.key), join(path, shown(name)), l.unknownInFile(v.Type(), path, name))
	}
}

// entries returns a mapping's own entries, then those that << merges in and
// that it does not override.
func (l *loader) entries(n *yaml.Node, path string) []entry {
	var entries, merged []entry
	lines := map[string]int{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := target(n.Content[i]), n.Content[i+1]
		first, repeated := lines[key.Value]
		switch {
		case key.Kind != yaml.ScalarNode || key.Value == "" || len(key.Value) > maxKey:
			l.fault(l.place(key), path, fmt.Errorf("expected a key: a name of 1 to %d bytes", maxKey))
		case key.Style == 0 && startsCurly(key.Value):
			l.fault(l.place(key), path, errCurlyQuotes)
		case repeated:
			l.fault(l.place(key), join(path, shown(key.Value)), fmt.Errorf("the key is already on line %d; keep one of the two", first))
		case key.ShortTag() == "!!merge":
			lines[key.Value] = key.Line
			merged = l.merge(target(value), path)
		default:
			lines[key.Value] = key.Line
			entries = append(entries, entry{key, value})
		}
	}
	for _, e := range merged {
		if _, overridden := lines[e.key.Value]; !overridden {
			lines[e.key.Value] = e.key.Line
			entries = append(entries, e)
		}
	}
	return entries
}

func (l *loader) merge(n *yaml.Node, path string) []entry {
	var entries []entry
	switch n.Kind {
	case yaml.MappingNode:
		entries = l.entries(n, path)
	case yaml.SequenceNode:
		for _, child := range n.Content {
			entries = append(entries, l.merge(target(child), path)...)
		}
	default:
		l.fault(l.place(n), path, errors.New("<< takes the alias of a section, as in <<: *base"))
	}
	return entries
}
