package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/trace"
	"github.com/muster/muster/nodes/battle"
	"github.com/muster/muster/nodes/battlemgr"
	"github.com/muster/muster/nodes/lobby"
	"github.com/muster/muster/nodes/login"
	"github.com/muster/muster/nodes/playermgr"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// settings is every key. Each part belongs to the package that reads it.
type settings struct {
	Cluster   node.ClusterSettings        `yaml:"cluster"`
	ZooKeeper zookeeper.Settings          `yaml:"zookeeper"`
	Redis     directory.Settings          `yaml:"redis"`
	MySQL     shard.Settings              `yaml:"mysql"`
	Node      node.Settings               `yaml:"node"`
	Login     login.Settings              `yaml:"login"`
	PlayerMgr playermgr.Settings          `yaml:"playermgr"`
	Lobby     lobby.Settings              `yaml:"lobby"`
	BattleMgr battlemgr.Settings          `yaml:"battlemgr"`
	OpenMatch battlemgr.OpenMatchSettings `yaml:"openmatch"`
	Admin     battlemgr.AdminSettings     `yaml:"admin"`
	Scaling   battlemgr.ScalingSettings   `yaml:"scaling"`
	Battle    battle.Settings             `yaml:"battle"`
	Modes     map[string]modeSettings     `yaml:"modes"`
	Stream    seat.Settings               `yaml:"stream"`
	Log       logSettings                 `yaml:"log"`
	// Trace is what `muster trace` keeps, and where OpenTelemetry traces go; see [diagnosis.md](diagnosis.md).
	Trace trace.Settings `yaml:"trace"`

	// again reads the same sources once more, of which file is the one that can change.
	file  string
	set   []string
	again func() (*settings, error)
}

func defaults() *settings {
	s := &settings{Log: logSettings{Level: slog.LevelInfo, Format: "text"}}
	for _, part := range []interface{ Defaults() }{
		&s.Cluster, &s.Node, &s.Login, &s.PlayerMgr, &s.Lobby, &s.BattleMgr, &s.OpenMatch, &s.Admin, &s.Scaling, &s.Battle, &s.Stream, &s.Trace,
	} {
		part.Defaults()
	}
	return s
}

// modeSettings is one entry of the `modes` key, of which two roles read a part.
type modeSettings struct {
	Battle    battle.ModeSettings    `yaml:",inline"`
	BattleMgr battlemgr.ModeSettings `yaml:",inline"`
}

// Defaults sets what holds when nothing is configured.
func (s *modeSettings) Defaults() { s.BattleMgr.Defaults() }

func (s *settings) battleModes() map[string]battle.ModeSettings {
	modes := map[string]battle.ModeSettings{}
	for name, mode := range s.Modes {
		modes[name] = mode.Battle
	}
	return modes
}

func (s *settings) matchmaking() battlemgr.Matchmaking {
	m := battlemgr.Matchmaking{Modes: map[string]battlemgr.ModeSettings{}, OpenMatch: s.OpenMatch}
	for name, mode := range s.Modes {
		m.Modes[name] = mode.BattleMgr
	}
	return m
}

type logSettings struct {
	Level  slog.Level `yaml:"level"`
	Format string     `yaml:"format"`
}

func (s logSettings) Validate() error {
	if s.Format != "text" && s.Format != "json" {
		return errors.New("format is text or json")
	}
	return nil
}

func (s logSettings) logger() *slog.Logger {
	options := &slog.HandlerOptions{Level: s.Level}
	if s.Format == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

// sources are the flags that every command with settings has.
type sources struct {
	file string
	set  []string
}

func (f *sources) register(c *cobra.Command) {
	c.Flags().StringVar(&f.file, "config", "", "read settings from this YAML `FILE`")
	c.Flags().StringArrayVar(&f.set, "set", nil, "override a setting, as `key=value`; may be repeated")
}

func (f *sources) load(s *settings) error {
	base := *s
	base.Stream.Apps = maps.Clone(s.Stream.Apps)
	s.file, s.set = f.file, f.set
	s.again = func() (*settings, error) {
		fresh := base
		fresh.Stream.Apps = maps.Clone(base.Stream.Apps)
		return &fresh, f.load(&fresh)
	}
	return config.Load(s, config.Sources{File: f.file, Env: os.Environ(), Set: f.set})
}

func (s *settings) keys() (*pass.Keys, error) {
	if s.Cluster.Secret == "" {
		return nil, errors.New("cluster.secret is not set. Give every node the same one, of at least 32 characters: " +
			"make it with `openssl rand -hex 32` and pass it in MUSTER_CLUSTER_SECRET")
	}
	return pass.NewKeys(append([]string{s.Cluster.Secret}, s.Cluster.OtherSecrets...))
}

// catalog lists the game's modes and the stream apps, and checks the settings against them.
func (s *settings) catalog(game *spec.Game) (kinds.Modes, error) {
	var modes kinds.Modes
	for _, m := range spec.All[*sim.Mode](game) {
		mode := &musterv1.Mode{Name: m.Name}
		for _, size := range m.Teams {
			mode.Teams = append(mode.Teams, uint32(size))
		}
		modes = append(modes, mode)
	}
	own := modes.Names(false)
	for _, name := range slices.Sorted(maps.Keys(s.Modes)) {
		if !slices.Contains(own, name) {
			return nil, fmt.Errorf("modes.%s: the game has no such mode; it has: %s", name, strings.Join(own, ", "))
		}
	}
	for _, name := range s.Stream.Names() {
		if slices.Contains(own, name) {
			return nil, fmt.Errorf("stream.apps.%s: the game has a mode of that name; rename the app", name)
		}
		modes = append(modes, &musterv1.Mode{Name: name, Teams: []uint32{uint32(s.Stream.Apps[name].Viewers)}, Streamed: true})
	}
	return modes, s.matchmaking().Check(game, modes)
}
