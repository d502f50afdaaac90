package spec

import "io/fs"

// Page is the files that Login serves at its HTTP port.
type Page struct{ Files fs.FS }
