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
		root, err := Page{files}.Root()
		if err == nil {
			_, err = fs.Stat(root, served)
		}
		if err != nil {
			t.Errorf("of %v: %v", files, err)
		}
	}
	if _, err := (Page{os.DirFS("missing")}).Root(); err == nil {
		t.Error("a missing folder is taken for a page")
	}
}
