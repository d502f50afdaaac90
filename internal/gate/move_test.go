package gate

import (
	"context"
	"net/http"
	"testing"

	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// idle is a session that handles nothing, and passes on the id of each request.
type idle chan uint32

func (s idle) Receive(_ context.Context, r *musterv1.Request) { s <- r.GetId() }
func (idle) Closed(*musterv1.Error)                           {}

func TestAMovedLinkBringsTheRequestsThatWereNotHandledAndNoneThatCameAfterTheFreeze(t *testing.T) {
	old, heir := newFixture(t), newFixture(t)
	old.gate.movable = true
	old.serveWithGrace()
	heir.serveWithGrace()
	p, s := old.join()
	p.wantEcho()
	s.link.Handled()
	p.wantEcho() // which the owner has not seen to

	saved := s.link.Freeze()
	p.request(99, note("late"))
	came := make(idle, 4)
	l, err := heir.gate.Adopt(saved, func(*Link) Session { return came })
	if err != nil {
		t.Fatal(err)
	}
	s.link.Redirect(&musterv1.Hop{NodeId: "heir"})
	if id := await(t, came); id != saved.GetRequests()[0].GetId() || len(saved.GetRequests()) != 1 || saved.GetReceived() != 2 || l.ID() == s.link.ID() {
		t.Errorf("request %d came, of %v", id, saved)
	}
	if first, later := p.readAny(), p.again().readAny(); first.GetMoved().GetNodeId() != "heir" || later.GetMoved() == nil {
		t.Errorf("got %v, and on a new socket %v", first, later)
	}
}

func TestALinkThatDroppedARequestWhileFrozenHasItsClientResume(t *testing.T) {
	f := newFixture(t)
	f.serveWithGrace()
	p, s := f.join()
	s.link.Freeze()
	p.request(1, note("dropped"))
	p.send(link.PingFrame(7))
	if got := p.readAny(); got.GetPong().GetToken() != 7 || got.GetAck() != 0 || p.readAny().GetPing() == nil {
		t.Fatalf("got %v", got)
	}
	p.again().wantClose(musterv1.Code_CODE_FULL)
	s.link.Thaw()
	p.wantHangUp()
	if got := p.again().readAny(); got.GetWelcome() == nil || got.GetAck() != 0 {
		t.Errorf("got %v", got)
	}
}

func TestAnyoneCanTimeTheWayToTheHTTPPort(t *testing.T) {
	f := newFixture(t)
	f.serve()
	transport := &http.Transport{DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport}).Get("http://" + f.gate.http.Addr().String() + link.PingPath)
	if err != nil {
		t.Fatal(err)
	}
	if _ = response.Body.Close(); response.StatusCode != http.StatusNoContent || response.Header.Get("Access-Control-Allow-Origin") != "*" {
		t.Errorf("got %v", response)
	}
}
