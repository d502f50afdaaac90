package signal

import (
	"slices"
	"testing"

	"github.com/muster/muster/internal/seat"
)

const greeting = `{"peerConnectionOptions":{},"protocolVersion":"1.3.0","type":"config"}`

// inbox is a Peer that keeps what it is sent.
type inbox struct {
	t        *testing.T
	messages []string
}

func (i *inbox) Send(message []byte) { i.messages = append(i.messages, string(message)) }

func (i *inbox) got(want ...string) {
	i.t.Helper()
	if !slices.Equal(i.messages, want) {
		i.t.Fatalf("got %s, want %s", i.messages, want)
	}
	i.messages = nil
}

func parse(t *testing.T, text string) Message {
	t.Helper()
	m := Parse([]byte(text))
	if m.Type() == "" {
		t.Fatalf("%s does not parse", text)
	}
	return m
}

func newRelay() *Relay { return NewRelay(seat.Dialect55, func(id string) string { return id }) }

func join(r *Relay, p Peer) *Viewer {
	v := &Viewer{Peer: p, Config: Config(r.Dialect(), seat.PeerOptions{}), Input: true}
	r.Join(v)
	return v
}

func readyRelay(t *testing.T) (*Relay, *inbox) {
	r, engine := newRelay(), &inbox{t: t}
	r.Attach(engine, []byte(greeting))
	engine.got(`{"type":"identify"}`, greeting)
	if !r.FromStreamer(parse(t, `{"type":"endpointId","id":"car"}`)).Identified {
		t.Fatal("not ready after endpointId")
	}
	engine.got(`{"committedId":"car","type":"endpointIdConfirm"}`)
	r.Open()
	return r, engine
}

func subscriber(t *testing.T, r *Relay, engine *inbox, id string) (*Viewer, *inbox) {
	t.Helper()
	browser := &inbox{t: t}
	v := join(r, browser)
	r.FromViewer(v, parse(t, `{"type":"listStreamers"}`))
	browser.got(greeting, `{"ids":["car"],"type":"streamerList"}`)
	r.FromViewer(v, parse(t, `{"type":"subscribe","streamerId":"car"}`))
	engine.got(`{"dataChannel":true,"playerId":"` + id + `","sfu":false,"type":"playerConnected"}`)
	return v, browser
}

func TestAViewerAndAnInstanceShakeHandsAndPart(t *testing.T) {
	r, engine := readyRelay(t)
	v, browser := subscriber(t, r, engine, "101")
	r.FromStreamer(parse(t, `{"type":"offer","playerId":"101","sdp":"<o>","future":[1]}`))
	browser.got(`{"future":[1],"sdp":"<o>","type":"offer"}`)
	r.FromViewer(v, parse(t, `{"type":"answer","playerId":"","sdp":"a"}`))
	engine.got(`{"playerId":"101","sdp":"a","type":"answer"}`)
	r.Leave(v)
	r.FromViewer(v, parse(t, `{"type":"answer"}`))
	engine.got(`{"playerId":"101","type":"playerDisconnected"}`)
}

func TestEachViewerGetsOnlyItsOwnMessages(t *testing.T) {
	r, engine := readyRelay(t)
	_, first := subscriber(t, r, engine, "101")
	_, second := subscriber(t, r, engine, "102")
	r.FromStreamer(parse(t, `{"type":"iceCandidate","playerId":102}`))
	r.FromStreamer(parse(t, `{"type":"iceCandidate","playerId":"103"}`))
	r.FromStreamer(parse(t, `{"type":"iceCandidate"}`))
	first.got()
	second.got(`{"type":"iceCandidate"}`)
}

func TestAViewerSpeaksOnlyForItself(t *testing.T) {
	r, engine := readyRelay(t)
	v, _ := subscriber(t, r, engine, "101")
	r.FromViewer(v, parse(t, `{"type":"playerDisconnected","playerId":"102"}`))
	r.FromViewer(v, parse(t, `{"type":"config"}`))
	r.FromViewer(v, parse(t, `{"type":"answer","Type":"config","playerId":"102","playerid":"102"}`))
	engine.got(`{"playerId":"101","type":"answer"}`)
}

func TestAnEarlyViewerGetsItsListWhenTheInstanceIsReady(t *testing.T) {
	r, browser := newRelay(), &inbox{t: t}
	v := join(r, browser)
	r.FromViewer(v, parse(t, `{"type":"listStreamers"}`))
	r.FromViewer(v, parse(t, `{"type":"offer"}`))
	r.Attach(&inbox{t: t}, nil)
	browser.got(greeting)
	r.FromStreamer(parse(t, `{"type":"endpointId","id":""}`))
	browser.got()
	r.Open()
	browser.got(`{"ids":["DefaultStreamer"],"type":"streamerList"}`)
}

func TestSubscribingToAnotherStreamerFails(t *testing.T) {
	r, engine := readyRelay(t)
	browser := &inbox{t: t}
	r.FromViewer(join(r, browser), parse(t, `{"type":"subscribe","streamerId":"boat"}`))
	browser.got(greeting, `{"message":"This seat has no such streamer.","type":"subscribeFailed"}`)
	engine.got()
}

func TestAViewerThatOffersFirstIsSubscribed(t *testing.T) {
	r, engine := readyRelay(t)
	r.FromViewer(join(r, &inbox{t: t}), parse(t, `{"type":"offer"}`))
	engine.got(`{"dataChannel":true,"playerId":"101","sfu":false,"type":"playerConnected"}`, `{"playerId":"101","type":"offer"}`)
}

func TestAPingsTimeIsEchoedExactly(t *testing.T) {
	r, engine := readyRelay(t)
	v, browser := subscriber(t, r, engine, "101")
	r.FromStreamer(parse(t, `{"type":"ping","time":1790000000}`))
	r.FromViewer(v, parse(t, `{"type":"ping","time":9007199254740993}`))
	engine.got(`{"time":1790000000,"type":"pong"}`)
	browser.got(`{"time":9007199254740993,"type":"pong"}`)
}

func TestWhatIsNotAnObjectWithATypeHasNoType(t *testing.T) {
	for _, text := range []string{``, `null`, `[]`, `{}`, `{"type":7}`, `{"type":"offer"`, "{\"type\":\"offer\",\"sdp\":\"\xff\"}"} {
		if Parse([]byte(text)).Type() != "" {
			t.Errorf("%q was accepted", text)
		}
	}
}
