package protos

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"
)

// Limits of one file. The compiler recurses, and needs some hundred times a file's size in memory.
const (
	maxSize  = 4 << 20
	maxDepth = 100
)

// read returns a file's text with Unix line ends, so that the outputs are the same on every system.
func read(name string, found *problems) []byte {
	if !strings.HasSuffix(name, ".proto") || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '\\' }) || !utf8.ValidString(name) {
		found.add(name, 1, 1, "give the file a plain name that ends in .proto, in small letters")
		return nil
	}
	data, err := readUpTo(filepath.Join(found.dir, name), maxSize+1)
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	switch {
	case err != nil:
		found.add(name, 1, 1, err.Error())
	case len(data) > maxSize:
		found.add(name, 1, 1, fmt.Sprintf("the file is over %d MiB; split it", maxSize>>20))
	default:
		data = []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data)))
		if at, fault := inspect(data); fault != "" {
			before := data[:at]
			found.add(name, 1+bytes.Count(before, []byte("\n")), 1+utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:]), fault)
		}
	}
	return data
}

func readUpTo(name string, limit int64) ([]byte, error) {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, errors.New("this is no file, or a link that leads nowhere")
	}
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, limit))
}

// inspect returns the first fault that the compiler would not explain, and its offset.
func inspect(data []byte) (at int, fault string) {
	depth, until := 0, "" // until ends the comment or string that at is in
	for size := 0; at < len(data); at += size {
		var r rune
		r, size = utf8.DecodeRune(data[at:])
		switch rest := data[at:]; {
		case r == 0 || r == utf8.RuneError && size == 1:
			return at, "the file is not UTF-8; save it with that encoding"
		case until == "*/" && bytes.HasPrefix(rest, []byte(until)):
			until, size = "", 2
		case until != "" && until != "*/" && (r == '\n' || string(r) == until):
			until = ""
		case (until == `"` || until == "'") && r == '\\' && len(rest) > 1 && rest[1] < utf8.RuneSelf:
			size = 2
		case until != "":
		case bytes.HasPrefix(rest, []byte("/*")):
			until, size = "*/", 2
		case bytes.HasPrefix(rest, []byte("//")):
			until = "\n"
		case r == '"' || r == '\'':
			until = string(r)
		case r == '{' || r == '[' || r == '<':
			if depth++; depth > maxDepth {
				return at, fmt.Sprintf("brackets nest more than %d deep", maxDepth)
			}
		case r == '}' || r == ']' || r == '>':
			depth = max(0, depth-1)
		case r >= utf8.RuneSelf:
			return at, fmt.Sprintf("%q (%U) may stand only in a comment or a string; type the plain character", r, r)
		}
	}
	return 0, ""
}
