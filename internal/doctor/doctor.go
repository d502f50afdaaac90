// Package doctor examines a running cluster in the order of a player's journey, and says
// what to change where it finds a fault.
//
// It needs no particular node, and dials only the addresses that the settings and the nodes
// give it. Probes of one kind run side by side, each within Options.Timeout. Only the journey
// changes anything: it plays one battle with accounts of its own, or takes one seat.
package doctor

import (
	"context"
	"crypto/x509"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/pass"
)

// atOnce is how many probes of one kind are under way.
const atOnce = 256

// Store is one that the settings name. Its error says what to change.
type Store struct {
	Name string
	Ping func(context.Context) error
}

// Options say where the cluster is and what is expected of it.
type Options struct {
	Stores []Store
	// List returns the nodes from the store named Registry. With Brief, their entries hold
	// little more than OpsAddr, and each node is asked for the rest.
	Registry string
	List     func(context.Context) ([]cluster.Entry, error)
	Brief    bool
	// Token is the admin token, or empty if it is not known.
	Token string
	// Keys, if there are any, are tried on each node's port for other nodes.
	Keys *pass.Keys
	// Configured is what the settings make of the cluster. The nodes may show more.
	Configured Purpose

	// Login is the address that players are given, if that is no Login's own.
	Login string
	// Mode is the mode or the stream app of the journey. It is chosen if it is empty.
	Mode      string
	NoJourney bool
	Timeout   time.Duration
	// Roots vouch for certificates; nil is the system's.
	Roots *x509.CertPool
	// Progress, which may be nil, gets each check's findings as it ends.
	Progress func([]Finding)
}

// Purpose is what a cluster is for, and so which roles it needs.
type Purpose struct {
	// Game needs every role.
	Game bool
	// Streams need a BattleMgr and a worker. Managed, which is for Open Match or external
	// stream servers, needs only the first.
	Streams, Managed bool
}

// patient is a listed node.
type patient struct {
	cluster.Entry
	// told is nil if the node did not answer, and silence is then why.
	told    *node.Diagnosis
	silence error
	// Its clock is ahead of this machine's by offset, give or take doubt.
	offset, doubt time.Duration
	// peerFault is what went wrong on its port for other nodes.
	peerFault error
	// open lists the addresses, as the Go SDK takes them, at which its door has answered.
	open []string
}

func (p *patient) serving(role cluster.Role) bool {
	return p.Role == role && p.State == cluster.Serving
}

// exam is one run.
type exam struct {
	Options
	resolve func(ctx context.Context, network, host string) ([]netip.Addr, error)
	nodes   []*patient
	purpose Purpose
	report  Report
	// widest is the scope of the most public address that clients begin at.
	widest scope

	mu     sync.Mutex                     // guards the rest
	found  []Finding                      // by the check under way
	chains map[string][]*x509.Certificate // by the HOST:PORT that showed them
}

// Run returns when every check has ended, or ctx has.
func Run(ctx context.Context, o Options) Report {
	e := &exam{Options: o, resolve: net.DefaultResolver.LookupNetIP, chains: map[string][]*x509.Certificate{}}
	listed := false
	e.check(ctx, "stores", func(ctx context.Context) (summary string) {
		summary, listed = e.stores(ctx)
		return summary
	})
	e.purpose = e.findPurpose()
	for _, c := range []struct {
		name string
		run  func(context.Context) (summary string)
	}{
		{"roles", e.roles}, {"nodes", e.health}, {"workers", e.workers}, {"clocks", e.clocks}, {"versions", e.versions},
		{"addresses", e.addresses}, {"reach", e.reach}, {"certificates", e.certificates}, {"turn", e.turn}, {"journey", e.journey},
	} {
		if !listed {
			c.run = func(context.Context) string { return e.skip("the nodes cannot be listed") }
		} else if len(e.nodes) == 0 && c.name != "roles" {
			c.run = func(context.Context) string { return e.skip("no node is registered") }
		}
		e.check(ctx, c.name, c.run)
	}
	e.report.OK = ctx.Err() == nil && len(e.report.Failed()) == 0
	return e.report
}

// check reports run's summary if it has found nothing to say.
func (e *exam) check(ctx context.Context, name string, run func(context.Context) string) {
	summary := run(ctx)
	found := merged(e.found)
	if e.found = nil; ctx.Err() != nil {
		return
	}
	if summary != "" && !slices.ContainsFunc(found, func(f Finding) bool { return f.Status == Fail || f.Status == Skip }) {
		found = slices.Insert(found, 0, Finding{Status: OK, Detail: summary})
	}
	for i := range found {
		found[i].Check = name
	}
	if e.report.Findings = append(e.report.Findings, found...); e.Progress != nil {
		e.Progress(found)
	}
}

// add takes a finding from any goroutine. subject may be empty.
func (e *exam) add(status Status, subject, detail, fix string) {
	f := Finding{Status: status, Detail: detail, Fix: fix}
	if subject != "" {
		f.Subjects = []string{subject}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.found = append(e.found, f)
}

func (e *exam) skip(why string) (summary string) {
	e.add(Skip, "", why, "")
	return ""
}

// each runs probe for all items side by side, each with the timeout.
func each[T any](ctx context.Context, timeout time.Duration, items []T, probe func(context.Context, T)) {
	var probes errgroup.Group
	probes.SetLimit(atOnce)
	for _, item := range items {
		probes.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			probe(ctx, item)
			return nil
		})
	}
	_ = probes.Wait() // none fails
}

func (e *exam) where(holds func(*patient) bool) []*patient {
	return slices.DeleteFunc(slices.Clone(e.nodes), func(p *patient) bool { return !holds(p) })
}

func (e *exam) serving(role cluster.Role) []*patient {
	return e.where(func(p *patient) bool { return p.serving(role) })
}

// answering returns the nodes that have told about themselves.
func (e *exam) answering() []*patient { return e.where(func(p *patient) bool { return p.told != nil }) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
