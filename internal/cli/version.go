package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

const (
	module = "github.com/muster/muster"
	// unversioned is what Go stamps on a build outside git.
	unversioned = "(devel)"
)

type version struct {
	// Version is the binary's own, by which new battles go to the newest build.
	Version string `json:"version"`
	// Muster differs from it in a game's binary.
	Muster   string `json:"muster"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func readVersion() version {
	v := version{Version: unversioned, Muster: unversioned, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return v
	}
	v.Version = cmp.Or(info.Main.Version, unversioned)
	for _, m := range append(info.Deps, &info.Main) {
		if m.Path == module {
			v.Muster = cmp.Or(cmp.Or(m.Replace, m).Version, unversioned)
		}
	}
	return v
}

func versionCommand() *cobra.Command {
	var asJSON bool
	c := &cobra.Command{
		Use:     "version",
		Short:   "Print the version of this binary, and of the Muster in it",
		Example: "  muster version\n  muster version --json",
		Args:    cobra.NoArgs,
		RunE: func(c *cobra.Command, _ []string) error {
			v := readVersion()
			if asJSON {
				return json.NewEncoder(c.OutOrStdout()).Encode(v)
			}
			_, err := fmt.Fprintf(c.OutOrStdout(), "%s %s (Muster %s, %s, %s)\n", c.Root().Name(), v.Version, v.Muster, v.Go, v.Platform)
			return err
		},
	}
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return c
}
