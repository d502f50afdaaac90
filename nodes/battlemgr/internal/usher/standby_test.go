package usher

import (
	"testing"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestAWorkerOnStandbyGetsOnlyTheOverflow(t *testing.T) {
	h := newHall(t)
	h.Worker(&nodev1.WorkerSeats{NodeId: "spare", Free: 2, Ready: 2, Slots: 2, Standby: true}, "main", h.now)
	h.worker("open", 2, 1)
	h.gets(queued("a"), "open")
	h.gets(queued("b"), "open")
	h.gets(queued("c"), "spare")
}
