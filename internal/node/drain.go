package node

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// drainWait is how long one request waits for the node to be empty.
	drainWait = time.Second
	// askedPatience replaces a drain_timeout of zero, which is for stopping at once.
	askedPatience = 10 * time.Minute
)

// serveDrain answers kinds.DrainNode, and returns the handler of POST /drain. Both empty
// the node as Stop does and leave it listed as draining.
func (n *Node) serveDrain() http.Handler {
	timeout := cmp.Or(n.Settings.DrainTimeout, askedPatience)
	var dismiss sync.Once
	emptying := &errand{work: func() error {
		patience, cancel := context.WithTimeout(n.ctx, timeout)
		defer cancel()
		moving, cancel := context.WithTimeout(n.ctx, timeout+2*stopTimeout)
		defer cancel()
		dismiss.Do(func() {
			n.Log.Info("draining, as an operator has asked")
			n.role.Drain(patience)
		})
		return n.Actors.Drain(moving)
	}}
	drain := func(context.Context, *nodev1.DrainNode) (*nodev1.NodeDrain, error) {
		n.Refuse()
		switch empty, err := emptying.await(drainWait); {
		case err != nil:
			return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the node was not emptied: %v; ask again", err)
		case empty:
			return &nodev1.NodeDrain{Empty: true}, nil
		}
		return &nodev1.NodeDrain{Ability: uint32(n.Member.Self().Ability)}, nil
	}
	kinds.DrainNode.Serve(n.Actors, drain)
	return n.drainHandler(drain)
}

// drainHandler answers 200 once the node is empty, and 202 until then.
func (n *Node) drainHandler(drain func(context.Context, *nodev1.DrainNode) (*nodev1.NodeDrain, error)) http.Handler {
	return n.guarded(func(w http.ResponseWriter, r *http.Request) {
		if id := r.URL.Query().Get("node"); id != n.Entry.ID {
			WriteError(w, http.StatusNotFound, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "this is node %s, and not %.64q", n.Entry.ID, id))
			return
		}
		if progress, err := drain(r.Context(), nil); err != nil {
			WriteError(w, http.StatusInternalServerError, err)
		} else if !progress.GetEmpty() {
			w.WriteHeader(http.StatusAccepted)
			_, _ = fmt.Fprintln(w, progress.GetAbility())
		}
	})
}
