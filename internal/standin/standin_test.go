package standin

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/pion/rtcp"
	"github.com/pion/webrtc/v4"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func await[T any](t *testing.T, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(30 * time.Second):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

// runStandIn returns the sockets that a stand-in opens.
func runStandIn(t *testing.T) <-chan *websocket.Conn {
	sockets := make(chan *websocket.Conn, 4)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, nil); err == nil {
			sockets <- conn
		}
	}))
	ended := make(chan error)
	go func() {
		ended <- Run(t.Context(), []string{
			"/Game/Map", "-ResX=1920", "-pixelstreamingurl=ws://" + server.Listener.Addr().String(), "-PixelStreamingID=car",
			"-PixelStreamingSignalingReconnectInterval=0.01", "-LoopbackOnly",
		}, slog.New(slog.DiscardHandler))
	}()
	t.Cleanup(func() {
		must(t, await(t, ended))
		server.Close()
	})
	return sockets
}

// exchange sends text and returns the stand-in's next message.
func exchange(t *testing.T, conn *websocket.Conn, text string) (m message) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	must(t, conn.Write(ctx, websocket.MessageText, []byte(text)))
	must(t, wsjson.Read(ctx, conn, &m))
	return m
}

func TestItIdentifiesItselfAndRedials(t *testing.T) {
	sockets := runStandIn(t)
	for range 2 {
		conn := await(t, sockets)
		must(t, conn.Write(t.Context(), websocket.MessageText, []byte("not JSON")))
		if m := exchange(t, conn, `{"type":"identify"}`); m.Type != "endpointId" || m.ID != "car" {
			t.Fatalf("got %+v", m)
		}
		must(t, conn.CloseNow())
	}
}

func TestABadFlagIsNamed(t *testing.T) {
	for want, args := range map[string][]string{
		"-PixelStreamingURL=ws://HOST:PORT": {"-PixelStreamingURL=127.0.0.1:8888"},
		"give the signalling server":        nil,
		"number of seconds":                 {"-PixelStreamingSignalingReconnectInterval=soon"},
	} {
		if err := Run(t.Context(), args, slog.Default()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", args, err, want)
		}
	}
}

func TestAPlayerWithAnUnusableAnswerIsDismissed(t *testing.T) {
	conn := await(t, runStandIn(t))
	defer func() { _ = conn.CloseNow() }()
	exchange(t, conn, `{"type":"playerConnected","playerId":101}`)
	if m := exchange(t, conn, `{"type":"answer","playerId":101,"sdp":"?"}`); m.Type != "disconnectPlayer" || string(m.PlayerID) != "101" {
		t.Fatalf("got %+v", m)
	}
}

// The player here sends no candidate, like a browser that hides its addresses.
func TestAPlayerGetsVideoAKeyFrameOnRequestAndResponses(t *testing.T) {
	conn := await(t, runStandIn(t))
	defer func() { _ = conn.CloseNow() }()
	offer := exchange(t, conn, `{"type":"playerConnected","playerId":"101"}`)

	settings := mediaSettings(true)
	peer, err := webrtc.NewAPI(webrtc.WithSettingEngine(settings)).NewPeerConnection(webrtc.Configuration{})
	must(t, err)
	defer peer.Close()
	keyFrames, responses := make(chan webrtc.SSRC, 16), make(chan string, 1)
	peer.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) {
		for {
			packet, _, err := track.ReadRTP()
			if err != nil {
				return
			}
			// The first fragment of an IDR slice.
			if p := packet.Payload; len(p) > 1 && p[0]&0x1f == 28 && p[1] == 0x85 {
				keyFrames <- track.SSRC()
			}
		}
	})
	click := unhex(t, "48 00 00 80 00 40")
	peer.OnDataChannel(func(channel *webrtc.DataChannel) {
		channel.OnOpen(func() { _ = channel.Send(click) })
		channel.OnMessage(func(m webrtc.DataChannelMessage) { responses <- responseText(m.Data) })
	})
	must(t, peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: offer.SDP}))
	answer, err := peer.CreateAnswer(nil)
	must(t, err)
	must(t, wsjson.Write(t.Context(), conn, message{Type: "answer", PlayerID: offer.PlayerID, SDP: answer.SDP}))
	must(t, peer.SetLocalDescription(answer))

	if got := await(t, responses); !strings.Contains(got, `"MouseDown","x":0.5`) {
		t.Errorf("the response is %s", got)
	}
	// The first key frame may have come before this end listened, so two prove that one was asked for.
	loss := []rtcp.Packet{&rtcp.PictureLossIndication{MediaSSRC: uint32(peer.GetReceivers()[0].Track().SSRC())}}
	for range 2 {
		must(t, peer.WriteRTCP(loss))
		await(t, keyFrames)
	}
}
