package standin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/pion/webrtc/v4"

	"github.com/muster/muster/internal/seat"
)

const (
	maxSignal     = 256 << 10 // bytes
	maxPlayers    = 64
	socketTimeout = 10 * time.Second // for dialling, and for one write
)

// known427 is all that a 4.27 engine takes without closing its socket.
var known427 = []string{"identify", "config", "offer", "answer", "iceCandidate", "playerCount", "playerDisconnected", "pong"}

// message has the fields of every signalling message that the stand-in reads or writes.
type message struct {
	Type string `json:"type"`
	ID   string `json:"id,omitempty"`
	// PlayerID is a string or a number, and goes back as it came.
	PlayerID  json.RawMessage          `json:"playerId,omitempty"`
	SDP       string                   `json:"sdp,omitempty"`
	Candidate *webrtc.ICECandidateInit `json:"candidate,omitempty"`
	Reason    string                   `json:"reason,omitempty"`
	// Both are true when they are missing.
	DataChannel *bool `json:"dataChannel,omitempty"`
	SendOffer   *bool `json:"sendOffer,omitempty"`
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
		if s.dialect == seat.Dialect427 && !slices.Contains(known427, m.Type) {
			return errors.Join(fmt.Errorf("a 4.27 engine does not know the message %.40q", m.Type), conn.Close(4001, "unknown message"))
		}
		if s.dialect < seat.Dialect52 && m.PlayerID != nil {
			// These engines keep player ids as integers.
			n, _ := strconv.ParseInt(strings.Trim(string(m.PlayerID), `"`), 10, 32)
			m.PlayerID = strconv.AppendInt(nil, n, 10)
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
	case m.Type == "playerConnected" && (m.SendOffer == nil || *m.SendOffer), m.Type == "offer":
		s.drop(id)
		if len(s.players) >= maxPlayers {
			return &message{Type: "disconnectPlayer", PlayerID: m.PlayerID, Reason: "the stand-in is full"}
		}
		p, err := newPlayer(ctx, s.api, s.scene, m.SDP, m.DataChannel == nil || *m.DataChannel)
		if err != nil {
			s.log.Warn("cannot stream to a player", "player", id) // The error may quote an ICE password.
			return &message{Type: "disconnectPlayer", PlayerID: m.PlayerID, Reason: "the stand-in could not set up a stream"}
		}
		s.players[id] = p
		local := p.peer.LocalDescription()
		return &message{Type: local.Type.String(), PlayerID: m.PlayerID, SDP: local.SDP}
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
