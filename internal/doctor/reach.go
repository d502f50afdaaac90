package doctor

import (
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/muster/muster/cluster"
)

// scope is from how far an address can be reached.
type scope int

const (
	unknown scope = iota
	loopback
	private
	public
)

func (s scope) String() string { return [...]string{"unknown", "loopback", "private", "public"}[s] }

// carrierNAT is private too, though netip does not count it.
var carrierNAT = netip.MustParsePrefix("100.64.0.0/10")

func scopeOf(addr netip.Addr) scope {
	switch addr = addr.Unmap(); {
	case addr.IsLoopback(), addr.IsUnspecified():
		return loopback
	case addr.IsPrivate(), addr.IsLinkLocalUnicast(), carrierNAT.Contains(addr):
		return private
	}
	return public
}

func (a address) host() string {
	to := a.to
	if !strings.Contains(to, "://") {
		to = "//" + to
	}
	u, err := url.Parse(to)
	if err != nil {
		return ""
	}
	return u.Hostname()
}

// place is a host's scope. It is sure unless it came from this machine's DNS, since
// players may be told something else.
type place struct {
	scope scope
	sure  bool
}

func (e *exam) locate(ctx context.Context, host string) (p place) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return place{scopeOf(addr), true}
	}
	name := strings.ToLower(strings.TrimSuffix(host, "."))
	if name == "localhost" || strings.HasSuffix(name, ".localhost") {
		return place{loopback, true}
	}
	if !strings.Contains(name, ".") || strings.HasSuffix(name, ".local") || strings.HasSuffix(name, ".internal") || strings.HasSuffix(name, ".svc") {
		return place{private, true}
	}
	addrs, _ := e.resolve(ctx, "ip", host) // the check of the addresses tells of a failure
	for _, addr := range addrs {
		p.scope = max(p.scope, scopeOf(addr))
	}
	return p
}

// reach finds addresses that fewer clients can reach than the one that sends them there.
// Dialling cannot, since this machine may be inside the network. It dials nothing.
func (e *exam) reach(ctx context.Context) string {
	all, places := e.public(), map[string]place{}
	var hosts []string
	for _, a := range all {
		hosts = append(hosts, a.host())
	}
	each(ctx, e.Timeout, sortedSet(hosts), func(ctx context.Context, host string) {
		p := e.locate(ctx, host)
		e.mu.Lock()
		defer e.mu.Unlock()
		places[host] = p
	})
	for _, a := range all {
		if a.first() {
			e.widest = max(e.widest, places[a.host()].scope)
		}
	}
	if e.widest == unknown {
		return e.skip("there is no Login or entrance whose address could be compared")
	}
	for _, a := range all {
		own := places[a.host()]
		if a.first() || a.carrier == overUDP || a.unused() || own.scope == unknown {
			continue
		}
		for _, from := range all {
			wider := places[from.host()].scope
			if !from.leadsTo(a) || wider <= own.scope {
				continue
			}
			status, is, kind := Fail, "is", "Login"
			if !own.sure {
				status, is = Warn, "resolves here to"
			}
			if from.carrier == forStreams {
				kind = "entrance"
			}
			key := "node.public_host"
			if a.carrier == forStreams {
				key += ", or stream.worker_url,"
			}
			e.add(status, a.node.ID, fmt.Sprintf("%s %s a %s address behind a %s %s, whose clients cannot reach it", a.host(), is, own.scope, wider, kind),
				"set "+key+" to the address at which those clients reach that node")
		}
	}
	return fmt.Sprintf("clients begin at a %s address, and are sent to none with less reach", e.widest)
}

// leadsTo reports whether a client that begins at a may be sent to next. It keeps its carrier.
func (a address) leadsTo(next address) bool {
	return a.first() && (a.carrier == next.carrier || a.node.Role == cluster.Login && next.carrier == forStreams)
}
