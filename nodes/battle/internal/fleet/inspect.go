package fleet

import nodev1 "github.com/muster/muster/proto/node/v1"

// Instances describes every slot, and the GPUs if the worker starts instances on them.
func (f *Fleet) Instances() *nodev1.WorkerInstances {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := &nodev1.WorkerInstances{Node: f.opts.NodeID}
	for _, name := range f.Apps() {
		a := f.apps[name]
		for i, s := range a.slots {
			in := &nodev1.Instance{App: name, Slot: uint32(i), State: a.pool.State(i).String(), Gpu: a.pool.GPU(i), Seats: uint32(a.settings.Viewers)}
			if s.room != nil {
				in.BattleId, in.Viewers = s.room.Battle, uint32(len(s.room.holders))
			}
			list.Instances = append(list.Instances, in)
		}
		if list.Gpus != nil || a.settings.DialIn() {
			continue
		}
		for _, g := range a.pool.GPUs() { // the apps share them
			list.Gpus = append(list.Gpus, &nodev1.Gpu{
				Name: g.Name, Encoders: uint32(g.Encoders), EncoderLimit: uint32(g.EncoderLimit),
				MemoryMb: uint32(g.MemoryMB), MemoryLimitMb: uint32(g.MemoryLimitMB),
			})
		}
	}
	for _, m := range f.opts.Servers {
		list.Instances = append(list.Instances, f.modes[m.Name()].describe()...)
	}
	return list
}
