// Package signal is the signalling server of Pixel Streaming, in the dialect of
// Unreal Engine 5.5 and later.
//
// A Relay is the protocol for one instance and its viewers, and does no I/O.
// Relays share nothing, which is what keeps instances and their viewers apart.
// A Socket carries one peer's messages in order. Sending never blocks: a peer
// that reads too slowly, sends too much or falls silent is closed with a reason.
package signal

import (
	"cmp"
	"strconv"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Older engines turn player ids into integers and give low ones special meanings.
const firstPlayerID = 101

var (
	identify = object{"type": "identify"}.encode()
	config   = object{"type": "config", "peerConnectionOptions": object{}, "protocolVersion": "1.3.0"}.encode()
)

// Peer is the far end of a socket. Its method must not block or call the Relay.
type Peer interface {
	Send(message []byte)
}

// Relay joins one instance to its viewers. Viewers may come before the
// instance does. It is not safe for concurrent use.
type Relay struct {
	streamer Peer
	// streamerID is empty until the instance has identified itself.
	streamerID string
	viewers    map[string]*Viewer
	joined     int
}

// Viewer is one socket's place in a Relay.
type Viewer struct {
	id         string
	peer       Peer
	wantsList  bool
	subscribed bool
}

// Outcome is what a message from the instance means for the Relay's owner.
type Outcome struct {
	// Ready is set the first time that the instance identifies itself.
	Ready bool
	// Dismissed is a viewer whom the instance wants gone, for Reason.
	Dismissed *Viewer
	Reason    *musterv1.Error
}

// NewRelay returns a Relay with no instance and no viewers.
func NewRelay() *Relay { return &Relay{viewers: map[string]*Viewer{}} }

// Attach greets the instance. Until it is ready, a later call replaces the peer.
func (r *Relay) Attach(streamer Peer) {
	r.streamer = streamer
	streamer.Send(identify)
	streamer.Send(config)
}

// Ready tells whether the instance has identified itself.
func (r *Relay) Ready() bool { return r.streamerID != "" }

// FromStreamer handles a message from the attached instance.
func (r *Relay) FromStreamer(m Message) Outcome {
	switch m.kind {
	case "ping":
		r.streamer.Send(m.pong())
	case "endpointId":
		first := !r.Ready()
		r.streamerID = cmp.Or(r.streamerID, m.text("id"), "DefaultStreamer")
		r.streamer.Send(object{"type": "endpointIdConfirm", "committedId": r.streamerID}.encode())
		for _, v := range r.viewers {
			r.list(v)
		}
		return Outcome{Ready: first}
	case "offer", "answer", "iceCandidate":
		if v := r.viewers[m.player()]; v != nil && v.subscribed {
			v.peer.Send(m.withPlayer(""))
		}
	case "disconnectPlayer":
		if v := r.viewers[m.player()]; v != nil {
			why := cmp.Or(m.text("reason"), "the application ended this session")
			return Outcome{Dismissed: v, Reason: musterv1.Errorf(musterv1.Code_CODE_FINISHED, "%s", why)}
		}
	}
	return Outcome{}
}

// Join greets a viewer whose pass has been checked.
func (r *Relay) Join(peer Peer) *Viewer {
	v := &Viewer{id: strconv.Itoa(firstPlayerID + r.joined), peer: peer}
	r.joined++
	r.viewers[v.id] = v
	peer.Send(config)
	return v
}

// Leave removes a viewer. Whatever it sends afterwards is ignored.
func (r *Relay) Leave(v *Viewer) {
	r.unsubscribe(v)
	delete(r.viewers, v.id)
}

// FromViewer handles a message from a viewer.
func (r *Relay) FromViewer(v *Viewer, m Message) {
	if r.viewers[v.id] != v {
		return
	}
	switch m.kind {
	case "ping":
		v.peer.Send(m.pong())
	case "listStreamers":
		v.wantsList = true
		r.list(v)
	case "subscribe":
		if !r.Ready() || m.text("streamerId") != r.streamerID {
			v.peer.Send(object{"type": "subscribeFailed", "message": "This seat has no such streamer."}.encode())
			return
		}
		r.unsubscribe(v)
		r.subscribe(v)
	case "unsubscribe":
		r.unsubscribe(v)
	case "offer", "answer", "iceCandidate", "layerPreference":
		if r.Ready() {
			r.subscribe(v)
			r.streamer.Send(m.withPlayer(v.id))
		}
	}
}

// list holds the answer back until there is a streamer to name, because Epic's
// library gives up on an empty list after about 9 s and an engine starts slowly.
func (r *Relay) list(v *Viewer) {
	if v.wantsList && r.Ready() {
		v.wantsList = false
		v.peer.Send(object{"type": "streamerList", "ids": []string{r.streamerID}}.encode())
	}
}

func (r *Relay) subscribe(v *Viewer) {
	if !v.subscribed {
		v.subscribed = true
		r.streamer.Send(object{"type": "playerConnected", "playerId": v.id, "dataChannel": true, "sfu": false}.encode())
	}
}

func (r *Relay) unsubscribe(v *Viewer) {
	if v.subscribed {
		v.subscribed = false
		r.streamer.Send(object{"type": "playerDisconnected", "playerId": v.id}.encode())
	}
}
