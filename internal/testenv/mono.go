package testenv

import (
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// monoPatience ends a C# program that hangs, while its output can still be shown.
const monoPatience = 5 * time.Minute

// CSharp is a compiled C# program.
type CSharp struct{ mono, exe string }

// CompileCSharp builds one program with Mono, and fails the test on any warning. A source is a file, or a
// folder that stands for every .cs file under it; a relative path starts at the root of the checkout.
// An argument that starts with "-" is a flag for mcs, such as -define:NAME.
func CompileCSharp(t T, sources ...string) CSharp {
	t.Helper()
	compiler, mono := program(t, "mono-mcs", "mcs"), program(t, "mono-devel", "mono")
	dir, err := os.MkdirTemp("", "muster-csharp-")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	exe := filepath.Join(dir, "program.exe")
	args := []string{"-warnaserror", "-warn:4", "-debug", "-optimize", "-codepage:utf8", "-out:" + exe}
	for _, source := range sources {
		if strings.HasPrefix(source, "-") {
			args = append(args, source)
			continue
		}
		if !filepath.IsAbs(source) {
			source = filepath.Join(Root(t), source)
		}
		err := filepath.WalkDir(source, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == ".cs" {
				args = append(args, path)
			}
			return err
		})
		if err != nil {
			t.Fatalf("%v", err)
		}
	}
	if out, err := exec.Command(compiler, args...).CombinedOutput(); err != nil {
		t.Fatalf("mcs: %v\n%s", err, out)
	}
	return CSharp{mono, exe}
}

// Command returns a command that runs the program, for [Spawn].
func (p CSharp) Command(args ...string) *exec.Cmd {
	return exec.Command(p.mono, append([]string{"--debug", p.exe}, args...)...)
}

// Run gives the program its standard input and returns its standard output. Unless it exits 0,
// the test fails with its standard error.
func (p CSharp) Run(t T, input []byte, args ...string) []byte {
	t.Helper()
	var out, diagnostics bytes.Buffer
	cmd := p.Command(args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), &out, &diagnostics
	exited := Spawn(t, cmd)
	defer time.AfterFunc(monoPatience, func() { _ = cmd.Process.Kill() }).Stop()
	if <-exited; !cmd.ProcessState.Success() {
		t.Fatalf("the C# program %v: %v\n%s", args, cmd.ProcessState, &diagnostics)
	}
	return out.Bytes()
}
