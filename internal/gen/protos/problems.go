package protos

import (
	"path/filepath"

	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/internal/gen/problem"
)

// problems names files as an editor can open them: from the working folder, and not from dir.
type problems struct {
	dir  string
	list problem.List
}

func (p *problems) add(name string, line, column int, text string) {
	p.list.Add(problem.Place{File: filepath.Join(p.dir, name), Row: line, Column: column, Text: true}, "%s", text)
}

func (p *problems) addCompilers(err reporter.ErrorWithPos) {
	at := err.GetPosition()
	p.add(at.Filename, max(1, at.Line), max(1, at.Col), err.Unwrap().Error())
}

// addAt takes the place of d, or that of a path of field numbers in its file's descriptor.
func (p *problems) addAt(d protoreflect.Descriptor, text string, path ...int32) {
	locations := d.ParentFile().SourceLocations()
	at := locations.ByDescriptor(d)
	if len(path) > 0 {
		at = locations.ByPath(path)
	}
	p.add(d.ParentFile().Path(), at.StartLine+1, at.StartColumn+1, text)
}

func (p *problems) err() error { return p.list.Err() }
