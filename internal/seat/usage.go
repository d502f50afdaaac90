package seat

import "math"

// GPUUse is how much of one GPU has been given out. A limit of 0 is none.
type GPUUse struct {
	Name                    string
	Encoders, EncoderLimit  int
	MemoryMB, MemoryLimitMB int
}

// GPUs describes those of the Machine that the pool shares.
func (p *Pool) GPUs() []GPUUse {
	var all []GPUUse
	for _, g := range p.machine.gpus {
		use := GPUUse{Name: g.name, Encoders: g.encoders, MemoryMB: g.memory, MemoryLimitMB: p.machine.budget.GPUMemoryMB}
		if limit := p.machine.budget.GPUEncoders; limit != math.MaxInt32 {
			use.EncoderLimit = limit
		}
		all = append(all, use)
	}
	return all
}

// GPU returns the one that a slot's instance has, or "".
func (p *Pool) GPU(slot int) string {
	if share := p.slots[slot].share; share != nil {
		return share.GPU
	}
	return ""
}
