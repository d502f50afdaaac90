// Package signal is the signalling server of Pixel Streaming, in the dialects of
// Unreal Engine 4.27 and later.
//
// A Relay is the protocol for one instance and its viewers, and does no I/O.
// Relays share nothing, which is what keeps instances and their viewers apart.
// A Socket carries one peer's messages in order. Sending never blocks: a peer
// that reads too slowly, sends too much or falls silent is closed with a reason.
package signal

import (
	"cmp"
	"math"
	"strconv"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// Older engines turn player ids into 32-bit integers and give low ones special meanings.
	firstPlayerID = 101
	maxStreamerID = 256 // bytes
	// DefaultStreamer is the id of an instance that gives none.
	DefaultStreamer = "DefaultStreamer"
)

var identify = object{"type": "identify"}.encode()

// Peer is the far end of a socket. Its method must not block or call the Relay.
type Peer interface {
	Send(message []byte)
}

// Relay joins one instance to its viewers. Viewers may come before the instance is
// ready, and hear of it once it is. It is not safe for concurrent use.
type Relay struct {
	dialect  seat.Dialect
	commit   func(wanted string) string
	streamer Peer
	// id is empty until the instance has identified itself.
	id      string
	ready   bool
	viewers map[string]*Viewer
	joined  int
}

// Viewer is one socket's place in a Relay.
type Viewer struct {
	Peer Peer
	// Config is its greeting, or nil if it has had one.
	Config []byte
	// Input is whether it may have a data channel, and Offers whether it makes the offer.
	Input, Offers bool

	id         string
	wantsList  bool
	subscribed bool
}

// Outcome is what a message from the instance means for the Relay's owner.
type Outcome struct {
	// Identified is set the first time that the instance identifies itself.
	Identified bool
	// Dismissed is a viewer whom the instance wants gone, for Reason.
	Dismissed *Viewer
	Reason    *musterv1.Error
}

// NewRelay returns a Relay with no instance and no viewers. commit turns the id that
// the instance wants into the one that it gets.
func NewRelay(d seat.Dialect, commit func(wanted string) string) *Relay {
	return &Relay{dialect: d, commit: commit, viewers: map[string]*Viewer{}}
}

// Dialect is the one that the Relay was made with.
func (r *Relay) Dialect() seat.Dialect { return r.dialect }

// ID is the instance's, or "" until it has identified itself.
func (r *Relay) ID() string { return r.id }

// Attach greets the instance. Until it has identified itself, which before 5.2 it
// does by coming, a later call replaces the peer.
func (r *Relay) Attach(streamer Peer, config []byte) Outcome {
	r.streamer = streamer
	switch r.dialect {
	case seat.Dialect55:
		streamer.Send(identify)
		streamer.Send(config)
	case seat.Dialect52:
		streamer.Send(config)
		streamer.Send(identify)
	default:
		streamer.Send(config)
		r.id = r.commit(DefaultStreamer)
	}
	return Outcome{Identified: r.id != ""}
}

// Open lets the viewers reach an instance that has identified itself.
func (r *Relay) Open() {
	r.ready = true
	for _, v := range r.viewers {
		r.serve(v)
	}
	r.count()
}

// FromStreamer handles a message from the attached instance.
func (r *Relay) FromStreamer(m Message) Outcome {
	switch m.kind {
	case "ping":
		r.streamer.Send(m.Pong())
	case "endpointId":
		first, wanted := r.id == "", m.Text("id")
		if wanted == "" || len(wanted) > maxStreamerID {
			wanted = DefaultStreamer
		}
		if first {
			r.id = r.commit(wanted)
		}
		if r.dialect >= seat.Dialect55 {
			r.streamer.Send(object{"type": "endpointIdConfirm", "committedId": r.id}.encode())
		}
		return Outcome{Identified: first}
	case "offer", "answer", "iceCandidate":
		if v := r.viewers[m.player()]; v != nil && v.subscribed {
			v.Peer.Send(m.withPlayer("").encode())
		}
	case "disconnectPlayer":
		if v := r.viewers[m.player()]; v != nil {
			why := cmp.Or(m.Text("reason"), "the application ended this session")
			return Outcome{Dismissed: v, Reason: musterv1.Errorf(musterv1.Code_CODE_FINISHED, "%s", why)}
		}
	}
	return Outcome{}
}

// Join adds a viewer who has a seat.
func (r *Relay) Join(v *Viewer) {
	v.id = strconv.Itoa(firstPlayerID + r.joined)
	r.joined = (r.joined + 1) % (math.MaxInt32 - firstPlayerID)
	r.viewers[v.id] = v
	r.serve(v)
	r.count()
}

// Leave removes a viewer. Whatever it sends afterwards is ignored.
func (r *Relay) Leave(v *Viewer) {
	r.unsubscribe(v)
	delete(r.viewers, v.id)
	r.count()
}

// FromViewer handles a message from a viewer.
func (r *Relay) FromViewer(v *Viewer, m Message) {
	if r.viewers[v.id] != v {
		return
	}
	switch lists := r.dialect >= seat.Dialect52; {
	case m.kind == "ping":
		v.Peer.Send(m.Pong())
	case m.kind == "listStreamers" && lists:
		v.wantsList = true
		r.serve(v)
	case m.kind == "subscribe" && lists:
		if r.ready && m.Text("streamerId") == r.id {
			r.unsubscribe(v)
			r.subscribe(v)
		} else if r.dialect >= seat.Dialect55 {
			v.Peer.Send(SubscribeFailed("This seat has no such streamer."))
		}
	case m.kind == "unsubscribe" && lists:
		r.unsubscribe(v)
	case r.ready && Relayed(r.dialect, m):
		r.subscribe(v)
		out := m.withPlayer(v.id)
		if _, described := out["sdp"]; described && !v.Input {
			out["sdp"] = mediaOnly(m.Text("sdp"))
		}
		r.streamer.Send(out.encode())
	}
}

// Relayed tells whether a viewer's message is meant for the instance.
func Relayed(d seat.Dialect, m Message) bool {
	return m.kind == "offer" || m.kind == "answer" || m.kind == "iceCandidate" || m.kind == "layerPreference" && d >= seat.Dialect55
}

// serve sends a viewer what it is due. Engines start slowly, so some of that waits for
// the instance: Epic's library gives up on an empty list after about 9 s, and older
// pages make their one offer as soon as they are greeted.
func (r *Relay) serve(v *Viewer) {
	if v.Config != nil && (r.ready || r.dialect >= seat.Dialect52) {
		v.Peer.Send(v.Config)
		v.Config = nil
	}
	if r.ready && r.dialect < seat.Dialect52 {
		r.subscribe(v)
	}
	if r.ready && v.wantsList {
		v.wantsList = false
		v.Peer.Send(StreamerList(r.id))
	}
}

func (r *Relay) count() {
	if r.ready && r.dialect < seat.Dialect55 {
		count := object{"type": "playerCount", "count": len(r.viewers)}.encode()
		for _, v := range r.viewers {
			v.Peer.Send(count)
		}
	}
}

func (r *Relay) subscribe(v *Viewer) {
	if !v.subscribed && r.dialect > seat.Dialect427 { // which closes on a type that it does not know
		r.streamer.Send(playerConnected(r.dialect, v))
	}
	v.subscribed = true
}

func (r *Relay) unsubscribe(v *Viewer) {
	if v.subscribed {
		v.subscribed = false
		r.streamer.Send(object{"type": "playerDisconnected", "playerId": v.id}.encode())
	}
}
