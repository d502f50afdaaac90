package arena

import (
	"context"
	"math/rand/v2"

	"github.com/muster/muster/client"
	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
)

// play is the bot. It wakes on deltas, of which the scoreboard's clock makes at
// least one a second.
func play(ctx context.Context, b *client.Battle) error {
	var (
		m    *mind
		next = uint32(1) // calls are refused before the first tick
	)
	for {
		update, err := b.Next(ctx)
		if err != nil {
			return err
		}
		if update.Tick < next {
			continue
		}
		next = update.Tick + thinkTicks

		id, s := look(b)
		if s.me == nil {
			continue
		}
		if m == nil {
			m = newMind(b.Content(), rand.Uint64())
		}
		for _, call := range m.decide(s) {
			// If the link has closed, Next says why, after a result that came first.
			_ = b.Send(id, call)
		}
	}
}

// look returns the id of the bot's fighter, and what the bot sees.
func look(b *client.Battle) (id uint32, s sight) {
	for _, f := range client.Entities[*pb.Fighter](b) {
		if f.Owner == b.PlayerID() {
			id, s.me = f.ID, f.State
		} else {
			s.others = append(s.others, f.State)
		}
	}
	for _, p := range client.Entities[*pb.Pickup](b) {
		s.pickups = append(s.pickups, p.State)
	}
	return id, s
}
