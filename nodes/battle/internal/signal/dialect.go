package signal

import (
	"slices"

	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// known52 is what the 5.2 dialect does not close a socket for. Unlike Epic's server
// of that age, it lets the ping and layerPreference of a later library pass.
var known52 = []string{
	"offer", "answer", "iceCandidate", "ping", "pong", "stats", "layerPreference", "endpointId", "disconnectPlayer",
	"listStreamers", "subscribe", "unsubscribe", "dataChannelRequest", "peerDataChannelsReady",
}

// Screen returns why the sender of m is to be closed with Violation, or nil.
func Screen(d seat.Dialect, m Message) *musterv1.Error {
	switch {
	case m.kind == "" && d < seat.Dialect55:
		return musterv1.Errorf(musterv1.Code_CODE_BAD_FRAME, "a message must be a JSON object with a type")
	case d == seat.Dialect52 && !slices.Contains(known52, m.kind):
		return musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "this dialect has no message %.40q", m.kind)
	}
	return nil
}

// Config returns the message that gives a peer its ICE servers.
func Config(d seat.Dialect, options seat.PeerOptions) []byte {
	config := object{"type": "config", "peerConnectionOptions": options}
	if d >= seat.Dialect55 {
		config["protocolVersion"] = "1.3.0"
	}
	return config.encode()
}

// StreamerList returns the answer to listStreamers.
func StreamerList(ids ...string) []byte {
	return object{"type": "streamerList", "ids": append([]string{}, ids...)}.encode()
}

// SubscribeFailed returns the message by which the 5.5 dialect refuses a subscribe.
func SubscribeFailed(why string) []byte {
	return object{"type": "subscribeFailed", "message": why}.encode()
}

func playerConnected(d seat.Dialect, v *Viewer) []byte {
	m := object{"type": "playerConnected", "playerId": v.id, "dataChannel": v.Input, "sfu": false}
	if d == seat.Dialect52 {
		m["sendOffer"] = !v.Offers
	}
	return m.encode()
}
