package seat

// Entrance is the part of the `stream` key that BattleMgr reads.
type Entrance struct{}

// Defaults sets what holds when nothing is configured.
func (*Entrance) Defaults() {}

// Validate names the first setting that cannot work.
func (Entrance) Validate() error { return nil }

// AppEntrance is the part of an app's settings that BattleMgr reads.
type AppEntrance struct{}

// Defaults sets what holds when nothing is configured.
func (*AppEntrance) Defaults() {}

// Validate names the first setting that cannot work.
func (AppEntrance) Validate() error { return nil }

// External tells whether the app's servers report to BattleMgr. Workers then leave it alone.
func (AppEntrance) External() bool { return false }
