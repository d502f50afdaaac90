package gen

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen/problem"
	"github.com/muster/muster/internal/gen/schema"
)

// maxSource bounds a file that is parsed. Any other may fill the bundle.
const maxSource = 64 << 20

// litter matches what editors and systems leave beside a designer's files.
// Excel saves to a name of eight hex digits, and then renames it.
var litter = regexp.MustCompile(`^(\.|~\$)|^[0-9A-F]{8}$|(?i:^(thumbs\.db|desktop\.ini|__MACOSX)$|(\.tmp|\.bak|\.tiled-session|\.tiled-project|~)$)`)

// folder is a listing of the data folder. Names are slash paths in NFC, as some systems store accents apart.
type folder struct {
	dir   string
	files map[string]file
}

type file struct {
	path string
	info fs.FileInfo
	// err says why the file cannot be read. Then info is nil.
	err error
}

func list(dir string) (*folder, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is no folder; make it and put the tables and maps there, or name another", dir)
	}
	f := &folder{dir, map[string]file{}}
	return f, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case litter.MatchString(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case litter.MatchString(entry.Name()), entry.IsDir() && err == nil:
			return nil
		}
		found := file{path: filepath.Join(dir, filepath.FromSlash(name)), err: err}
		if err == nil {
			found.info, found.err = entry.Info()
		}
		name = norm.NFC.String(name)
		if _, twice := f.files[name]; twice {
			found.info, found.err = nil, errors.New("two files have this name, with its accents written in different ways; delete one")
		} else if found.err == nil && !found.info.Mode().IsRegular() {
			// A link could carry a server-only file, or any file of this machine, to clients.
			found.info, found.err = nil, errors.New("it is a link or a device; put the file itself here")
		}
		f.files[name] = found
		return nil
	})
}

func (f *folder) names() []string { return slices.Sorted(maps.Keys(f.files)) }

// ServerOnly ignores letter case, as Windows and macOS do.
func (*folder) ServerOnly(name string) bool {
	return strings.HasPrefix(strings.ToLower(name), "server/")
}

// checkPublic refuses a file that clients would get from a folder whose name says otherwise.
func (f *folder) checkPublic(name string) error {
	if f.ServerOnly(name) {
		return nil
	}
	for part := range strings.SplitSeq(path.Dir(name), "/") {
		if schema.MeansServer(part) {
			return fmt.Errorf("the folder %s hides nothing, as only server at the top of the data folder does; move the file there, or rename its folder", problem.Quote(part))
		}
	}
	return nil
}

// Read returns a file that is to be parsed. It goes by the listing, so letter case counts on every system.
func (f *folder) Read(name string) ([]byte, error) { return f.readUpTo(name, maxSource) }

func (f *folder) readUpTo(name string, limit int64) ([]byte, error) {
	found, exists := f.files[name]
	tooLarge := fmt.Errorf("the file is over %d MiB, the limit for its kind", limit>>20)
	switch {
	case !exists:
		return nil, fmt.Errorf("the data folder has no file %s; letter case counts", name)
	case found.err != nil:
		return nil, found.err
	case found.info.Size() > limit:
		return nil, tooLarge
	}
	r, err := os.Open(found.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, tooLarge
	}
	return data, err
}

func (f *folder) readAsset(name string) ([]byte, error) { return f.readUpTo(name, bundle.MaxSize) }

// Fingerprint changes when a file that [Build] would read is added, removed or saved. It opens none of them.
func Fingerprint(dir string) (string, error) {
	f, err := list(dir)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	for _, name := range f.names() {
		line := fmt.Appendf(nil, "%q", name)
		if info := f.files[name].info; info != nil {
			line = fmt.Appendf(line, " %d %d %v", info.Size(), info.ModTime().UnixNano(), info.Mode())
		}
		sum.Write(line)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}
