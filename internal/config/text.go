package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	utf "golang.org/x/text/encoding/unicode"
)

// maxFileSize bounds the file in bytes.
const maxFileSize = 1 << 20

// readText returns a file as UTF-8 with \n line ends.
func readText(path string) (string, error) {
	data, err := readLimited(path)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return "", fmt.Errorf("%s: cannot read the settings file: %w; check the path given to --config", path, err)
	}
	if len(data) > maxFileSize {
		return "", fmt.Errorf("%s: a settings file may hold at most 1 MiB; check the path given to --config", path)
	}
	if order, ok := utf16Order(data); ok {
		if data, err = utf.UTF16(order, utf.UseBOM).NewDecoder().Bytes(data); err != nil {
			return "", fmt.Errorf("%s: %w; save the file as UTF-8", path, err)
		}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		line = strings.TrimLeft(line, "\uFEFF") // also where files were joined
		if trimmed := strings.TrimLeft(line, " \t\u00a0"); trimmed == "" {
			line = ""
		} else if trimmed[0] == '#' {
			line = strings.ToValidUTF8(line, "?")
		}
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", fmt.Errorf("%s:%d: this is not UTF-8 or UTF-16 text; save the file as UTF-8", path, i+1)
		}
		if oddSpace.MatchString(line) {
			return "", fmt.Errorf("%s:%d: the line holds a no-break or zero-width space, as text copied from a web page does; type ordinary spaces", path, i+1)
		}
		lines[i] = line
	}
	return strings.Join(lines, "\n"), nil
}

// oddSpace finds what looks like a space or like nothing, outside quotes and comments.
var oddSpace = regexp.MustCompile(`^[^"'#]*[\x{a0}\x{2000}-\x{200b}\x{202f}\x{2060}\x{3000}\x{feff}]`)

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxFileSize+1))
}

// utf16Order knows UTF-16 by its mark, or by the zero in its first character.
func utf16Order(data []byte) (utf.Endianness, bool) {
	switch {
	case len(data) < 2:
	case bytes.HasPrefix(data, []byte{0xFF, 0xFE}), data[0] != 0 && data[1] == 0:
		return utf.LittleEndian, true
	case bytes.HasPrefix(data, []byte{0xFE, 0xFF}), data[0] == 0 && data[1] != 0:
		return utf.BigEndian, true
	}
	return utf.BigEndian, false
}

// parse returns the file's one document, or nil if it holds none.
func parse(path, text string) (*yaml.Node, error) {
	var root *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(path, text, err)
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("%s:%d: a second YAML document begins here; remove the --- and keep all settings in one", path, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

var (
	parserError   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	tabIndent     = regexp.MustCompile(`(?m)^ *\t`)
	tightColon    = regexp.MustCompile(`(?m)^ *[a-z_]+(:[^\s/]| *=)`)
)

// syntaxError adds the likely cause to the parser's complaint.
func syntaxError(path, text string, err error) error {
	lineAt := func(offset int) int { return 1 + strings.Count(text[:max(offset, 0)], "\n") }
	if at := tabIndent.FindStringIndex(text); at != nil {
		return fmt.Errorf("%s:%d: the line is indented with a tab, which YAML forbids; indent with spaces", path, lineAt(at[0]))
	}
	if at := strings.Index("\n"+text, "\n```"); at >= 0 {
		return fmt.Errorf("%s:%d: a Markdown code fence was copied with the settings; remove the ``` lines", path, lineAt(at))
	}
	if m := unknownAnchor.FindStringSubmatch(err.Error()); m != nil { // not named, since it may be a secret
		return fmt.Errorf("%s:%d: a value that starts with * refers to an &anchor, and there is none of that name; if it is text, put it in quotes",
			path, lineAt(strings.Index(text, "*"+m[1])))
	}
	m := parserError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(m[1]) // the parser leaves out line 1
	advice := "check the indentation here and just below, and put quotes around a value that holds any of : # { } [ ] ? @ %"
	switch at := tightColon.FindStringIndex(text); {
	case strings.Contains(m[2], "max depth"):
		advice = "it is nested too deeply"
	case strings.Contains(m[2], "escape") || strings.Contains(m[2], "hexdecimal"):
		advice = "put a value with backslashes, such as a Windows path, in single quotes"
	case at != nil:
		line, advice = lineAt(at[0]), "write key: value, with a colon and then a space"
	case strings.ContainsAny(text, "“”‘„"):
		advice += "; " + errCurlyQuotes.Error()
	}
	return fmt.Errorf("%s:%d: not valid YAML (%s); %s", path, max(line, 1), m[2], advice)
}
