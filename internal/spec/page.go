package spec

import "io/fs"

// maxPageDepth ends the search in a folder that links to itself.
const maxPageDepth = 32

// Page is the files that Login serves at its HTTP port.
type Page struct{ Files fs.FS }

// Root returns the first folder that is more than the way to another.
func (p Page) Root() (files fs.FS, err error) {
	files = p.Files
	for range maxPageDepth {
		entries, err := fs.ReadDir(files, ".")
		if err != nil || len(entries) != 1 || !entries[0].IsDir() {
			return files, err
		}
		if files, err = fs.Sub(files, entries[0].Name()); err != nil {
			return p.Files, err
		}
	}
	return files, nil
}
