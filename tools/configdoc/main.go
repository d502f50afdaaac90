// Command configdoc prints docs/configuration.md. Run it at the root, through `make generate`.
//
// Keys, types and defaults come from the settings themselves. A key's meaning is the doc
// comment of its field, which must begin with the field's name and is read as Markdown.
// The name is dropped, and with it a following "is" or "are".
package main

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/muster/muster/internal/cli"
	"github.com/muster/muster/internal/config"
)

//go:embed preface.txt
var preface string

func main() {
	text, err := page(cli.Keys(), newSource(".").meaning)
	if err == nil {
		_, err = fmt.Print(text)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// page fails with every key that has no meaning.
func page(keys []config.Key, meaning func(config.Key) (string, error)) (string, error) {
	var (
		contents []string
		tables   strings.Builder
		errs     []error
	)
	for _, k := range keys {
		text, err := meaning(k)
		errs = append(errs, err)
		if name, below, _ := strings.Cut(k.Path, "."); k.Type == "" && (below == "" || below == "NAME") {
			contents = append(contents, fmt.Sprintf("[%s](#%[1]s)", name))
			fmt.Fprintf(&tables, "\n## %s\n\n%s\n\n| Key and variable | Type | Default | Meaning |\n|---|---|---|---|\n", name, text)
		} else {
			tables.WriteString(row(k, text))
		}
	}
	return preface + "\n" + strings.Join(contents, " · ") + "\n" + tables.String(), errors.Join(errs...)
}

func row(k config.Key, meaning string) string {
	name := code(k.Path)
	if k.Type == "" {
		name = "**" + name + "**"
	} else if k.Variable != "" {
		name += "<br><sub>" + code(k.Variable) + "</sub>"
	}
	if k.Secret {
		meaning += " From a file: " + code(strings.TrimSuffix(k.Path, ".NAME")+"_file") + "."
	}
	cells := []string{name, k.Type, code(k.Default), meaning}
	for i := range cells {
		cells[i] = strings.ReplaceAll(cells[i], "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
