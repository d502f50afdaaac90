package cli

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/swarm"
)

func botsCommand(game *spec.Game) *cobra.Command {
	var (
		from   target
		o      swarm.Options
		asJSON bool
	)
	c := &cobra.Command{
		Use:   "bots --players N --mode MODE [-- CLIENT ARG...]",
		Short: "Have real clients log in and play",
		Long: "Each bot signs in, queues, plays, then signs in again and finds its result: one battle each,\n" +
			"or battle after battle for --duration. Exits 1 if any failed.\n" +
			"For a mode on dedicated servers, each bot can run your client, with {addr}, {host}, {port}, {pass} and {player} filled in.",
		Example: "  muster bots --players 20 --mode duel\n  muster bots --players 200 --mode arena --duration 5m --config cluster.yaml --json\n" +
			"  muster bots --players 10 --mode siege -- ./Client.sh '{addr}?pass={pass}' -nullrhi",
		Args: func(c *cobra.Command, args []string) error {
			if c.ArgsLenAtDash() == 0 {
				return nil
			}
			return cobra.NoArgs(c, args)
		},
		RunE: func(c *cobra.Command, client []string) (err error) {
			if len(client) > 0 {
				if o.Dedicated, err = swarm.Command(client); err != nil {
					return err
				}
			} else if o.Brain, _ = swarm.BrainFor(game, o.Mode); o.Brain == nil {
				if o.Dedicated = swarm.DedicatedBrainFor(game, o.Mode); o.Dedicated == nil {
					return fmt.Errorf("the game has no bot for mode %q; check the name, or add one with bot.Define; for dedicated servers, give a client's command after --", o.Mode)
				}
			}
			if o.Addr == "" {
				o.Find = from.login
				if o.Addr, err = from.login(c.Context()); err != nil {
					return err
				}
			}
			if err := swarm.Check(c.Context(), o); err != nil {
				return err
			}
			o.Progress = c.ErrOrStderr()
			report := swarm.Run(c.Context(), o)
			if asJSON {
				err = json.NewEncoder(c.OutOrStdout()).Encode(report)
			} else {
				err = report.WriteText(c.OutOrStdout())
			}
			if err == nil && report.Failed > 0 {
				err = fmt.Errorf("%d journeys failed", report.Failed)
			}
			return err
		},
	}
	from.register(c)
	c.Flags().IntVar(&o.Players, "players", 0, "how many bots")
	c.Flags().StringVar(&o.Mode, "mode", "", "the mode to play")
	c.Flags().DurationVar(&o.Duration, "duration", 0, "play battle after battle for this long")
	c.Flags().StringVar(&o.Addr, "login", "", "dial this Login, as `HOST:PORT`, tls://HOST:PORT or a ws:// or wss:// URL, instead of finding one")
	c.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	cobra.CheckErr(errors.Join(c.MarkFlagRequired("players"), c.MarkFlagRequired("mode"), c.RegisterFlagCompletionFunc("mode", completeModes(game))))
	return c
}
