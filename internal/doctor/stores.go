package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// lateAnswer is how long past its deadline a store's client may take to say what went wrong.
const lateAnswer = 500 * time.Millisecond

var errNoToken = errors.New("the admin token is not known")

// stores asks the stores from here, and then has each node ask its own.
func (e *exam) stores(ctx context.Context) (summary string, listed bool) {
	found := make(chan []cluster.Entry, 1)
	all := append([]Store{{e.Registry, func(ctx context.Context) error {
		entries, err := e.List(ctx)
		if err == nil {
			found <- entries
		}
		return err
	}}}, e.Stores...)
	each(ctx, e.Timeout, all, func(ctx context.Context, s Store) {
		if err := e.ping(ctx, s); err != nil {
			detail, fix, _ := strings.Cut(err.Error(), "; ")
			if fix == "" {
				fix = "check that it runs, and that the settings give its address as this machine sees it"
			}
			e.add(Fail, s.Name, detail, fix)
		}
	})
	if len(found) == 0 {
		return "", false
	}
	for _, entry := range <-found {
		e.nodes = append(e.nodes, &patient{Entry: entry})
	}
	e.askNodes(ctx)

	if len(e.found) == 0 { // or else every node would repeat it
		for _, p := range e.answering() {
			for store, failure := range p.told.Stores {
				if failure != "" {
					e.add(Fail, p.ID, fmt.Sprintf("gets no answer from %s: %s", store, failure),
						"check the network between that node and the store, and that its settings are the same as these")
				}
			}
		}
	}
	var names []string
	for _, s := range all {
		names = append(names, s.Name)
	}
	return fmt.Sprintf("reached %s; %s reached theirs", some(names), count(len(e.answering()), "node")), true
}

// ping does not wait for a client that overruns its deadline.
func (e *exam) ping(ctx context.Context, s Store) error {
	answer := make(chan error, 1)
	go func() { answer <- s.Ping(ctx) }()
	select {
	case err := <-answer:
		return err
	case <-time.After(e.Timeout + lateAnswer):
		return fmt.Errorf("no answer within %v", e.Timeout)
	}
}

func (e *exam) askNodes(ctx context.Context) {
	var probes []func(context.Context)
	for _, p := range e.where(func(p *patient) bool { return p.Role != "" }) {
		probes = append(probes, func(ctx context.Context) { p.silence = e.ask(ctx, p) })
		if addr := p.Addr; e.Keys != nil {
			probes = append(probes, func(ctx context.Context) { p.peerFault = dialAsNode(ctx, e.Keys, addr) })
		}
	}
	each(ctx, e.Timeout, probes, func(ctx context.Context, probe func(context.Context)) { probe(ctx) })
}

func (e *exam) ask(ctx context.Context, p *patient) error {
	if e.Token == "" {
		return errNoToken
	}
	told, sent := new(node.Diagnosis), time.Now()
	// Its own stores get half of the time, so that it can still say which one hangs.
	if err := node.Ask(ctx, http.MethodGet, p.OpsAddr, "/diagnosis?wait="+(e.Timeout/2).String(), e.Token, told); err != nil {
		return err
	}
	if told.Entry.ID != p.ID {
		return fmt.Errorf("%s answers there", told.Entry.ID)
	}
	// The request came some time between the sending and the last moment that leaves the node its own time.
	p.doubt = max(0, time.Since(sent)-told.Sent.Sub(told.Received)) / 2
	p.told, p.offset = told, told.Received.Sub(sent.Add(p.doubt))
	if e.Brief {
		p.Entry = told.Entry
	}
	return nil
}

func dialAsNode(ctx context.Context, keys *pass.Keys, addr string) error {
	_, config := keys.TLS()
	config.NextProtos = []string{"h2"}
	conn, err := (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", addr)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

// health tells of the nodes that are not ready, or out of reach on their private ports.
func (e *exam) health(context.Context) string {
	const private = "if the node runs, set node.private_host and node.private_bind to an address that other nodes reach, and run this from their network; " +
		"a dead one stays listed for zookeeper.session_timeout"
	for _, p := range e.nodes {
		switch code := musterv1.CodeOf(p.silence); {
		case p.Role == "":
		case errors.Is(p.peerFault, pass.ErrStranger):
			e.add(Fail, p.ID, "has another cluster.secret than this command", "give every node, and this command, the same MUSTER_CLUSTER_SECRET")
		case errors.Is(p.silence, errNoToken):
			e.add(Fail, p.ID, "cannot be asked, since cluster.secret is not set here", "pass the nodes' secret in MUSTER_CLUSTER_SECRET")
		case code == musterv1.Code_CODE_FORBIDDEN:
			e.add(Fail, p.ID, "refuses this command's admin token", "give every node, and this command, the same cluster.secret and admin.token")
		case code == musterv1.Code_CODE_VERSION_MISMATCH:
			e.add(Fail, p.ID, "has a version that cannot be examined", "upgrade it to this command's version")
		case p.silence != nil:
			e.add(Fail, p.ID, fmt.Sprintf("ops address %s: %s", p.OpsAddr, e.cause(p.silence)), private)
		case p.peerFault != nil:
			e.add(Fail, p.ID, fmt.Sprintf("address for other nodes %s: %s", p.Addr, e.cause(p.peerFault)), "open node.port between the nodes, and check node.private_host and node.private_port")
		case p.State == cluster.Draining && p.Standby: // scaling has closed it, and may open it again
		case p.State == cluster.Draining:
			e.add(Warn, p.ID, "is draining, and takes no new work", "stop its process once it is empty")
		case p.told.NotReady != "":
			e.add(Fail, p.ID, "is not ready: "+p.told.NotReady, "mend the stores first; if they are well, read the node's log")
		}
	}
	return count(len(e.where(func(p *patient) bool { return p.told != nil && p.told.NotReady == "" })), "node") + " ready"
}

// cause is the part of a network error that its address does not already say.
func (e *exam) cause(err error) string {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || errors.Is(err, context.DeadlineExceeded) {
		return fmt.Sprintf("no answer within %v", e.Timeout)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Err != nil && (op.Op == "dial" || op.Error() == err.Error()) {
		return op.Err.Error()
	}
	return err.Error()
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
