package gen

import (
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/muster/muster/internal/gen/emit"
	"github.com/muster/muster/internal/gen/emit/csharp"
	"github.com/muster/muster/internal/gen/protos"
)

const goSuffix = ".pb.go"

// StaleMessages is [Stale] for .proto files. It also returns, to be removed, the outputs of those that are gone.
func StaleMessages(set *protos.Set, to Targets) ([]Output, error) {
	var outputs, leftOver []Output
	if !to.NoGo && len(set.Files) > 0 {
		files, err := goMessages(set)
		if err != nil {
			return nil, err
		}
		names, err := protos.Find(set.Dir, goSuffix)
		if err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return protos.BuiltIn(name) || !generatedInPlace(set.Dir, name) })
		outputs, leftOver = place(files, set.Dir), orphans(set.Dir, names, files)
	}
	if to.CSharp != "" {
		files, err := set.CSharp()
		if err != nil {
			return nil, err
		}
		var names []string
		entries, _ := os.ReadDir(to.CSharp) // the first run makes the folder, or says why it cannot
		for _, entry := range entries {
			if strings.HasSuffix(entry.Name(), csharp.Suffix) {
				names = append(names, entry.Name())
			}
		}
		outputs, leftOver = append(outputs, place(files, to.CSharp)...), append(leftOver, orphans(to.CSharp, names, files)...)
	}
	if to.JavaScript != "" {
		outputs = append(outputs, Output{Path: to.JavaScript, Data: emit.JavaScript(set.Files)})
	}
	stale, err := differing(outputs)
	if err != nil {
		return nil, err
	}
	return append(stale, leftOver...), nil
}

func goMessages(set *protos.Set) ([]protos.File, error) {
	module, source, err := fromModule(set.Dir)
	if err != nil {
		return nil, err
	}
	if module == "" {
		return nil, fmt.Errorf("%s is in no Go module, so its code would have no import path; run `go mod init`, or pass --no-go", set.Dir)
	}
	return set.Go(path.Join(module, source))
}

// generatedInPlace tells our Go from what protoc has made, or any tool of a source in another folder.
func generatedInPlace(dir, name string) bool {
	code, _, _ := earlier(filepath.Join(dir, name))
	return bytes.Contains(code, []byte(" (unknown)\n// source: "+strings.TrimSuffix(name, goSuffix)+".proto\n"))
}

func place(files []protos.File, dir string) (outputs []Output) {
	for _, f := range files {
		outputs = append(outputs, Output{Path: filepath.Join(dir, f.Name), Data: f.Data})
	}
	return outputs
}

// orphans returns the generated files among names that are not wanted.
func orphans(dir string, names []string, wanted []protos.File) (outputs []Output) {
	for _, name := range names {
		file := filepath.Join(dir, name)
		if slices.ContainsFunc(wanted, func(f protos.File) bool { return sameFile(file, filepath.Join(dir, f.Name)) }) {
			continue
		}
		if _, generated, _ := earlier(file); generated { // what cannot be read stays
			outputs = append(outputs, Output{Path: file, Remove: true})
		}
	}
	return outputs
}

// sameFile also knows a file whose source changed its letter case, on a system that ignores case.
func sameFile(a, b string) bool {
	if a == b || !strings.EqualFold(a, b) {
		return a == b
	}
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
