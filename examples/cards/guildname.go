package main

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/muster/muster/game/lobby"
)

// At four bytes a character, this still fits an actor's id.
const maxNameLength = 16

var errBadName = lobby.Reject("bad_name")

// parseGuildName returns the name to show and the actor's id. Spellings that differ only in case,
// spacing or Unicode form have one id.
func parseGuildName(typed string) (name, id string, err error) {
	name = strings.Join(strings.Fields(norm.NFKC.String(typed)), " ")
	id = cases.Fold().String(name)
	if id == "" || utf8.RuneCountInString(id) > maxNameLength || strings.ContainsFunc(id, unfitForName) {
		return "", "", errBadName
	}
	return name, id, nil
}

func unfitForName(r rune) bool {
	// Some letters and marks are invisible, and would make a twin of another guild's name.
	if unicode.In(r, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) {
		return true
	}
	return r != ' ' && !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit)
}
