package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/internal/config"
)

const module = "github.com/muster/muster"

// source reads the declarations of the module at root.
type source struct {
	root      string
	positions *token.FileSet
	packages  map[string]map[string]ast.Expr // their types by name
}

func newSource(root string) *source {
	return &source{root, token.NewFileSet(), map[string]map[string]ast.Expr{}}
}

func (s *source) types(pkg string) (map[string]ast.Expr, error) {
	if types, ok := s.packages[pkg]; ok {
		return types, nil
	}
	names, err := filepath.Glob(filepath.Join(s.root, strings.TrimPrefix(pkg, module), "*.go"))
	if err != nil {
		return nil, err
	}
	types := map[string]ast.Expr{}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(s.positions, name, nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		ast.Inspect(file, func(n ast.Node) bool {
			if spec, ok := n.(*ast.TypeSpec); ok {
				types[spec.Name.Name] = spec.Type
			}
			_, isFunction := n.(*ast.FuncDecl)
			return !isFunction
		})
	}
	s.packages[pkg] = types
	return types, nil
}

// fieldIn finds a field in the first struct of a type's expression.
func fieldIn(typ ast.Expr, name string) (found *ast.Field) {
	if typ == nil {
		return nil
	}
	ast.Inspect(typ, func(n ast.Node) bool {
		field, ok := n.(*ast.Field)
		if ok && slices.ContainsFunc(field.Names, func(id *ast.Ident) bool { return id.Name == name }) {
			found = field
		}
		return !ok
	})
	return found
}

// meaning returns the comment on a key's field, as a sentence that does without the field's name.
func (s *source) meaning(k config.Key) (string, error) {
	types, err := s.types(k.Holder.PkgPath())
	if err != nil {
		return "", err
	}
	field := &ast.Field{Type: types[k.Holder.Name()]}
	for _, name := range k.Fields {
		if field = fieldIn(field.Type, name); field == nil {
			return "", fmt.Errorf("%s: cannot find the field %s in the declaration of %v", k.Path, name, k.Holder)
		}
	}
	name, words := k.Fields[len(k.Fields)-1], strings.Fields(field.Doc.Text())
	if len(words) < 3 || words[0] != name {
		return "", fmt.Errorf("%s: the key %s has no description; give the field a comment of its own that begins with %q",
			s.positions.Position(field.Pos()), k.Path, name)
	}
	if words = words[1:]; words[0] == "is" || words[0] == "are" {
		words = words[1:]
	}
	text := strings.Join(words, " ")
	rest := strings.TrimPrefix(text, "[") // a link's text begins the sentence too
	first, size := utf8.DecodeRuneInString(rest)
	return strings.TrimSuffix(text, rest) + string(unicode.ToUpper(first)) + rest[size:], nil
}
