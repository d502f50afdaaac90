package main

import (
	"regexp"
	"strings"
)

var (
	cSharpType   = regexp.MustCompile(`^( *)((?:[a-z]+ )*)(class|struct|interface|enum) (\w+)`)
	cSharpMember = regexp.MustCompile(`^( *)(public )?(?:\w[^=;{]*? )??(\w+(?:, \w+)*)(?:<[\w, ]+>)?(?:\(|;|,$| =| \{|$)`)
)

// cSharpNames reads the Unity package by its indentation, since linting needs no Mono.
// The messages' classes follow from the wire, and are left to that.
func cSharpNames() (lines []string, err error) {
	texts, err := sources("client/unity/Runtime", ".cs")
	for _, text := range texts {
		if !strings.Contains(text, "DO NOT EDIT") {
			lines = append(lines, publicInCSharp(text)...)
		}
	}
	return lines, err
}

func publicInCSharp(text string) (lines []string) {
	type scope struct {
		indent int
		name   string
		// The members of an interface or an enum are public without saying so.
		public, bare bool
	}
	open := []scope{{-1, "csharp ", true, false}}
	within := func(indent string) scope {
		for open[len(open)-1].indent >= len(indent) {
			open = open[:len(open)-1]
		}
		return open[len(open)-1]
	}
	for _, line := range splitLines([]byte(text)) {
		if found := cSharpType.FindStringSubmatch(line); found != nil {
			outer := within(found[1])
			open = append(open, scope{len(found[1]), outer.name + found[4] + ".", outer.public && strings.Contains(found[2], "public "), found[3] == "interface" || found[3] == "enum"})
			if open[len(open)-1].public {
				lines = append(lines, outer.name+found[4])
			}
		} else if found := cSharpMember.FindStringSubmatch(line); found != nil {
			if outer := within(found[1]); outer.public && (outer.bare || found[2] != "") {
				for name := range strings.SplitSeq(found[3], ", ") {
					lines = append(lines, outer.name+name)
				}
			}
		}
	}
	return lines
}
