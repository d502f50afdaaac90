package standin

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/url"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/pion/webrtc/v4"
)

const (
	maxSignal     = 256 << 10 // bytes
	maxPlayers    = 64
	socketTimeout = 10 * time.Second // for dialling, and for one write
)

// message has the fields of every signalling message that the stand-in reads or writes.
type message struct {
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`
	// PlayerID is a string or a number, and goes back as it came.
	PlayerID  json.RawMessage          `json:"playerId,omitempty"`
	SDP       string                   `json:"sdp,omitempty"`
	Candidate *webrtc.ICECandidateInit `json:"candidate,omitempty"`
	Reason    string                   `json:"reason,omitempty"`
}

// streamer is the signalling side. One goroutine runs it.
type streamer struct {
	options
	api     *webrtc.API
	scene   *scene
	log     *slog.Logger
	players map[string]*player
}

// serve dials once and returns why that socket failed. Its players end with it.
func (s *streamer) serve(ctx context.Context) error {
	dialCtx, cancel := context.WithTimeout(ctx, socketTimeout)
	conn, _, err := websocket.Dial(dialCtx, s.url, nil) //nolint:bodyclose // Dial closes it.
	cancel()
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err // without the URL, which may hold a token
	} else if err != nil {
		return err
	}
	defer func() { _ = conn.CloseNow() }()
	conn.SetReadLimit(maxSignal)
	s.log.Info("connected to the signalling server")

	s.players = map[string]*player{}
	defer func() {
		for id := range s.players {
			s.drop(id)
		}
	}()
	for {
		_, data, err := conn.Read(ctx)
		if err != nil {
			return err
		}
		var m message
		if json.Unmarshal(data, &m) != nil {
			continue
		}
		if reply := s.handle(ctx, m); reply != nil {
			writeCtx, cancel := context.WithTimeout(ctx, socketTimeout)
			err := wsjson.Write(writeCtx, conn, reply)
			cancel()
			if err != nil {
				return err
			}
		}
	}
}

// handle returns the reply to m, if it has one.
func (s *streamer) handle(ctx context.Context, m message) *message {
	id := string(m.PlayerID)
	p := s.players[id]
	switch {
	case m.Type == "identify":
		return &message{Type: "endpointId", ID: s.id}
	case m.Type == "playerConnected":
		s.drop(id)
		if len(s.players) >= maxPlayers {
			return &message{Type: "disconnectPlayer", PlayerID: m.PlayerID, Reason: "the stand-in is full"}
		}
		p, err := newPlayer(ctx, s.api, s.scene)
		if err != nil {
			s.log.Warn("cannot offer a stream", "player", id, "error", err)
			return &message{Type: "disconnectPlayer", PlayerID: m.PlayerID, Reason: "the stand-in could not make an offer"}
		}
		s.players[id] = p
		return &message{Type: "offer", PlayerID: m.PlayerID, SDP: p.peer.LocalDescription().SDP}
	case m.Type == "playerDisconnected":
		s.drop(id)
	case m.Type == "answer" && p != nil:
		if err := p.peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: m.SDP}); err != nil {
			// The error may quote the answer, with its ICE password.
			return &message{Type: "disconnectPlayer", PlayerID: m.PlayerID, Reason: "the answer was not usable; the browser must accept H.264"}
		}
	case m.Type == "iceCandidate" && p != nil && m.Candidate != nil:
		// One that is early or unusable does no harm: the browser's checks show its address.
		_ = p.peer.AddICECandidate(*m.Candidate)
	}
	return nil
}

func (s *streamer) drop(id string) {
	if p := s.players[id]; p != nil {
		delete(s.players, id)
		p.close()
	}
}
