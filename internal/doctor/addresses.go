package doctor

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
)

// The ways in which clients reach a node.
const (
	overTCP = "TCP"
	overUDP = "UDP"
	overWeb = "WebSocket"
	// forStreams is an entrance or a player page.
	forStreams = "HTTP"
)

// givenLogin stands for the Login behind Options.Login.
const givenLogin = "--login"

// address is one that clients are given.
type address struct {
	node    *patient
	carrier string
	// to is a URL, or HOST:PORT after an optional tls://.
	to string
	// keys are the settings that make it.
	keys string
}

func (a address) String() string {
	if a.carrier == overTCP && a.node.ID != givenLogin {
		return "PublicAddr " + a.node.PublicAddr + " over TCP"
	}
	return a.carrier + " address " + a.to
}

// first reports whether it is one that clients begin at.
func (a address) first() bool {
	return a.node.Role == cluster.Login || a.node.Role == cluster.BattleMgr
}

// unused is true of the game's doors on a worker that only streams.
func (a address) unused() bool {
	return a.node.Role == cluster.Battle && len(a.node.Modes) == 0 && len(a.node.Apps) > 0 && a.carrier != forStreams
}

func (a address) secure() bool {
	scheme, _, _ := strings.Cut(a.to, "://")
	return slices.Contains([]string{"tls", "wss", "https"}, scheme)
}

// public lists every address of the nodes that are not draining.
func (e *exam) public() (all []address) {
	if given := (&patient{Entry: cluster.Entry{ID: givenLogin, Role: cluster.Login}}); strings.HasPrefix(e.Login, "ws") && strings.Contains(e.Login, "://") {
		all = append(all, address{given, overWeb, e.Login, "the address given to --login"})
	} else if e.Login != "" {
		all = append(all, address{given, overTCP, e.Login, "the address given to --login"})
	}
	for _, p := range e.where(func(p *patient) bool { return p.State == cluster.Serving }) {
		add := func(carrier, to, keys string) {
			if a := (address{p, carrier, to, keys}); to != "" && !slices.Contains(all, a) {
				all = append(all, a)
			}
		}
		switch {
		case p.PublicAddr == "":
		case p.Role != cluster.BattleMgr:
			add(overTCP, node.ClientAddr(p.PublicAddr, p.TLS), fmt.Sprintf("node.public_host and %s.port", p.Role))
			add(overWeb, p.WebSocketURL, fmt.Sprintf("node.public_host and %s.http_port, or node.websocket_url", p.Role))
		case p.told != nil:
			add(forStreams, p.told.Entrance, "node.public_host and stream.entrance_port, or stream.entrance_url")
		}
		if host, _, _ := net.SplitHostPort(p.PublicAddr); p.UDPPort != 0 {
			add(overUDP, net.JoinHostPort(host, strconv.Itoa(p.UDPPort)), "node.public_host and battle.udp_port")
		}
		if p.told != nil {
			for _, app := range p.told.Apps {
				add(forStreams, app.Page, "node.public_host and battle.http_port or the app's player_port, or stream.worker_url")
			}
		}
	}
	return all
}

// addresses dials each public address as a client would, and makes sure of who answers.
func (e *exam) addresses(ctx context.Context) string {
	all, answered := e.public(), map[string]int{}
	if len(all) == 0 {
		return e.skip("no node has an address for clients")
	}
	each(ctx, e.Timeout, all, func(ctx context.Context, a address) {
		var err error
		switch a.carrier {
		case overUDP:
			if a.node.told == nil {
				e.add(Warn, a.node.ID, "its UDP port was not tried, since the node cannot be asked to expect that", "mend what the check of the nodes has found")
				return
			}
			err = probeUDP(ctx, a.to, a.node.told.UDPProbe)
		case forStreams:
			err = e.probePage(ctx, a.to)
		default:
			err = e.probeDoor(ctx, a)
		}
		if err == nil {
			e.mu.Lock()
			defer e.mu.Unlock()
			if answered[a.carrier]++; a.carrier == overTCP || a.carrier == overWeb {
				a.node.open = append(a.node.open, a.to)
			}
			return
		}
		status, fix := Fail, fmt.Sprintf("correct %s, so that clients reach this very node; node.bind must listen there, and the firewall let that port through", a.keys)
		if a.unused() {
			status, fix = Warn, "nothing, while this worker only streams"
		}
		e.add(status, a.node.ID, fmt.Sprintf("%s is unreachable: %s", a, e.cause(err)), fix)
	})
	var counts []string
	for _, carrier := range []string{overTCP, overUDP, overWeb, forStreams} {
		if answered[carrier] > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", answered[carrier], carrier))
		}
	}
	if len(counts) == 0 {
		return ""
	}
	return "answered from here: " + strings.Join(counts, ", ")
}
