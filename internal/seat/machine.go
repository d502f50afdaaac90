package seat

import (
	"errors"
	"math"
	"slices"
)

// Budget is what the supervised instances of all apps on one worker may use together.
type Budget struct {
	// GPUs are what `{gpu}` stands for on each of a worker's GPUs, such as `[0, 1]`. With none, GPUs set no limit.
	GPUs []string `yaml:"gpus"`
	// GPUEncoders is the most instances on each of `gpus`, 1 to 1024.
	GPUEncoders int `yaml:"gpu_encoders"`
	// GPUMemoryMB is how many MB each of `gpus` has for instances; 0 for no limit.
	GPUMemoryMB int `yaml:"gpu_memory_mb"`
	// BandwidthMbps is a worker's outbound Mbit/s, for the instances that it starts; 0 for no limit.
	BandwidthMbps int `yaml:"bandwidth_mbps"`
	// MediaPortMin is the first UDP port of the range for instances' media.
	MediaPortMin int `yaml:"media_port_min"`
	// MediaPortMax is the last UDP port of the range for instances' media.
	MediaPortMax int `yaml:"media_port_max"`
	// MediaPortsEach is how many media ports each instance gets to itself, from `{min_port}` to `{max_port}`.
	MediaPortsEach int `yaml:"media_ports_each"`
}

// Defaults sets what holds when nothing is configured.
func (b *Budget) Defaults() {
	b.GPUEncoders = 8
	b.MediaPortMin, b.MediaPortMax, b.MediaPortsEach = 49152, maxPort, 16
}

// Validate names the first setting that cannot work.
func (b Budget) Validate() error {
	switch {
	case b.GPUEncoders < 1 || b.GPUEncoders > maxSlots:
		return errors.New("gpu_encoders must be 1 to 1024")
	case b.GPUMemoryMB < 0 || b.BandwidthMbps < 0:
		return errors.New("gpu_memory_mb and bandwidth_mbps must be above zero, or 0 for no limit")
	case b.GPUMemoryMB > 0 && len(b.GPUs) == 0:
		return errors.New("gpu_memory_mb needs gpus, such as [0, 1]")
	case len(slices.Compact(slices.Sorted(slices.Values(b.GPUs)))) != len(b.GPUs):
		return errors.New("gpus names one GPU twice")
	case b.MediaPortMin < 1 || b.MediaPortMax > maxPort || b.MediaPortsEach < 1 || b.MediaPortMax-b.MediaPortMin+1 < b.MediaPortsEach:
		return errors.New("media_port_min to media_port_max must be a range of ports that holds media_ports_each of them")
	}
	return nil
}

// Fits says why not even one instance of the app could start, or returns nil.
func (b Budget) Fits(a App) error {
	switch {
	case a.DialIn():
	case b.GPUMemoryMB > 0 && a.GPUMemoryMB > b.GPUMemoryMB:
		return errors.New("its gpu_memory_mb is more than a GPU has")
	case b.BandwidthMbps > 0 && a.bandwidth() > b.BandwidthMbps:
		return errors.New("its viewers times its bitrate_mbps is more than bandwidth_mbps")
	}
	return nil
}

func (a App) bandwidth() int { return a.Viewers * a.BitrateMbps }

// Machine shares a Budget out among Pools. It is not safe for concurrent use.
type Machine struct {
	budget    Budget
	gpus      []gpu
	bandwidth int
	// blocks are the first ports of the free blocks, the longest free first.
	blocks []int
}

type gpu struct {
	name             string
	encoders, memory int // in use
}

// Share is what one instance has of its Machine.
type Share struct {
	GPU              string
	MinPort, MaxPort int

	gpu               *gpu
	memory, bandwidth int
}

// NewMachine returns the Machine of a valid Budget, with nothing in use.
func NewMachine(b Budget) *Machine {
	m := &Machine{}
	if len(b.GPUs) == 0 {
		b.GPUs, b.GPUEncoders = []string{"0"}, math.MaxInt32
	}
	for _, name := range b.GPUs {
		m.gpus = append(m.gpus, gpu{name: name})
	}
	for port := b.MediaPortMin; port+b.MediaPortsEach-1 <= b.MediaPortMax; port += b.MediaPortsEach {
		m.blocks = append(m.blocks, port)
	}
	m.budget = b
	return m
}

// room returns how many more instances of the app fit.
func (m *Machine) room(a App) (n int) {
	for i := range m.gpus {
		n += m.roomOn(&m.gpus[i], a)
	}
	if m.budget.BandwidthMbps > 0 {
		n = min(n, (m.budget.BandwidthMbps-m.bandwidth)/a.bandwidth())
	}
	return min(n, len(m.blocks))
}

func (m *Machine) roomOn(g *gpu, a App) int {
	n := m.budget.GPUEncoders - g.encoders
	if m.budget.GPUMemoryMB > 0 && a.GPUMemoryMB > 0 {
		n = min(n, (m.budget.GPUMemoryMB-g.memory)/a.GPUMemoryMB)
	}
	return n
}

// take puts an instance, for which there must be room, on the GPU that has the fewest.
func (m *Machine) take(a App) *Share {
	var best *gpu
	for i := range m.gpus {
		if g := &m.gpus[i]; m.roomOn(g, a) > 0 && (best == nil || g.encoders < best.encoders) {
			best = g
		}
	}
	s := &Share{
		GPU: best.name, MinPort: m.blocks[0], MaxPort: m.blocks[0] + m.budget.MediaPortsEach - 1,
		gpu: best, memory: a.GPUMemoryMB, bandwidth: a.bandwidth(),
	}
	m.blocks = m.blocks[1:]
	best.encoders++
	best.memory += s.memory
	m.bandwidth += s.bandwidth
	return s
}

func (m *Machine) give(s *Share) {
	m.blocks = append(m.blocks, s.MinPort)
	s.gpu.encoders--
	s.gpu.memory -= s.memory
	m.bandwidth -= s.bandwidth
}
