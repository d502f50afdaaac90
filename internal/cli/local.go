package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/nodes/battle"
)

// This file runs the workers of the local scaling driver.

const (
	tetherFlag = "tethered"
	// lastCall is how long a worker that is cutting its battles short has before it is killed.
	lastCall     = 30 * time.Second
	maxLastWords = 4096
)

// tetherable gives `run` the flag that the local driver starts it with. The process then drains
// when its standard input ends, which it does however the parent dies, and on any system.
// Its last error goes to standard output too, for the parent to show.
func tetherable(c *cobra.Command) *cobra.Command {
	tethered := c.Flags().Bool(tetherFlag, false, "drain and exit when standard input ends")
	c.Flag(tetherFlag).Hidden = true
	run := c.RunE
	c.RunE = func(c *cobra.Command, args []string) error {
		if !*tethered {
			return run(c, args)
		}
		// The reader of its output may go with the parent, which must not end the drain.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		ctx, cut := context.WithCancel(c.Context())
		defer cut()
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin) // any end will do
			cut()
		}()
		c.SetContext(ctx)
		err := run(c, args)
		if err != nil {
			_, _ = fmt.Fprintln(c.OutOrStdout(), err)
		}
		return err
	}
	return c
}

// anyPorts returns the settings that let one more worker start on this machine.
func (s *settings) anyPorts() []string {
	set := []string{"node.port=0", "node.private_port=0", "node.ops_port=0", "battle.port=0", "battle.http_port=0", "battle.udp_port=0"}
	for _, name := range s.Stream.Names() {
		if s.Stream.Apps[name].PlayerPort != 0 {
			set = append(set, "stream.apps."+name+".player_port=0")
		}
	}
	return set
}

// spawnWorker is a battlemgr.RunWorker that starts this program again.
func (p *process) spawnWorker(stop, hurry context.Context, set []string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	args := []string{"run", string(cluster.Battle), "--" + tetherFlag, "--config", p.settings.file}
	for _, setting := range slices.Concat(p.settings.set, p.settings.anyPorts(), set) {
		args = append(args, "--set", setting)
	}
	cmd := exec.CommandContext(hurry, self, args...)
	// To a worker that drains, this is the second signal. Where there are none, the delay ends it.
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, lastCall
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "NOTIFY_SOCKET=") })
	var words lastWords
	cmd.Stdout, cmd.Stderr = &words, os.Stderr
	tether, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	defer context.AfterFunc(stop, func() { _ = tether.Close() })()
	if err = cmd.Wait(); err != nil && cmd.ProcessState.ExitCode() == 1 && len(words) > 0 {
		return errors.New(string(words))
	}
	return err
}

// lastWords keeps the end of what is written to it.
type lastWords []byte

func (w *lastWords) Write(p []byte) (int, error) {
	all := append(*w, p...)
	*w = all[max(0, len(all)-maxLastWords):]
	return len(p), nil
}

// embedWorkers has the local driver start nodes inside the process, since no other could
// reach the stores of `muster dev`. They take the place of the workers among roles.
func (p *process) embedWorkers(roles []cluster.Role) []cluster.Role {
	if !p.settings.Scaling.StartsWorkers() {
		return roles
	}
	p.runWorker = func(stop, hurry context.Context, set []string) error {
		s, err := p.settings.again()
		if err == nil {
			err = config.Load(s, config.Sources{Set: slices.Concat(s.anyPorts(), set)})
		}
		if err == nil {
			err = s.Node.ReadPublicHost()
		}
		if err != nil {
			return err
		}
		env := p.env
		env.Settings = s.Node
		n, err := node.Start(stop, env, battle.New(s.Battle, s.battleModes(), s.Stream))
		if err != nil {
			return err
		}
		<-stop.Done()
		n.Stop(hurry)
		return nil
	}
	return slices.DeleteFunc(slices.Clone(roles), func(r cluster.Role) bool { return r == cluster.Battle })
}
