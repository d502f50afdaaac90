package node

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// drainWait is how long one request waits for the node to be empty.
	drainWait = time.Second
	// askedPatience replaces a drain_timeout of zero, which is for stopping at once.
	askedPatience = 10 * time.Minute
)

// drainHandler serves POST /drain, which empties the node as Stop does and leaves it
// listed as draining. It answers 200 once the node is empty, and 202 until then.
func (n *Node) drainHandler() http.Handler {
	var failure error // set before empty is closed
	empty := make(chan struct{})
	begin := sync.OnceFunc(func() {
		n.Refuse()
		n.Log.Info("draining, as an operator has asked")
		go func() {
			defer close(empty)
			timeout := cmp.Or(n.Settings.DrainTimeout, askedPatience)
			patience, cancel := context.WithTimeout(n.ctx, timeout)
			defer cancel()
			moving, cancel := context.WithTimeout(n.ctx, timeout+2*stopTimeout)
			defer cancel()
			n.role.Drain(patience)
			failure = n.Actors.Drain(moving)
		}()
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); !ok || !n.IsAdminToken(token) {
			WriteError(w, http.StatusUnauthorized, musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "this needs the admin token; use the node's own cluster.secret and admin.token"))
			return
		}
		if id := r.URL.Query().Get("node"); id != n.Entry.ID {
			WriteError(w, http.StatusNotFound, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "this is node %s, and not %.64q", n.Entry.ID, id))
			return
		}
		begin()
		select {
		case <-time.After(drainWait):
			w.WriteHeader(http.StatusAccepted)
			_, _ = fmt.Fprintln(w, n.Member.Self().Ability)
		case <-empty:
			if failure != nil {
				WriteError(w, http.StatusInternalServerError, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the node was not emptied: %v", failure))
			}
		}
	})
}
