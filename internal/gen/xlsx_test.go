package gen_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/muster/muster/internal/gen/sheet"
)

const sheet1 = "Sheet1"

// workbook holds what clean does, before edit.
func workbook(t *testing.T, edit func(f *excelize.File) error) string {
	f := excelize.NewFile()
	for i, row := range [][]any{{"id", "name", "damage:int", "speed:float"}, {"rifle", "步枪", 1200, 12.5}, {"bow", "007", 3, 0.25}} {
		check(t, f.SetSheetRow(sheet1, fmt.Sprint("A", i+1), &row))
	}
	if edit != nil {
		check(t, edit(f))
	}
	saved, err := f.WriteToBuffer()
	check(t, err)
	return saved.String()
}

// rezip changes the XML of each part whose name ends with suffix.
func rezip(t *testing.T, book, suffix string, change func(xml string) string) string {
	r, err := zip.NewReader(strings.NewReader(book), int64(len(book)))
	check(t, err)
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, part := range r.File {
		if !strings.HasSuffix(part.Name, suffix) {
			check(t, w.Copy(part))
			continue
		}
		from, err := part.Open()
		check(t, err)
		xml, err := io.ReadAll(from)
		check(t, err)
		to, err := w.Create(part.Name)
		check(t, err)
		_, err = io.WriteString(to, change(string(xml)))
		check(t, err)
	}
	check(t, w.Close())
	return out.String()
}

