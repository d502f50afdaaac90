package swarm

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"time"

	"github.com/muster/muster/client"
	"github.com/muster/muster/client/bot"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// resultTimeout is how long a result may take once a bot has left its dedicated server.
const resultTimeout = 5 * time.Minute

// DedicatedBrain plays one battle on a dedicated server.
type DedicatedBrain = bot.DedicatedBrain

// DedicatedBrainFor returns what the game gave to bot.DefineDedicated for this mode, or nil.
func DedicatedBrainFor(g *spec.Game, mode string) DedicatedBrain {
	return defined[DedicatedBrain](g, mode)
}

// Command returns a DedicatedBrain that runs a game's own client, and waits for it to exit with 0.
func Command(template []string) (DedicatedBrain, error) {
	if _, err := exec.LookPath(template[0]); err != nil {
		return nil, fmt.Errorf("cannot run the client: %w", err)
	}
	if all := strings.Join(template, " "); !strings.Contains(all, "{addr}") && !strings.Contains(all, "{port}") {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "the client's command does not tell it where to play; use {addr}, or {host} and {port}, and {pass}")
	}
	return func(ctx context.Context, place *musterv1.Assigned) error {
		hop := place.GetBattle()
		host, port, _ := net.SplitHostPort(hop.GetPublicAddr())
		values := strings.NewReplacer("{addr}", hop.GetPublicAddr(), "{host}", host, "{port}", port, "{pass}", hop.GetPass(), "{player}", place.GetPlayerId())
		cmd := exec.CommandContext(ctx, template[0])
		for _, arg := range template[1:] {
			cmd.Args = append(cmd.Args, values.Replace(arg))
		}
		var words tail
		cmd.Stderr, cmd.WaitDelay = &words, time.Second
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("the client has failed: %w; it last printed %q", err, bytes.TrimSpace(words))
		}
		return nil
	}, nil
}

// tail keeps the last bytes that are written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	all := append(*t, p...)
	*t = all[max(0, len(all)-256):]
	return len(p), nil
}

// visit is play for a battle on a dedicated server.
func (j *journey) visit(ctx context.Context, s *client.Session, place *musterv1.Assigned) (_ *musterv1.Result, err error) {
	defer catch(&err)
	j.tally.begin(place.GetBattleId(), place.GetBattle().GetNodeId())
	j.step = "play"
	if err := j.dedicated(ctx, place); err != nil {
		return nil, err
	}
	j.step = "result"
	ctx, cancel := context.WithTimeout(ctx, resultTimeout)
	defer cancel()
	result, err := s.Result(ctx, place.GetBattleId())
	if err == nil {
		j.tally.finish(place.GetBattleId(), result, 0, 0)
	}
	return result, err
}
