package fleet

import (
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/muster/muster/internal/seat"
)

func TestSocketsWithoutAPassEndAtTheirLimit(t *testing.T) {
	r := newRig(t, "dial-in", func(a *seat.App) { a.Dialect = seat.Dialect55 })
	r.do(func(time.Time) {
		for _, a := range r.apps {
			a.unseated = maxUnseated - 1
		}
	})
	r.dial(r.playerURL).expect("config")
	r.dial(r.playerURL).expectStatus(websocket.StatusTryAgainLater, "full: ")
}
