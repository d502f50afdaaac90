package scale

import (
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/config"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

var modes = kinds.Modes{{Name: "duel"}, {Name: "arena"}, {Name: "showroom", Streamed: true}}

// load takes keys below scaling.pools, with spaces between.
func load(keys string) (map[string]Pool, error) {
	var s Settings
	s.Defaults()
	if err := config.Load(&s, config.Sources{Set: strings.Fields("pools." + strings.ReplaceAll(keys, " ", " pools."))}); err != nil {
		return nil, err
	}
	return s.resolve(modes)
}

func TestSettingsThatCannotWorkAreRefusedByName(t *testing.T) {
	const kube = "a.max=4 a.driver=kubernetes a.kubernetes.name=w"
	for keys, want := range map[string]string{
		"a.min=1":                           "max must be set",
		"a.max=2 a.min=3":                   "min is 3",
		"a.max=2 a.spare=-1":                "spare",
		"a.max=2 a.spare_percent=100":       "spare_percent",
		"a.max=2 a.idle_timeout=0s":         "idle_timeout",
		"a@b.max=2":                         `"a@b"`,
		"a.max=2 a.driver=docker":           "driver is none, local",
		"a.max=2 a.kubernetes.name=w":       "settings for another",
		"a.max=999 a.driver=local":          "at most 256",
		"a.max=2 a.modes=chess":             "duel, arena, showroom",
		"a.max=2 a.driver=webhook":          "webhook.url",
		"a.max=2 a.driver=kubernetes":       "kubernetes.name",
		kube + "/../secrets":                "kubernetes.name",
		kube + " a.kubernetes.kind=Job":     "kubernetes.kind",
		kube + " a.kubernetes.namespace=..": "kubernetes.namespace",

		kube + " a.kubernetes.server=http://127.0.0.1:1":          "https://",
		kube + " b.max=1 b.driver=kubernetes b.kubernetes.name=w": "would both scale",
		"a.max=2 a.driver=local a.local.set=capacity":             "key=value",
		"a.max=2 b.max=2 b.modes=duel,arena,showroom":             "pools.a: other pools",
	} {
		if _, err := load(keys); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestAPoolWithoutModesHasThoseThatNoOtherNames(t *testing.T) {
	pools, err := load("default.max=4 gpu.max=2 gpu.modes=showroom,showroom")
	if err != nil || !slices.Equal(pools["default"].Modes, []string{"duel", "arena"}) || !slices.Equal(pools["gpu"].Modes, []string{"showroom"}) {
		t.Errorf("got %+v, %v", pools, err)
	}
}

func TestEachWaitingPlayerCountsOnceAmongThePools(t *testing.T) {
	players, regions := map[string]uint32{"eu": 10, "us": 3, "": 8}, []string{"", "eu", "eu", "us"}
	for region, want := range map[string]float64{"": 2, "eu": 7, "us": 5} {
		if got := share(players, region, regions); got != want {
			t.Errorf("a pool in %q has %v players, want %v", region, got, want)
		}
	}
}

func TestDemandLeavesOutWhatWillNotNeedAPlace(t *testing.T) {
	worker := func(stance policy.Stance, battles, streams int, use *nodev1.AppUse) *member {
		return &member{Worker: policy.Worker{Stance: stance, Battles: battles, Streams: streams}, entry: cluster.Entry{Capacity: 20}, apps: map[string]*nodev1.AppUse{"showroom": use}}
	}
	members := []*member{
		worker(policy.Open, 3, 3, &nodev1.AppUse{Taken: 3, Free: 1}),
		worker(policy.Standby, 1, 1, &nodev1.AppUse{Taken: 1, Free: 4}),
		worker(policy.Open, 4, 4, &nodev1.AppUse{}), // another app has its GPU
		worker(policy.Open, 0, 0, &nodev1.AppUse{}), // its engines are yet to dial in
		worker(policy.Open, 1, 0, nil),
		worker(policy.Leaving, 7, 2, &nodev1.AppUse{Taken: 2}),
	}
	if got, want := appDemand(members, "showroom", 6), (policy.Demand{Used: 4, Waiting: 6, Size: 4, Unable: 1}); got != want {
		t.Errorf("instances: got %+v, want %+v", got, want)
	}
	if got, want := battleDemand(members, 6), (policy.Demand{Used: 14, Waiting: 6, Size: 20}); got != want {
		t.Errorf("battles: got %+v, want %+v", got, want)
	}
}
