package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"
)

const module, exportSuffix = "github.com/muster/muster", ".export"

// public returns the packages that games import.
var public = sync.OnceValues(func() (found []*types.Package, err error) {
	loaded, err := packages.Load(&packages.Config{Mode: packages.NeedName | packages.NeedTypes | packages.NeedImports},
		".", "./mustertest", "./actor/...", "./game/...", "./client/...", "./proto/muster/...")
	if err != nil {
		return nil, err
	}
	if packages.PrintErrors(loaded) > 0 {
		return nil, errors.New("the packages do not compile")
	}
	for _, p := range loaded {
		if !isInternal(p.Types) {
			found = append(found, p.Types)
		}
	}
	slices.SortFunc(found, func(a, b *types.Package) int { return strings.Compare(a.Path(), b.Path()) })
	return found, nil
})

func isInternal(p *types.Package) bool { return strings.Contains(p.Path()+"/", "/internal/") }

func exportGo() ([]byte, error) {
	all, err := public()
	if err != nil {
		return nil, err
	}
	return export(all)
}

// export returns a zip of each package's export data. It leaves out the positions, which
// would name a folder of this machine.
func export(all []*types.Package) ([]byte, error) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, p := range all {
		w, err := archive.Create(p.Path() + exportSuffix)
		if err == nil {
			err = gcexportdata.Write(w, token.NewFileSet(), p)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return data.Bytes(), err
}

func readExport(data []byte) (*apidiff.Module, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	m := &apidiff.Module{Path: module}
	for _, file := range archive.File {
		data, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			return nil, err
		}
		p, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), map[string]*types.Package{}, strings.TrimSuffix(file.Name, exportSuffix))
		if err != nil {
			return nil, err
		}
		m.Packages = append(m.Packages, p)
	}
	return m, nil
}

func compareGo(record, now []byte) (breaks, additions []string, err error) {
	before, err := readExport(record)
	if err != nil {
		return nil, nil, err
	}
	after, err := readExport(now)
	if err != nil {
		return nil, nil, err
	}
	for _, change := range apidiff.ModuleChanges(before, after).Changes {
		if change.Compatible {
			additions = append(additions, change.Message)
		} else {
			breaks = append(breaks, change.Message)
		}
	}
	return breaks, additions, nil
}

// aliasNames lists the members of internal types that a public alias lays open, since
// apidiff does not look into another package.
func aliasNames() (lines []string, err error) {
	all, err := public()
	for _, p := range all {
		for _, name := range p.Scope().Names() {
			alias, ok := p.Scope().Lookup(name).Type().(*types.Alias)
			if !ok || alias.Obj().Name() != name || !token.IsExported(name) {
				continue
			}
			if named, ok := types.Unalias(alias).(*types.Named); ok && named.Obj().Pkg() != nil && isInternal(named.Obj().Pkg()) {
				for _, member := range members(named) {
					lines = append(lines, fmt.Sprintf("go %s.%s.%s %s", p.Name(), name, member.Name(), types.TypeString(unnamed(member.Type()), (*types.Package).Name)))
				}
			}
		}
	}
	return lines, err
}

func members(named *types.Named) (all []types.Object) {
	for method := range named.Methods() {
		all = append(all, method)
	}
	if s, ok := named.Underlying().(*types.Struct); ok {
		for field := range s.Fields() {
			all = append(all, field)
		}
	}
	return slices.DeleteFunc(all, func(o types.Object) bool { return !o.Exported() })
}

// unnamed drops the names of a function's parameters and results, which may change.
func unnamed(t types.Type) types.Type {
	f, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	strip := func(list *types.Tuple) *types.Tuple {
		var vars []*types.Var
		for v := range list.Variables() {
			vars = append(vars, types.NewParam(token.NoPos, nil, "", v.Type()))
		}
		return types.NewTuple(vars...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(f.Params()), strip(f.Results()), f.Variadic())
}
