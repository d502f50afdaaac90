// Package cli is the command line of every Muster binary.
package cli

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/standin"
)

// Main runs one command and returns the exit code.
func Main(args []string, parts []spec.Part) int {
	game, err := spec.Assemble(parts...)
	if err == nil {
		root := &cobra.Command{
			Use:           "muster",
			Short:         "A game-server cluster: Login, Lobby and Battle nodes, and Pixel Streaming",
			SilenceUsage:  true,
			SilenceErrors: true,
		}
		root.AddCommand(devCommand(game), tetherable(runCommand(game)), statusCommand(), botsCommand(game), tokenCommand(), standinCommand())
		root.AddCommand(matchmakerCommand(), linkCommand(), migrateCommand(), drainCommand(), doctorCommand(), traceCommand())
		root.AddCommand(readyCommand(), kubeAddressCommand(), genCommand())
		root.SetFlagErrorFunc(func(c *cobra.Command, err error) error {
			return fmt.Errorf("%w; see `%s --help`", err, c.CommandPath())
		})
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
