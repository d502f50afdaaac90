// Package protos compiles a folder of .proto files in this process, and writes them as Go and C#.
package protos

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/muster/muster/internal/gen/emit"
	"github.com/muster/muster/internal/gen/emit/csharp"
	_ "github.com/muster/muster/proto/muster/v1" // for games to import
)

const (
	wire = "muster/v1/"
	// packagePath is where a file names its package: field 2 of its descriptor.
	packagePath = 2
)

// Set is the .proto files of a folder, compiled.
type Set struct {
	// Dir is the folder, from which imports start.
	Dir string
	// Files is sorted by path.
	Files []protoreflect.FileDescriptor
}

// Compile reads every .proto file under dir. Those in muster/v1 and google/protobuf are built in, and copies
// on disk are passed over. The error has a line for each problem, which starts with FILE:LINE:COLUMN.
func Compile(dir string) (*Set, error) {
	names, err := Find(dir, ".proto")
	if err != nil {
		return nil, err
	}
	return compile(dir, slices.DeleteFunc(names, BuiltIn))
}

// CompileSDK returns what the C# SDK holds: the wire messages under dir, and Google's well-known types.
func CompileSDK(dir string) (*Set, error) {
	names, err := Find(dir, ".proto")
	if err != nil {
		return nil, err
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, wire) })
	return compile(dir, slices.Concat(csharp.WellKnown, names))
}

// BuiltIn says whether a slash path is among the files that come with Muster.
func BuiltIn(name string) bool {
	return strings.HasPrefix(name, wire) || strings.HasPrefix(name, "google/protobuf/")
}

// Find returns the slash paths under dir that have this suffix in any letter case, apart from what is hidden,
// an editor's, or another project's.
func Find(dir, suffix string) (names []string, err error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is no folder; make it and put the .proto files there, or name another", dir)
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
			return err
		case strings.HasPrefix(base, ".") || base == "node_modules" || base == "vendor" || base == "__MACOSX":
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && strings.HasSuffix(strings.ToLower(base), suffix):
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func compile(dir string, names []string) (*Set, error) {
	found := problems{dir: dir}
	sources := map[string][]byte{}
	for _, name := range names {
		if !slices.Contains(csharp.WellKnown, name) {
			sources[name] = read(name, &found)
		}
	}
	if err := found.err(); err != nil {
		return nil, err
	}
	compiler := protocompile.Compiler{
		SourceInfoMode: protocompile.SourceInfoStandard,
		MaxParallelism: 1,
		Reporter: reporter.NewReporter(func(err reporter.ErrorWithPos) error {
			found.addCompilers(err)
			return nil
		}, nil),
		Resolver: protocompile.WithStandardImports(protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
			return resolve(name, dir, sources)
		})),
	}
	files, err := compiler.Compile(context.Background(), names...)
	if at, ok := errors.AsType[reporter.ErrorWithPos](err); ok { // a missing import is not reported
		found.addCompilers(at)
	}
	if err != nil {
		return nil, cmp.Or(found.err(), err)
	}
	set := &Set{Dir: dir}
	for _, f := range files {
		// Its names would clash with ours, in Go only once the game starts.
		if f.Package() == "muster.v1" && !BuiltIn(f.Path()) {
			found.addAt(f, "the package muster.v1 is Muster's own; choose another", packagePath)
		}
		set.Files = append(set.Files, f)
	}
	return set, found.err()
}

// resolve goes by the listing, so letter case counts on every system and no import leaves the folder.
func resolve(name, dir string, sources map[string][]byte) (protocompile.SearchResult, error) {
	if source, ok := sources[name]; ok {
		return protocompile.SearchResult{Source: bytes.NewReader(source)}, nil
	}
	if f, err := protoregistry.GlobalFiles.FindFileByPath(name); err == nil && strings.HasPrefix(name, wire) {
		return protocompile.SearchResult{Desc: f}, nil
	}
	for _, other := range slices.Sorted(maps.Keys(sources)) {
		if strings.EqualFold(path.Base(other), path.Base(name)) {
			return protocompile.SearchResult{}, fmt.Errorf("there is no %q; an import is a path from the folder %s, such as %q", name, dir, other)
		}
	}
	return protocompile.SearchResult{}, fmt.Errorf("there is no %q in the folder %s, nor among Muster's and Google's files", name, dir)
}

// File is a source file that was generated.
type File struct {
	// Name is a slash path.
	Name string
	Data []byte
}

// CSharp returns one file for each of the set's, all for one folder.
func (s *Set) CSharp() ([]File, error) {
	found := problems{dir: s.Dir}
	csharp.Check(s.Files, found.addAt)
	if err := found.err(); err != nil {
		return nil, err
	}
	var files []File
	for _, f := range s.Files {
		files = append(files, File{csharp.FileName(f), csharp.File(f, emit.Header)})
	}
	return files, nil
}
