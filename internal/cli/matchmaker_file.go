package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tailscale/hujson"

	"github.com/muster/muster/internal/config"
)

const (
	maxEpicConfig = 1 << 20
	curlyQuotes   = "“”‘’„"
)

var errCurly = errors.New(`curly quotes (“ ” ‘ ’) do not quote; type straight ones (") instead`)

// stringOrComment finds the parts of JSON in which any character may stand.
var stringOrComment = regexp.MustCompile(`"(?:[^"\\\n]|\\.)*"|//[^\n]*|(?s:/\*.*?\*/)`)

// readEpicConfig returns the keys of Epic's flat config.json, or of the shape with sections.
func readEpicConfig(path string) ([]assignment, error) {
	text, err := readJSONText(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the configuration; check --configFile: %w", err)
	}
	bare := stringOrComment.ReplaceAllFunc(text, func(part []byte) []byte { return bytes.Repeat([]byte("\n"), bytes.Count(part, []byte("\n"))) })
	if at := bytes.IndexAny(bare, curlyQuotes); at >= 0 {
		return nil, fmt.Errorf("%s:%d: %w", path, lineAt(bare, at), errCurly)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(bare), []byte("{")) {
		return nil, fmt.Errorf(`%s is empty or does not start with {; it must hold one JSON object, such as {"HttpPort": 90}, and nothing around it`, path)
	}
	root, err := hujson.Parse(text)
	if err != nil && bytes.ContainsAny(text, curlyQuotes) {
		return nil, fmt.Errorf("%s: %s; if the cause is a quote: %w", path, jsonFault(err), errCurly)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %s", path, jsonFault(err))
	}
	object, ok := root.Value.(*hujson.Object)
	if !ok {
		return nil, fmt.Errorf("%s must hold one JSON object", path)
	}
	f := epicFile{path: path, text: text, seen: map[string]string{}}
	err = f.read(object, "")
	return f.keys, err
}

// jsonFault keeps the parser's line and column, and drops the text that it quotes, which may be a secret.
func jsonFault(err error) string {
	place, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":")
	return place + ": this is not JSON; look for a missing comma, quote or brace, or a lone backslash"
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// readJSONText returns UTF-8 with \n line ends and no BOM.
func readJSONText(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxEpicConfig+1))
	if err == nil && len(text) <= maxEpicConfig {
		text, err = config.FromUTF16(text)
	}
	if err != nil {
		return nil, err
	}
	if len(text) > maxEpicConfig || bytes.IndexByte(text, 0) >= 0 {
		return nil, fmt.Errorf("%s must be JSON of at most 1 MiB, saved as UTF-8", path)
	}
	// The last line end closes a comment on that line.
	return []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "", "\u00a0", " ").Replace(strings.ToValidUTF8(string(text), "\uFFFD")) + "\n"), nil
}

type epicFile struct {
	path string
	text []byte
	keys []assignment
	seen map[string]string // values, by folded key
}

func (f *epicFile) read(object *hujson.Object, section string) error {
	for _, member := range object.Members {
		key := member.Name.Value.(hujson.Literal).String()
		place := fmt.Sprintf("%s:%d: ", f.path, lineAt(f.text, member.Name.StartOffset))
		name := fold(key)
		if strings.HasPrefix(key, "//") || name == "$schema" || name == "comment" {
			continue
		}
		if inner, ok := member.Value.Value.(*hujson.Object); ok {
			if section != "" || name != "server" && name != "matchmaking" && name != "logging" {
				return fmt.Errorf("%s%.40s is not a section; those are server, matchmaking and logging", place, key)
			}
			if err := f.read(inner, name); err != nil {
				return err
			}
			continue
		}
		if section == "logging" && (name == "level" || name == "file") {
			key = "log" + key
		}
		value, given, err := flatten(member.Value.Value)
		if earlier, repeated := f.seen[fold(key)]; err == nil && given && repeated && earlier != value {
			err = errors.New("it is set twice, to different values; keep one")
		}
		if err != nil {
			return fmt.Errorf("%s%.40s: %w", place, key, err)
		}
		if given {
			f.keys, f.seen[fold(key)] = append(f.keys, assignment{place, key, value}), value
		}
	}
	return nil
}

// flatten writes a value as a flag would. Null gives none.
func flatten(value hujson.ValueTrimmed) (text string, given bool, err error) {
	switch v := value.(type) {
	case hujson.Literal:
		if v.Kind() != '"' {
			return string(v), v.Kind() != 'n', nil
		}
		if strings.ContainsRune(v.String(), utf8.RuneError) {
			return "", false, errors.New("this is not UTF-8 text; save the file as UTF-8")
		}
		return v.String(), true, nil
	case *hujson.Array:
		items := make([]string, len(v.Elements))
		for i, element := range v.Elements {
			if items[i], _, err = flatten(element.Value); err != nil {
				return "", false, err
			}
		}
		return strings.Join(items, ","), true, nil
	}
	return "", false, errors.New("expected a single value or a list of them")
}