func TestMessyWorkbookGivesTheCleanDataOrNamesTheCause(t *testing.T) {
	plain := workbook(t, nil)
	set := func(cell string, value any) string {
		return workbook(t, func(f *excelize.File) error { return f.SetCellValue(sheet1, cell, value) })
	}
	merge := func(from, to string) string {
		return workbook(t, func(f *excelize.File) error { return f.MergeCell(sheet1, from, to) })
	}
	styled := func(cell string, value any, style excelize.Style) string {
		return workbook(t, func(f *excelize.File) error {
			id, err := f.NewStyle(&style)
			check(t, err)
			check(t, f.SetCellValue(sheet1, cell, value))
			return f.SetCellStyle(sheet1, cell, cell, id)
		})
	}
	xml := func(from, to string) string {
		return rezip(t, plain, "sheet1.xml", func(xml string) string {
			if !strings.Contains(xml, from) {
				t.Fatalf("no %s in %s", from, xml)
			}
			return strings.Replace(xml, from, to, 1)
		})
	}
	withSheet := func(row ...any) string {
		return workbook(t, func(f *excelize.File) error {
			_, err := f.NewSheet("More")
			check(t, err)
			return f.SetSheetRow("More", "A1", &row)
		})
	}
	const d3 = `<c r="D3"><v>0.25</v></c>`
	var sparse strings.Builder
	for row := 4; row < 10_000; row++ {
		fmt.Fprintf(&sparse, `<row r="%d"><c r="AMJ%[1]d"><v>1</v></c></row>`, row)
	}
	for name, c := range map[string][2]string{
		"clean": {plain, cleanRows},
		"merged title and empty rows": {workbook(t, func(f *excelize.File) error {
			check(t, f.InsertRows(sheet1, 3, 2))
			check(t, f.InsertRows(sheet1, 1, 2))
			check(t, f.SetCellValue(sheet1, "A1", "Weapons"))
			return f.MergeCell(sheet1, "A1", "D1")
		}), cleanRows},
		"named sheet and notes": {workbook(t, func(f *excelize.File) error {
			_, err := f.NewSheet("#notes")
			check(t, err)
			check(t, f.SetCellValue("#notes", "A1", "to do"))
			return f.SetSheetName(sheet1, "T")
		}), cleanRows},
		"sheet of prose":     {withSheet("Ask before editing"), cleanRows},
		"sheet with no id":   {withSheet("key", "name"), "t.xlsx, sheet More: no row has a column named id"},
		"number as text":     {set("C2", " 1200"), cleanRows},
		"comma in text":      {set("D2", "12,5"), cleanRows},
		"ambiguous text":     {set("D2", "1,250"), "is ambiguous"},
		"percent":            {styled("D3", 0.25, excelize.Style{NumFmt: 9}), cleanRows},
		"percent as an int":  {styled("C2", 1, excelize.Style{NumFmt: 9}), "cell C2: damage: the cell shows a percentage and holds 1;"},
		"percent as text":    {styled("B2", 0.05, excelize.Style{CustomNumFmt: new("0.0%")}), "shows a percentage and holds 0.05"},
		"% as a unit":        {styled("C3", 3, excelize.Style{CustomNumFmt: new(`0"%"`)}), cleanRows},
		"unit in the format": {styled("D2", 12.5, excelize.Style{CustomNumFmt: new(`0.0" m/s"`)}), cleanRows},
		"date":               {styled("D2", 45424, excelize.Style{NumFmt: 16}), "t.xlsx, sheet Sheet1, cell D2: speed: Excel has made a date"},
		"custom date":        {styled("B2", 45424, excelize.Style{CustomNumFmt: new("dd.mm")}), "has made a date"},
		"shown zeros":        {styled("B3", 7, excelize.Style{CustomNumFmt: new("000")}), "only shows leading zeros"},
		"16 digits":          {set("C2", 1234567890123450), "15 digits that Excel keeps"},
		"merged down":        {merge("C2", "C3"), strings.Replace(cleanRows, ":3,", ":1200,", 1)},
		"merged across":      {merge("A3", "B3"), "cell A3: the cell is merged across columns"},
		"formula":            {xml(d3, `<c r="D3"><f>1/4</f><v>0.25000000000000006</v></c>`), cleanRows},
		"unsaved formula":    {xml(d3, `<c r="D3"><f>1/4</f><v/></c>`), "cell D3: speed: the formula has no saved value"},
		"#REF!":              {xml(d3, `<c r="D3" t="e"><f>#REF!</f><v>#REF!</v></c>`), "cell D3: speed: the formula gives the error #REF!"},
		"far empty cell":     {xml("</sheetData>", `<row r="1048576"><c r="XFD1048576" s="0"/></row></sheetData>`), cleanRows},
		"far value":          {xml("</sheetData>", `<row r="9"><c r="XFD9"><v>1</v></c></row></sheetData>`), "cell XFD9: a table may have 1024 columns"},
		"sparse":             {xml("</sheetData>", sparse.String()+"</sheetData>"), "more than 10000000 cells"},
		"huge merge":         {xml("</sheetData>", `</sheetData><mergeCells><mergeCell ref="E1:XFD1048576"/></mergeCells>`), cleanRows},
		"zip bomb":           {xml("</sheetData>", strings.Repeat(" ", sheet.MaxUnzipped)+"</sheetData>"), "over 128 MiB once unzipped"},
		"cut XML":            {xml("</worksheet>", ""), "damaged"},
		"lost strings":       {rezip(t, plain, "sharedStrings.xml", func(xml string) string { return strings.Replace(xml, "<si><t>007</t></si>", "", 1) }), "damaged"},
		"one long text in many cells": {rezip(t, xml("</sheetData>", "<row>"+strings.Repeat(`<c t="s"><v>0</v></c>`, 200)+"</row></sheetData>"), "sharedStrings.xml",
			func(xml string) string { return strings.Replace(xml, "<t>", "<t>"+strings.Repeat("x", 1<<20), 1) }), "over 128 MiB of text"},
		"bools": {workbook(t, func(f *excelize.File) error { return f.SetSheetCol(sheet1, "E1", &[]any{"on:bool", true, false}) }),
			strings.NewReplacer("12.5", `12.5,"on":true`, "0.25", `0.25,"on":false`).Replace(cleanRows)},
		"half-saved": {plain[:len(plain)/2], "half-saved"},
		"password":   {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "has a password"},
	} {
		t.Run(name, func(t *testing.T) { files{"t.xlsx": c[0], "~$t.xlsx": "lock"}.expect(t, c[1]) })
	}
}

func TestPartThatUnderstatesItsSizeIsRefused(t *testing.T) {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	part, err := w.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", CompressedSize64: 1000, UncompressedSize64: 10})
	check(t, err)
	_, err = part.Write(make([]byte, 1000))
	check(t, err)
	check(t, w.Close())
	files{"t.xlsx": out.String()}.expect(t, zip.ErrFormat.Error())
}
