// Command unitymeta writes the files that the Unity package needs beside its sources, or with --check says
// that they are out of date. Run it through make.
//
// Unity ignores a file of an installed package that has no .meta file, and cannot write one there. Each id
// is made of the file's path, so it never changes. The sample also gets a copy of the arena's messages.
package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/muster/muster/internal/gen"
)

const (
	root           = "client/unity"
	messages       = "examples/arena/unity/Generated/arena.v1.arena.pb.cs"
	sampleMessages = root + "/Samples~/Duel/arena.v1.arena.pb.cs"
)

// importers are Unity's, by extension.
var importers = map[string]string{
	".cs": "MonoImporter", ".asmdef": "AssemblyDefinitionImporter", ".json": "PackageManifestImporter", ".md": "TextScriptImporter",
}

func main() {
	check := flag.Bool("check", false, "change nothing, and exit 1 if a file is out of date")
	flag.Parse()
	outcome, err := run(*check)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Println(outcome)
}

func run(check bool) (string, error) {
	var stale []gen.Output
	want := func(name string, data []byte) {
		if old, _ := os.ReadFile(name); !bytes.Equal(old, data) {
			stale = append(stale, gen.Output{Path: name, Data: data})
		}
	}
	source, err := os.ReadFile(messages)
	if err != nil {
		return "", err
	}
	want(sampleMessages, source)
	err = fs.WalkDir(os.DirFS("."), root, func(name string, entry fs.DirEntry, err error) error {
		asset, isMeta := strings.CutSuffix(name, ".meta")
		switch {
		case err != nil || name == root:
			return err
		case strings.HasSuffix(name, "~") || strings.HasPrefix(entry.Name(), "."): // Unity does not see these
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !isMeta:
			want(name+".meta", meta(name, entry.IsDir()))
		default:
			if _, err := os.Stat(asset); errors.Is(err, fs.ErrNotExist) {
				stale = append(stale, gen.Output{Path: name, Remove: true})
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return gen.Settle(stale, check)
}

func meta(name string, folder bool) []byte {
	id := sha256.Sum256([]byte("muster/" + name))
	text := fmt.Appendf(nil, "fileFormatVersion: 2\nguid: %x\n", id[:16])
	importer := importers[path.Ext(name)]
	if folder {
		text = append(text, "folderAsset: yes\n"...)
	}
	if folder || importer == "" {
		importer = "DefaultImporter"
	}
	text = fmt.Appendf(text, "%s:\n  externalObjects: {}\n", importer)
	if importer == "MonoImporter" {
		text = append(text, "  serializedVersion: 2\n  defaultReferences: []\n  executionOrder: 0\n  icon: {instanceID: 0}\n"...)
	}
	return append(text, "  userData:\n  assetBundleName:\n  assetBundleVariant:\n"...)
}
