package scale

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/driver"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

const (
	maxPools        = 64
	maxWorkers      = 10_000
	maxLocalWorkers = 256
	maxBattles      = 1_000_000
)

// The drivers.
const (
	none       = "none"
	local      = "local"
	kubernetes = "kubernetes"
	webhook    = "webhook"
)

// Settings is the `scaling` key.
type Settings struct {
	// Interval is the time between two decisions, 100ms to 10s.
	Interval time.Duration `yaml:"interval"`
	// Pools is the groups of workers that the BattleMgrs of this zone scale, by the workers' `battle.pool`. Without any, nothing is scaled.
	Pools map[string]Pool `yaml:"pools"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() { s.Interval = 2 * time.Second }

var poolName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,31}$`)

// Validate checks the keys above the pools. Each Pool has its own Validate.
func (s Settings) Validate() error {
	if s.Interval < 100*time.Millisecond || s.Interval > 10*time.Second {
		return errors.New("interval is 100ms to 10s")
	}
	if len(s.Pools) > maxPools {
		return fmt.Errorf("there can be %d pools", maxPools)
	}
	workloads := map[[4]string]string{}
	for _, name := range s.names() {
		if !poolName.MatchString(name) {
			return fmt.Errorf("pools has the name %.64q; use 1 to 32 letters, digits, - and _", name)
		}
		if k := s.Pools[name].Kubernetes; s.Pools[name].Driver == kubernetes {
			workload := [4]string{k.Server, k.Namespace, k.Kind, k.Name}
			if other, taken := workloads[workload]; taken {
				return fmt.Errorf("pools %s and %s would both scale %s %s; give each its own", other, name, k.Kind, k.Name)
			}
			workloads[workload] = name
		}
	}
	return nil
}

// StartsWorkers tells whether some pool has the local driver.
func (s Settings) StartsWorkers() bool {
	return slices.ContainsFunc(s.names(), func(name string) bool { return s.Pools[name].Driver == local })
}

func (s Settings) names() []string { return slices.Sorted(maps.Keys(s.Pools)) }

// Pool is one entry of `scaling.pools`.
type Pool struct {
	// Driver is what starts and removes the workers: `local`, `kubernetes`, `webhook`, or `none` for an autoscaler that follows the metric.
	Driver string `yaml:"driver"`
	// Min is the fewest workers. It may be 0.
	Min int `yaml:"min"`
	// Max is the most workers. It must be set.
	Max int `yaml:"max"`
	// Spare is how many more battles, or instances of each stream app, the pool has room for at any time.
	Spare int `yaml:"spare"`
	// SparePercent is how much of the pool's capacity is kept free, 0 to 90. The larger of this and `spare` holds.
	SparePercent int `yaml:"spare_percent"`
	// IdleTimeout is how long a worker is empty and unneeded before it is drained and removed.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// Modes is the modes and stream apps whose waiting players and viewers count. Empty is all that no other pool names.
	Modes []string `yaml:"modes"`
	// Region is the `node.region` of the workers. A waiting ticket counts toward the pool that is nearest to it.
	Region string `yaml:"region"`
	// WorkerSize is how many battles or instances a worker is taken to hold while none has reported. With 0, an empty pool first grows by one.
	WorkerSize int `yaml:"worker_size"`
	// Ordered is whether only the highest ordinals can go, as in a StatefulSet. The `kubernetes` driver knows that itself.
	Ordered bool `yaml:"ordered"`

	// Local is for the driver that starts workers on the BattleMgr's machine.
	Local driver.LocalSettings `yaml:"local"`
	// Kubernetes is for the driver that sets a workload's replicas.
	Kubernetes driver.KubernetesSettings `yaml:"kubernetes"`
	// Webhook is for the driver that posts to a program of yours.
	Webhook driver.WebhookSettings `yaml:"webhook"`
}

// Defaults sets every field but Max.
func (p *Pool) Defaults() {
	p.Driver, p.Min, p.SparePercent, p.IdleTimeout = none, 1, 25, 15*time.Minute
	p.Local.StartTimeout, p.Kubernetes.Kind = 5*time.Minute, driver.Deployment
}

// Validate names the first setting that cannot work.
func (p Pool) Validate() error {
	switch {
	case p.Max < 1 || p.Max > maxWorkers:
		return fmt.Errorf("max must be set, from 1 to %d workers", maxWorkers)
	case p.Min < 0 || p.Min > p.Max:
		return fmt.Errorf("min is %d; give 0 to %d, which is max", p.Min, p.Max)
	case min(p.Spare, p.WorkerSize) < 0 || max(p.Spare, p.WorkerSize) > maxBattles:
		return fmt.Errorf("spare and worker_size are 0 to %d battles", maxBattles)
	case p.SparePercent < 0 || p.SparePercent > 90:
		return errors.New("spare_percent is 0 to 90")
	case p.IdleTimeout < time.Second || p.IdleTimeout > 24*time.Hour:
		return errors.New("idle_timeout is 1s to 24h")
	case len(p.Region) > 128:
		return errors.New("region is at most 128 bytes")
	}
	switch p.Driver {
	case none:
		// It would close idle workers that nothing then removes.
		if p.Kubernetes.Name != "" || p.Webhook.URL != "" || len(p.Local.Set) > 0 {
			return errors.New("driver is none, but there are settings for another; set it to local, kubernetes or webhook")
		}
		return nil
	case local:
		if p.Max > maxLocalWorkers {
			return fmt.Errorf("max is at most %d with the local driver", maxLocalWorkers)
		}
		return p.Local.Check()
	case kubernetes:
		return p.Kubernetes.Check()
	case webhook:
		return p.Webhook.Check()
	}
	return errors.New("driver is none, local, kubernetes or webhook")
}

func (p Pool) rules() policy.Rules {
	return policy.Rules{
		Min: p.Min, Max: p.Max, Spare: p.Spare, SparePercent: p.SparePercent, IdleTimeout: p.IdleTimeout, Size: p.WorkerSize,
		Ordered: p.Ordered || p.Driver == kubernetes && p.Kubernetes.Kind == driver.StatefulSet,
	}
}

// resolve returns the pools with Modes filled in.
func (s Settings) resolve(modes kinds.Modes) (map[string]Pool, error) {
	unnamed := slices.Concat(modes.Names(false), modes.Names(true))
	for _, name := range s.names() {
		for _, mode := range s.Pools[name].Modes {
			if _, err := modes.Find(mode); err != nil {
				return nil, fmt.Errorf("scaling.pools.%s.modes: %w", name, err)
			}
			unnamed = slices.DeleteFunc(unnamed, func(other string) bool { return other == mode })
		}
	}
	pools := map[string]Pool{}
	for _, name := range s.names() {
		pool := s.Pools[name]
		if pool.Modes = slices.Compact(slices.Sorted(slices.Values(pool.Modes))); len(pool.Modes) == 0 {
			pool.Modes = unnamed
		}
		if len(pool.Modes) == 0 {
			return nil, fmt.Errorf("scaling.pools.%s: other pools name every mode and app; give this one its modes too", name)
		}
		pools[name] = pool
	}
	return pools, nil
}
