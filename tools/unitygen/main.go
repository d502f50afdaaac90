// Command unitygen writes the C# SDK's own messages, or with --check says that they are out of date.
// Run it through make.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/gen/protos"
)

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
	set, err := protos.CompileSDK("proto")
	if err != nil {
		return "", err
	}
	stale, err := gen.StaleMessages(set, gen.Targets{NoGo: true, CSharp: "client/unity/Runtime/Generated"})
	if err != nil {
		return "", err
	}
	return gen.Settle(stale, check)
}
