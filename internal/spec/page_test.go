package spec

import (
	"io/fs"
	"os"
	"testing"
	"testing/fstest"
)

func TestAPageIsServedFromItsFirstFolderWithSomethingInIt(t *testing.T) {
	for served, files := range map[string]fstest.MapFS{
		"index.html":   {"index.html": {}},
		"js/main.js":   {"web/public/index.html": {}, "web/public/js/main.js": {}},
		"a/index.html": {"a/index.html": {}, "b/index.html": {}},
	} {
		if _, err := fs.Stat(PageOf(files).(Page).Files, served); err != nil {
			t.Errorf("of %v: %v", files, err)
		}
	}
	for _, files := range []fs.FS{nil, os.DirFS("missing")} {
		if _, refused := PageOf(files).(error); !refused {
			t.Errorf("%v is taken for a page", files)
		}
	}
}
