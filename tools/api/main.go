// Api compares the public surface with its record in tools/api/record, and fails on a break.
// It also fails on an addition until --write has recorded that, so that it is guarded too.
// Run it at the root, through `make lint-api` or `make api`.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A surface is one side of Muster that programs are written against.
type surface struct {
	file string
	// now returns it as it is, in the form of its record.
	now func() ([]byte, error)
	// compare names what would break a program, and what is new.
	compare func(record, now []byte) (breaks, additions []string, err error)
}

func main() {
	write := flag.Bool("write", false, "record the additions, unless there is a break")
	flag.Parse()
	var errs []error
	for _, s := range []surface{
		{"go.zip", exportGo, compareGo},
		{"wire.binpb", buildWire, compareWire},
		{"names.txt", listNames, compareLines},
	} {
		errs = append(errs, s.check("tools/api/record", *write))
	}
	if err := errors.Join(errs...); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (s surface) check(dir string, write bool) error {
	path := filepath.Join(dir, s.file)
	now, err := s.now()
	if err != nil {
		return fmt.Errorf("%s: %w", s.file, err)
	}
	record, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && write {
		return os.WriteFile(path, now, 0o644)
	} else if err != nil {
		return err
	}
	switch breaks, additions, err := s.compare(record, now); {
	case err != nil:
		return fmt.Errorf("%s: %w", path, err)
	case len(breaks) > 0:
		return fmt.Errorf("this breaks programs that were written against %s:\n  %s", path, strings.Join(breaks, "\n  "))
	case len(additions) == 0:
		return nil
	case !write:
		return fmt.Errorf("%s lacks this; if it is worth keeping for good, run `make api`:\n  %s", path, strings.Join(additions, "\n  "))
	}
	return os.WriteFile(path, now, 0o644)
}
