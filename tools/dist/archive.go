package main

import (
	"archive/tar"
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// pack makes a folder of the binary and the manual, and returns the archive of that:
// a zip for Windows, and otherwise a tar.gz.
func pack(folder, binary string) (archive string, err error) {
	top := filepath.Join(folder, filepath.Base(folder))
	if err := os.CopyFS(filepath.Join(top, "docs"), os.DirFS("docs")); err != nil {
		return "", err
	}
	readme, err := os.ReadFile("README.md")
	if err != nil {
		return "", err
	}
	if err := errors.Join(os.WriteFile(filepath.Join(top, "README.md"), readme, 0o644), os.Rename(binary, filepath.Join(top, filepath.Base(binary)))); err != nil {
		return "", err
	}
	archive, write := folder+".tar.gz", writeTar
	if filepath.Ext(binary) == ".exe" {
		archive, write = folder+".zip", writeZip
	}
	file, err := os.Create(archive)
	if err != nil {
		return "", err
	}
	return archive, errors.Join(write(file, folder), file.Close())
}

func writeZip(w io.Writer, folder string) error {
	z := zip.NewWriter(w)
	return errors.Join(z.AddFS(os.DirFS(folder)), z.Close())
}

func writeTar(w io.Writer, folder string) error {
	z := gzip.NewWriter(w)
	t := tar.NewWriter(z)
	return errors.Join(t.AddFS(os.DirFS(folder)), t.Close(), z.Close())
}
