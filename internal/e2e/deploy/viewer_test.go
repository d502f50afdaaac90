//go:build deploy

package deploy

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/pion/ice/v4"
	"github.com/pion/webrtc/v4"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

func browser(t *testing.T, trust *tls.Config) *http.Client {
	return &http.Client{Jar: must(cookiejar.New(nil))(t), Transport: &http.Transport{TLSClientConfig: trust, DisableKeepAlives: true}}
}

// get follows redirects, and returns where they ended.
func get(t *testing.T, web *http.Client, address string) (at *url.URL, code int, body string) {
	t.Helper()
	response, err := web.Get(address)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	return response.Request.URL, response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}

var scriptTag = regexp.MustCompile(`<script[^>]* src="([^"]+)"`)

// loadScript fetches the first script of a page.
func loadScript(t *testing.T, web *http.Client, page *url.URL, html string) {
	t.Helper()
	found := scriptTag.FindStringSubmatch(html)
	if found == nil {
		t.Fatalf("%s has no script:\n%s", page, html)
	}
	if at, code, _ := get(t, web, must(page.Parse(found[1]))(t).String()); code != http.StatusOK {
		t.Fatalf("%s answers %d", at, code)
	}
}

// watch goes from the entrance to the first video packet, as a visitor's browser
// would, and returns the player page's URL and whether TURN carried the packet.
func watch(t *testing.T, web *http.Client, entrance string) (page *url.URL, relayed bool) {
	t.Helper()
	var html string
	testenv.Eventually(t, rig.Patience, func() error {
		if page, _, html = get(t, web, entrance); !strings.Contains(html, "<video") {
			return fmt.Errorf("%s gives no seat: %.300s", entrance, html)
		}
		return nil
	})
	loadScript(t, web, page, html)

	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	defer cancel()
	conn, _, err := websocket.Dial(ctx, page.Query().Get("ss"), &websocket.DialOptions{HTTPClient: web}) //nolint:bodyclose // Dial closes it.
	check(t, err)
	defer func() { _ = conn.CloseNow() }()
	say := func(m map[string]string) { check(t, wsjson.Write(ctx, conn, m)) }
	type message struct {
		Type, SDP             string
		IDs                   []string
		PeerConnectionOptions webrtc.Configuration
	}
	next := func(kind string) (m message) {
		for m.Type != kind {
			check(t, wsjson.Read(ctx, conn, &m))
		}
		return m
	}

	var settings webrtc.SettingEngine
	settings.SetICEMulticastDNSMode(ice.MulticastDNSModeDisabled)
	settings.SetNetworkTypes([]webrtc.NetworkType{webrtc.NetworkTypeUDP4})
	settings.SetIncludeLoopbackCandidate(true)
	settings.SetIPFilter(net.IP.IsLoopback)
	peer := must(webrtc.NewAPI(webrtc.WithSettingEngine(settings)).NewPeerConnection(next("config").PeerConnectionOptions))(t)
	defer func() { _ = peer.Close() }()
	video := make(chan struct{})
	peer.OnTrack(func(track *webrtc.TrackRemote, _ *webrtc.RTPReceiver) { // called at its first packet
		if track.Kind() == webrtc.RTPCodecTypeVideo {
			close(video)
		}
	})
	testenv.Eventually(t, rig.Patience, func() error {
		say(map[string]string{"type": "listStreamers"})
		ids := next("streamerList").IDs
		if len(ids) == 0 {
			return fmt.Errorf("no engine has dialled %s", page.Host)
		}
		say(map[string]string{"type": "subscribe", "streamerId": ids[0]})
		return nil
	})
	check(t, peer.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeOffer, SDP: next("offer").SDP}))
	gathered := webrtc.GatheringCompletePromise(peer)
	check(t, peer.SetLocalDescription(must(peer.CreateAnswer(nil))(t)))
	<-gathered
	say(map[string]string{"type": "answer", "sdp": peer.LocalDescription().SDP})
	select {
	case <-video:
	case <-ctx.Done():
		t.Fatalf("no video came; the connection is %s", peer.ConnectionState())
	}
	pair := must(peer.GetReceivers()[0].Transport().ICETransport().GetSelectedCandidatePair())(t)
	say(map[string]string{"type": "muster.hello"})
	say(map[string]string{"type": "muster.leave"})
	return page, pair.Local.Typ == webrtc.ICECandidateTypeRelay
}
