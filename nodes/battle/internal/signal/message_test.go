package signal

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/muster/muster/internal/seat"
)

func TestAViewerWithoutInputIsLeftWithAudioAndVideo(t *testing.T) {
	got := mediaOnly("v=0\na=group:BUNDLE 0 1 2\nm=video 9 RTP 96\na=mid:0\nm=application 0 DTLS/SCTP 5000\na=bundle-only\na=mid:1\nm=audio 9 RTP 0\na=mid:2\n")
	want := "v=0\na=group:BUNDLE 0 2\nm=video 9 RTP 96\na=mid:0\nm=application 0 UDP/DTLS/SCTP webrtc-datachannel\na=inactive\na=mid:1\nm=audio 9 RTP 0\na=mid:2\n"
	if got != strings.ReplaceAll(want, "\n", "\r\n") {
		t.Fatalf("got %q", got)
	}
}

func FuzzNoMessageBreaksARelayOrSpeaksForAnotherViewer(f *testing.F) {
	for _, seed := range []string{
		`null`, `{"type":"ping","time":1e999}`, `{"type":"endpointId","id":7}`, `{"type":"subscribe","streamerId":"DefaultStreamer"}`,
		`{"type":"answer","playerId":101,"PLAYERID":"101","SDP":"m=application 9","sdp":"m=application 9\r\n"}`,
		`{"type":"offer","type":"config"}`, `{"type":"disconnectPlayer","playerId":"102","reason":"\ud800"}`,
	} {
		f.Add([]byte(seed), uint8(len(seed)))
	}
	f.Fuzz(func(t *testing.T, data []byte, dialect uint8) {
		r := NewRelay(seat.Dialect427+seat.Dialect(dialect%4), func(id string) string { return id })
		engine, other, sender := &inbox{t: t}, &inbox{t: t}, &inbox{t: t}
		r.Attach(engine, nil)
		r.FromStreamer(Parse([]byte(`{"type":"endpointId"}`)))
		r.Open()
		join(r, other)
		v := &Viewer{Peer: sender}
		r.Join(v)
		engine.messages, other.messages = nil, nil

		m := Parse(data)
		_ = Screen(r.Dialect(), m)
		r.FromViewer(v, m)
		other.got()
		for _, text := range engine.messages {
			var got struct{ PlayerID, SDP string } // matched in any letter case, as an engine does
			if err := json.Unmarshal([]byte(text), &got); err != nil || got.PlayerID != "102" || strings.Contains("\n"+got.SDP, "\nm=application 9") {
				t.Fatalf("the engine got %s (%v)", text, err)
			}
		}
		r.FromStreamer(m)
		for _, text := range append(append(engine.messages, other.messages...), sender.messages...) {
			if !json.Valid([]byte(text)) {
				t.Fatalf("a peer got %s", text)
			}
		}
	})
}
