// Package gen makes a bundle of a folder of tables, maps and files, and the code that reads it.
// With the package protos, it also makes code of a folder of .proto files.
//
// The packages sheet, table and tiled read; emit writes code; and schema is all that passes between them.
// The same files give the same bytes on any system.
package gen

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/gen/emit"
	"github.com/muster/muster/internal/gen/problem"
	"github.com/muster/muster/internal/gen/schema"
	"github.com/muster/muster/internal/gen/sheet"
	"github.com/muster/muster/internal/gen/table"
	"github.com/muster/muster/internal/gen/tiled"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Result is a data folder that has no problems.
type Result struct {
	// Bundle is packed, with all that is server-only.
	Bundle []byte
	Schema schema.Schema
	// Files counts the items that are neither tables nor maps.
	Files int
	// Skipped holds the sheets that were taken for prose.
	Skipped []problem.Place
}

type builder struct {
	Result
	folder   *folder
	problems problem.List
	items    []*musterv1.BundleItem
	size     int
	// tables has nil for the likely name of one whose file cannot be read.
	tables map[string]*table.Table
	maps   map[string]schema.Map
}

// Build reads dir, and writes nothing. Its error has a line for each problem, with the file's path
// from dir, the sheet and the cell; after [problem.MaxListed] of them, a last line counts the rest.
func Build(dir string) (*Result, error) {
	f, err := list(dir)
	if err != nil {
		return nil, err
	}
	b := &builder{folder: f, tables: map[string]*table.Table{}, maps: map[string]schema.Map{}}
	for _, name := range f.names() {
		if err := b.read(name); err != nil {
			b.problems.Add(problem.Place{File: name}, "%v", err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(b.tables)) {
		if t := b.tables[name]; t != nil {
			b.add(t.Encode(b.tables), t.At)
			b.Schema.Tables = append(b.Schema.Tables, t.Table)
		}
	}
	b.Schema.Maps = slices.SortedFunc(maps.Values(b.maps), func(a, b schema.Map) int { return cmp.Compare(a.Name, b.Name) })
	emit.Check(&b.Schema, &b.problems)
	if err := b.problems.Err(); err != nil {
		return nil, err
	}
	result := b.Result // so that the sheets can be collected
	if result.Bundle, err = bundle.Pack(b.items); err != nil {
		return nil, err
	}
	return &result, nil
}

// add keeps nothing more once the bundle is too large.
func (b *builder) add(item *musterv1.BundleItem, at problem.Place) {
	if b.size > bundle.MaxSize {
		return
	}
	if b.size += len(item.GetData()) + len(item.GetClientData()); b.size > bundle.MaxSize {
		b.problems.Add(at, "with this, the bundle is over its limit of %d MiB; ship large assets with the client", bundle.MaxSize>>20)
	}
	b.items = append(b.items, item)
}

func stem(file string) string { return strings.TrimSuffix(path.Base(file), path.Ext(file)) }

func (b *builder) read(file string) (err error) {
	defer func() {
		// A library that a damaged file surprises must not end `muster dev`.
		if cause := recover(); cause != nil {
			b.problems.Add(problem.Place{File: file}, "the file is damaged or half-saved (reading it failed: %v); save it again", cause)
		}
	}()
	if !utf8.ValidString(file) {
		return errors.New("the file's name is not UTF-8; rename it")
	}
	if err := b.folder.checkPublic(file); err != nil {
		b.problems.Add(problem.Place{File: file}, "%v", err)
	}
	switch ext := strings.ToLower(path.Ext(file)); ext {
	case ".csv", ".tsv", ".xlsx", ".xlsm":
		return b.readTables(file, strings.HasPrefix(ext, ".xls"))
	case ".xls", ".xlsb", ".ods", ".fods", ".numbers", ".et", ".xlt", ".xltx", ".xltm", ".ots", ".ett":
		return errors.New(`this format is not read; use Save As with the type "Excel Workbook (.xlsx)", and move this file out of the data folder`)
	case ".tmx", ".tsx", ".tx":
		return errors.New("this is Tiled's XML format; use Save As with a JSON type (.tmj for a map, .tsj for a tileset, .tj for a template), and move this file out of the data folder")
	case ".tsj", ".tj": // the maps that use them read them
		return nil
	case ".tmj":
		data, err := b.folder.Read(file)
		if err != nil {
			return err
		}
		return b.readMap(file, data)
	}
	return b.readOther(file)
}

func (b *builder) readOther(file string) error {
	data, err := b.folder.readAsset(file)
	if err != nil {
		return err
	}
	switch strings.ToLower(path.Ext(file)) {
	case ".txt", ".tab":
		if sheet.StartsLikeTable(data, table.IsID) {
			return errors.New("this looks like a table, and would be packed unread with any server columns; rename it to end in .tsv")
		}
	case ".json":
		switch tiled.TypeOf(data) {
		case "map":
			if data, err = b.folder.Read(file); err != nil { // for its lower limit
				return err
			}
			return b.readMap(file, data)
		case "tileset", "template":
			return nil
		}
	}
	b.Files++
	b.add(&musterv1.BundleItem{Kind: bundle.FileKind, Name: file, Data: data, ServerOnly: b.folder.ServerOnly(file)}, problem.Place{File: file})
	return nil
}

func (b *builder) readMap(file string, data []byte) error {
	name, err := schema.Name(stem(file))
	if err != nil {
		return err
	}
	at := problem.Place{File: file}
	if other, twice := b.maps[name]; twice {
		b.problems.Add(at, "the map %s is also in %s; rename one", name, other.At)
		return nil
	}
	b.maps[name] = schema.Map{Name: name, At: at, ServerOnly: b.folder.ServerOnly(file)}
	b.add(tiled.Read(name, file, data, b.folder, &b.problems), at)
	return nil
}

func (b *builder) readTables(file string, isWorkbook bool) error {
	data, err := b.folder.Read(file)
	if err != nil {
		return err
	}
	var sheets []*sheet.Sheet
	before := b.problems.Count()
	if isWorkbook {
		var skipped []problem.Place
		sheets, skipped = sheet.ReadXLSX(file, data, table.IsID, &b.problems)
		b.Skipped = append(b.Skipped, skipped...)
	} else if s := sheet.ReadCSV(file, data, table.IsID, &b.problems); s != nil {
		sheets = append(sheets, s)
	}
	if name, err := schema.Name(stem(file)); err == nil && b.problems.Count() > before && b.tables[name] == nil {
		b.tables[name] = nil
	}
	for _, s := range sheets {
		if name, err := schema.Name(s.Name); err != nil {
			b.problems.Add(s.At, "%v", err)
		} else if other := b.tables[name]; other != nil {
			b.problems.Add(s.At, "the table %s is also in %s; rename one", name, other.At)
		} else {
			b.tables[name] = table.Open(name, s, b.folder.ServerOnly(file), &b.problems)
		}
	}
	return nil
}
