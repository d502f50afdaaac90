package pass

import (
	"sync"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Lifetime is how long a pass from Door.Issue is valid.
const Lifetime = 30 * time.Second

// Door issues the passes of one boot of one node and admits each of them once.
// It remembers only genuine passes, and only until they expire.
type Door struct {
	keys *Keys
	id   string

	mu   sync.Mutex                   // guards used and forgotten
	used map[int64]map[nonce]struct{} // by the Unix second in which they expire
	// Passes that expire before this may have been dropped from used. They stay
	// refused even if a later call brings an earlier time.
	forgotten time.Time
}

// NewDoor returns the door of the node with this per-boot ID.
func NewDoor(k *Keys, nodeID string) *Door {
	return &Door{keys: k, id: nodeID, used: map[int64]map[nonce]struct{}{}}
}

// Issue returns a pass that opens this door once within Lifetime.
func (d *Door) Issue(player, subject string, now time.Time) string {
	d.mu.Lock()
	if now.Before(d.forgotten) { // the clock was set back
		now = d.forgotten
	}
	d.mu.Unlock()
	return d.keys.Sign(Claims{Door: d.id, Player: player, Subject: subject, Expires: now.Add(Lifetime)})
}

// Admit is Keys.Verify for this door, and CODE_PASS_USED from the second time on.
func (d *Door) Admit(pass string, now time.Time) (Claims, error) {
	c, n, err := d.keys.verify(pass, d.id, now)
	if err != nil {
		return Claims{}, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.forget(now)
	if c.Expires.Before(d.forgotten) {
		return Claims{}, errExpired()
	}
	second := c.Expires.Unix()
	if _, seen := d.used[second][n]; seen {
		return Claims{}, musterv1.Errorf(musterv1.Code_CODE_PASS_USED, "the pass has been used; get a new one from the previous hop")
	}
	if d.used[second] == nil {
		d.used[second] = map[nonce]struct{}{}
	}
	d.used[second][n] = struct{}{}
	return c, nil
}

func (d *Door) forget(now time.Time) {
	for second := range d.used {
		if end := time.Unix(second+1, 0); !now.Before(end) {
			delete(d.used, second)
			if end.After(d.forgotten) {
				d.forgotten = end
			}
		}
	}
}
