package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/nodes/battle"
	"github.com/muster/muster/nodes/battlemgr"
	"github.com/muster/muster/nodes/lobby"
	"github.com/muster/muster/nodes/login"
	"github.com/muster/muster/nodes/playermgr"
)

// process is the nodes that one command runs.
type process struct {
	settings *settings
	env      node.Env
	// The first of each, if any.
	login     *login.Role
	battleMgr *battlemgr.Role
	workers   []*battle.Role
	// runWorker is for the local scaling driver.
	runWorker battlemgr.RunWorker

	mu      sync.Mutex // guards the rest
	nodes   []*node.Node
	started bool
}

// newProcess leaves the stores for the caller to put into env.
func newProcess(s *settings, game *spec.Game) (p *process, err error) {
	if s.file != "" { // or else there is nothing to reload, and a hang-up means what it says
		signal.Notify(reloads, syscall.SIGHUP)
	}
	if err := s.Node.ReadPublicHost(); err != nil {
		return nil, err
	}
	p = &process{settings: s}
	p.runWorker = p.spawnWorker
	p.env = node.Env{Cluster: s.Cluster, Settings: s.Node, Game: game, Log: s.Log.logger(os.Stderr), Trace: s.Trace, ProcessReady: p.ready, AdminToken: s.Admin.Token}
	if p.env.Keys, err = s.keys(); err != nil {
		return nil, err
	}
	if err := p.shelve(game); err != nil {
		return nil, err
	}
	p.env.Modes, err = s.catalog(game)
	return p, err
}

// start runs a node for each role. A configured port goes to the first node that
// has it, and later ones take any. After an error nothing is left running.
func (p *process) start(ctx context.Context, roles []cluster.Role) error {
	env := p.env
	for i, name := range roles {
		n, err := node.Start(ctx, env, p.role(name, !slices.Contains(roles[:i], name)))
		if err != nil {
			impatient, cancel := context.WithCancel(ctx)
			cancel()
			p.stop(impatient)
			return err
		}
		env.Settings = p.settings.onAnyPorts().Node
		p.mu.Lock()
		p.nodes, p.started = append(p.nodes, n), i == len(roles)-1
		p.mu.Unlock()
	}
	return nil
}

func (p *process) role(name cluster.Role, first bool) node.Role {
	s := *p.settings
	if !first {
		s = s.onAnyPorts()
	}
	switch name {
	case cluster.Login:
		role := login.New(s.Login)
		if first {
			p.login = role
		}
		return role
	case cluster.PlayerMgr:
		return playermgr.New(s.PlayerMgr)
	case cluster.Lobby:
		return lobby.New(s.Lobby)
	case cluster.BattleMgr:
		role := battlemgr.New(s.BattleMgr, s.Admin, s.Stream, s.matchmaking())
		role.Scale(s.Scaling, p.runWorker, p.env.Shards != nil || len(s.MySQL.Shards) > 0)
		if first {
			p.battleMgr = role
		}
		return role
	default:
		p.workers = append(p.workers, battle.New(s.Battle, s.battleModes(), s.Stream))
		return p.workers[len(p.workers)-1]
	}
}

// ready is nil once every node of the process serves and knows of the others.
func (p *process) ready() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.started {
		return errors.New("some roles are still starting")
	}
	for _, n := range p.nodes {
		if err := n.Ready(); err != nil {
			return fmt.Errorf("%s: %w", n.Entry.ID, err)
		}
		for _, other := range p.nodes {
			if _, known := n.Member.Lookup(other.Member.Self().Name()); !known {
				return fmt.Errorf("%s has not seen %s yet", n.Entry.ID, other.Entry.ID)
			}
		}
	}
	return nil
}

// reloads takes SIGHUP, and what stands for it in a Windows service.
var reloads = make(chan os.Signal, 1)

// reload gives the workers the stream settings as they now are.
func (p *process) reload() error {
	s, err := p.settings.again()
	if err != nil {
		return err
	}
	for _, worker := range p.workers {
		if err := worker.Reload(s.Stream); err != nil {
			return err
		}
		s.Stream = s.Stream.WithoutAppPorts()
	}
	p.env.Log.Info("reloaded the workers' stream settings", "workers", len(p.workers))
	return nil
}

// serve runs until ctx ends, and then drains. A second signal cuts the wait for battles short.
func (p *process) serve(ctx context.Context) {
	go p.reportToSystemd(ctx)
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case <-reloads:
			if err := p.reload(); err != nil {
				p.env.Log.Error("the settings were not reloaded", "error", err)
			}
		}
	}
	patience, cancel := interrupted(context.WithoutCancel(ctx))
	defer cancel()
	p.stop(patience)
}

// stop closes the ways in first. The workers end next, while their results can still
// reach the players.
func (p *process) stop(ctx context.Context) {
	for _, stage := range [][]cluster.Role{{cluster.Login, cluster.BattleMgr, cluster.Battle}, {cluster.PlayerMgr, cluster.Lobby}} {
		nodes := slices.DeleteFunc(slices.Clone(p.nodes), func(n *node.Node) bool { return !slices.Contains(stage, n.Entry.Role) })
		for _, n := range nodes {
			n.Refuse() // all first, so that none hands its actors to another
		}
		var stopping sync.WaitGroup
		for _, n := range nodes {
			stopping.Go(func() { n.Stop(ctx) })
		}
		stopping.Wait()
	}
}
