package spec

import (
	"errors"
	"fmt"
	"io/fs"
)

// maxPageDepth ends the search in a folder that links to itself.
const maxPageDepth = 32

// Page is the files that Login serves at its HTTP port.
type Page struct{ Files fs.FS }

// PageOf returns, for [Provide], the Page of the first folder that is more than the way
// to another, or an error.
func PageOf(files fs.FS) any {
	if files == nil {
		return errors.New("it has no files")
	}
	for range maxPageDepth {
		entries, err := fs.ReadDir(files, ".")
		if err == nil && (len(entries) != 1 || !entries[0].IsDir()) {
			break
		} else if err == nil {
			files, err = fs.Sub(files, entries[0].Name())
		}
		if err != nil {
			return fmt.Errorf("its files cannot be listed: %w", err)
		}
	}
	return Page{files}
}
