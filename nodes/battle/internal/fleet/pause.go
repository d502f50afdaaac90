package fleet

import "time"

// Pause gives out no more seats until Resume, unless one is held: it then reports false.
// Warm instances stay.
func (f *Fleet) Pause() (paused bool) {
	f.do(func(time.Time) {
		if f.busy() {
			return
		}
		for _, b := range f.banks {
			b.pool.Pause(true)
		}
		paused = true
	})
	return paused
}

// Resume undoes Pause. On standby, the reports ask for visitors only when other workers are full.
func (f *Fleet) Resume(standby bool) {
	f.do(func(time.Time) {
		f.standby = standby
		for _, b := range f.banks {
			b.pool.Pause(false)
		}
	})
}
