// Package cli is the command line of every Muster binary.
package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/standin"
)

// Program is one binary.
type Program struct {
	// Name is what help and completion call it.
	Name string
	Game spec.Part
	// Tools are the commands that only cmd/muster has.
	Tools []*cobra.Command
}

// Main runs one command and returns the exit code.
func (p Program) Main(args []string) int {
	root, err := p.Root()
	if err == nil {
		root.SetArgs(args)
		ctx, stop := interrupted(context.Background())
		defer stop()
		err = root.ExecuteContext(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "muster:", err)
		return 1
	}
	return 0
}

// Root returns all the commands, or what is wrong with the game.
func (p Program) Root() (*cobra.Command, error) {
	game, err := spec.Assemble(p.Game)
	if err != nil {
		return nil, err
	}
	root := &cobra.Command{
		Use:           p.Name,
		Short:         "A game-server cluster: Login, Lobby and Battle nodes, and Pixel Streaming",
		Example:       "  muster dev   # a whole cluster, with nothing else installed\n  muster status\n  muster bots --players 20 --mode duel",
		Version:       readVersion().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Making a game:", append([]*cobra.Command{devCommand(game), botsCommand(game)}, p.Tools...)},
		{"Running a cluster:", []*cobra.Command{
			tetherable(runCommand(game)), statusCommand(), drainCommand(), doctorCommand(), traceCommand(),
			migrateCommand(), tokenCommand(), readyCommand(), kubeAddressCommand(),
		}},
		{"Pixel Streaming:", []*cobra.Command{matchmakerCommand(), linkCommand(), standinCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, c := range group.commands {
			c.GroupID = group.title
			root.AddCommand(c)
		}
	}
	if len(p.Tools) == 0 {
		root.AddCommand(elsewhere("new"), elsewhere("gen"))
	}
	root.AddCommand(versionCommand())
	addCompletion(root)
	root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, c.CommandPath())
	})
	rename(root, p.Name)
	return root, nil
}

// elsewhere stands in a game's binary for one of the tools.
func elsewhere(name string) *cobra.Command {
	return &cobra.Command{
		Use: name, Hidden: true, DisableFlagParsing: true,
		RunE: func(*cobra.Command, []string) error {
			return fmt.Errorf("a game's binary has no %s; run `go tool muster %[1]s` in the game's folder", name)
		},
	}
}

// rename makes the examples those of this binary.
func rename(c *cobra.Command, name string) {
	c.Example = strings.NewReplacer(" muster ", " "+name+" ", "(muster ", "("+name+" ").Replace(c.Example)
	for _, sub := range c.Commands() {
		rename(sub, name)
	}
}

// interrupted ends at the next SIGINT or SIGTERM.
func interrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
}

func standinCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "standin -PixelStreamingURL=URL",
		Short:   "Stream a moving picture, as an Unreal Engine instance would",
		Example: "  muster standin -PixelStreamingURL=ws://127.0.0.1:8888",
		// Its flags are the engine's.
		DisableFlagParsing: true,
		RunE: func(c *cobra.Command, args []string) error {
			if len(args) == 1 && (args[0] == "--help" || args[0] == "-h") {
				return c.Help()
			}
			return standin.Run(c.Context(), args, slog.New(slog.NewTextHandler(os.Stderr, nil)))
		},
	}
}
