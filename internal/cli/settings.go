package cli

import (
	"errors"
	"fmt"
	"io"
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
	// Cluster is what makes nodes one cluster. Give every node the same, except for `zone`.
	Cluster node.ClusterSettings `yaml:"cluster"`
	// ZooKeeper holds the list of nodes and their load; see [stores.md](stores.md#zookeeper). `muster dev` needs none.
	ZooKeeper zookeeper.Settings `yaml:"zookeeper"`
	// Redis holds where each actor is, and the battles' checkpoints; see [stores.md](stores.md#redis). `muster dev` embeds
	// its own.
	Redis directory.Settings `yaml:"redis"`
	// MySQL holds accounts, players and results; see [stores.md](stores.md#mysql). `muster dev` uses files in its data
	// folder instead.
	MySQL shard.Settings `yaml:"mysql"`
	// Node is the addresses, TLS and timeouts of a node of any role; see [network.md](network.md).
	Node node.Settings `yaml:"node"`
	// Login is for the nodes that sign players in and serve the game's page; see [accounts.md](accounts.md).
	Login login.Settings `yaml:"login"`
	// PlayerMgr is for the nodes that create players and pick their Lobby.
	PlayerMgr playermgr.Settings `yaml:"playermgr"`
	// Lobby is for the nodes that hold players between battles; see [lobby.md](lobby.md). Each rate is 0.01 to 100000 a
	// second, and allows ten seconds' worth at once.
	Lobby lobby.Settings `yaml:"lobby"`
	// BattleMgr is for the nodes that hold the queues and pick workers; see [matchmaking.md](matchmaking.md).
	BattleMgr battlemgr.Settings `yaml:"battlemgr"`
	// OpenMatch is BattleMgr's [Open Match API](open-match.md). Give every BattleMgr the same keys. Its intervals and
	// timeouts are at least 1ms.
	OpenMatch battlemgr.OpenMatchSettings `yaml:"openmatch"`
	// Admin is BattleMgr's [admin API](operators.md) and [console](console.md).
	Admin battlemgr.AdminSettings `yaml:"admin"`
	// Scaling is how BattleMgr adds and removes workers; see [scaling.md](scaling.md).
	Scaling battlemgr.ScalingSettings `yaml:"scaling"`
	// Battle is for the workers, which run [battles](battles.md) and streams.
	Battle battle.Settings `yaml:"battle"`
	// Modes are the settings of each of the game's modes, by its name. Workers read `time_limit` and `server`, and BattleMgr
	// `match` and `queue`.
	Modes map[string]modeSettings `yaml:"modes"`
	// Stream is for Pixel Streaming: BattleMgr's [entrance](pixel-streaming.md), and the
	// [engines on workers](stream-workers.md).
	Stream seat.Settings `yaml:"stream"`
	// Log is what a node writes to standard error.
	Log logSettings `yaml:"log"`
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

// onAnyPorts returns the settings of a node that must take no port of another's.
func (s settings) onAnyPorts() settings {
	for _, port := range []*node.Port{
		&s.Node.Port, &s.Node.PrivatePort, &s.Node.OpsPort, &s.Admin.Port,
		&s.Login.Port, &s.Login.HTTPPort, &s.Lobby.Port, &s.Lobby.HTTPPort, &s.Battle.Port, &s.Battle.HTTPPort, &s.Battle.UDPPort,
	} {
		*port = 0
	}
	s.Stream, s.OpenMatch = s.Stream.WithoutAppPorts(), s.OpenMatch.OnAnyPorts()
	s.Stream.EntrancePort = 0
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
	// Level is the least that is logged: `debug`, `info`, `warn` or `error`, in any letter case. It is `warn` in
	// `muster dev`.
	Level slog.Level `yaml:"level"`
	// Format is `text` or `json`.
	Format string `yaml:"format"`
}

func (s logSettings) Validate() error {
	if s.Format != "text" && s.Format != "json" {
		return errors.New("format is text or json")
	}
	return nil
}

func (s logSettings) logger(w io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.Level}
	if s.Format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// sources are the flags that every command with settings has.
type sources struct {
	file string
	set  []string
	// isolated leaves out the MUSTER_ variables.
	isolated bool
}

func (f *sources) register(c *cobra.Command) {
	c.Flags().StringVar(&f.file, "config", "", "read settings from this YAML `FILE`")
	c.Flags().StringArrayVar(&f.set, "set", nil, "override a setting, as `key=value`; may be repeated")
	cobra.CheckErr(errors.Join(c.MarkFlagFilename("config", "yaml", "yml"), c.RegisterFlagCompletionFunc("set", completeKeys)))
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
	from := config.Sources{File: f.file, Set: f.set}
	if !f.isolated {
		from.Env = os.Environ()
	}
	return config.Load(s, from)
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
	coded := modes.Names(false)
	for _, name := range slices.Sorted(maps.Keys(s.Modes)) {
		switch known, server := slices.Contains(coded, name), s.Modes[name].Battle.Server; {
		case !known && server == nil:
			return nil, fmt.Errorf("modes.%s: the game has no such mode; it has: %s. A mode on dedicated servers needs the key server", name, strings.Join(coded, ", "))
		case known && server != nil:
			return nil, fmt.Errorf("modes.%s.server: the game's code has a mode of that name; rename this one", name)
		case server != nil:
			mode, err := battle.ServerMode(name, s.Modes[name].Battle)
			if err != nil {
				return nil, err
			}
			modes = append(modes, mode)
		}
	}
	own := modes.Names(false)
	for _, name := range s.Stream.Names() {
		if slices.Contains(own, name) {
			return nil, fmt.Errorf("stream.apps.%s: the game has a mode of that name; rename the app", name)
		}
		modes = append(modes, &musterv1.Mode{Name: name, Teams: []uint32{uint32(s.Stream.Apps[name].Viewers)}, Streamed: true})
	}
	return modes, s.matchmaking().Check(game, modes)
}
