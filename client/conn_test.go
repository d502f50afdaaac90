package client

import (
	"context"
	"errors"
	"net"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/muster/muster/internal/gate/socket"
	"github.com/muster/muster/internal/link"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// scripted is a server that sends only what the test gives it.
type scripted struct {
	socket socket.Socket
	heard  chan *musterv1.Frame
}

func (s scripted) send(f *musterv1.Frame) {
	stream, _ := link.Append(nil, link.Proto, f, link.MaxServerFrame)
	_ = s.socket.Write(stream)
}

func openScripted(t *testing.T, welcome bool) (*conn, scripted, error) {
	near, far := net.Pipe()
	t.Cleanup(func() { _ = far.Close() })
	s := scripted{socket.Stream(far), make(chan *musterv1.Frame, 100)}
	go func() {
		for {
			data, err := s.socket.Read(link.MaxClientFrame)
			if err != nil {
				return
			}
			if f, _ := link.Proto.Decode(data); f.GetHello() == nil {
				s.heard <- f
			} else if welcome {
				s.send(&musterv1.Frame{Body: &musterv1.Frame_Welcome{Welcome: &musterv1.Welcome{HeartbeatMs: 1000}}})
			}
		}
	}()
	c, err := open(t.Context(), door{}, socket.Stream(near), "", nil)
	return c, s, err
}

func wantEnd(t *testing.T, c *conn, code musterv1.Code) {
	t.Helper()
	<-c.done
	if musterv1.CodeOf(c.reason()) != code {
		t.Errorf("the link closed with %v, want %v", c.reason(), code)
	}
}

func TestHeartbeatsKeepALinkOpenUntilTheServerFallsSilent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server, _ := openScripted(t, true)
		for range 10 {
			if f := <-server.heard; f.GetPing() == nil {
				t.Fatalf("got %v, want a Ping", f)
			}
			server.send(&musterv1.Frame{Body: &musterv1.Frame_Pong{Pong: &musterv1.Pong{}}})
		}
		server.send(&musterv1.Frame{Body: &musterv1.Frame_Ping{Ping: &musterv1.Ping{Token: 7}}})
		if f := <-server.heard; f.GetPong().GetToken() != 7 {
			t.Fatalf("got %v, want the Pong", f)
		}
		start := time.Now()
		wantEnd(t, c, musterv1.Code_CODE_TIMED_OUT)
		if took := time.Since(start); took != (link.PatientBeats+1)*time.Second {
			t.Errorf("it gave up after %v", took)
		}
	})
}

func TestAServerThatSendsNoWelcomeTimesOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if _, _, err := openScripted(t, false); musterv1.CodeOf(err) != musterv1.Code_CODE_TIMED_OUT {
			t.Errorf("got %v", err)
		}
	})
}

func TestAServerFrameOutOfSequenceClosesTheLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server, _ := openScripted(t, true)
		server.send(&musterv1.Frame{Seq: 2, Body: &musterv1.Frame_Delta{Delta: &musterv1.Delta{}}})
		wantEnd(t, c, musterv1.Code_CODE_BAD_FRAME)
		if f := <-server.heard; f.GetClose().GetCode() != musterv1.Code_CODE_BAD_FRAME {
			t.Errorf("the server was told %v", f)
		}
	})
}

func TestACallWithoutAnAnswerHasAnUnknownOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, server, _ := openScripted(t, true)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second/2)
		defer cancel()
		err := c.call(ctx, aim{}, &musterv1.GetProfile{}, nil, nil)
		if musterv1.CodeOf(err) != musterv1.Code_CODE_OUTCOME_UNKNOWN || !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
		server.socket.Close()
		wantEnd(t, c, musterv1.Code_CODE_CONNECTION_LOST)
	})
}

// resumable opens a link whose first socket breaks at once. Later ones come from redial.
func resumable(t *testing.T, redial func() (socket.Socket, error)) *conn {
	welcome := &musterv1.Welcome{Resume: "secret", GraceMs: 30_000}
	first := answering(&musterv1.Frame{Body: &musterv1.Frame_Welcome{Welcome: welcome}})
	c, err := open(t.Context(), door{socket: func(context.Context) (socket.Socket, error) { return redial() }}, first, "", nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// answering returns a socket whose server answers the Hello with f and hangs up.
func answering(f *musterv1.Frame) socket.Socket {
	near, far := net.Pipe()
	go func() {
		server := scripted{socket: socket.Stream(far)}
		_, _ = server.socket.Read(link.MaxHello)
		server.send(f)
		server.socket.Close()
	}()
	return socket.Stream(near)
}

func TestAttemptsToResumeBackOffWithJitterUntilTheGraceEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var waits []time.Duration
		start, last := time.Now(), time.Now()
		c := resumable(t, func() (socket.Socket, error) {
			waits, last = append(waits, time.Since(last)), time.Now()
			return nil, errors.New("no network")
		})
		wantEnd(t, c, musterv1.Code_CODE_CONNECTION_LOST)
		if took := time.Since(start); took != 30*time.Second {
			t.Errorf("it gave up after %v", took)
		}
		late := waits[len(waits)/2:]
		if waits[0] > firstBackOff || slices.Max(waits) > maxBackOff || slices.Min(late) == slices.Max(late) || len(waits) > 100 {
			t.Errorf("the waits were %v", waits)
		}
	})
}

func TestAFullDoorIsTriedAgainAndARefusalEndsTheLinkByName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		codes := []musterv1.Code{musterv1.Code_CODE_FULL, musterv1.Code_CODE_RESUME_FAILED}
		c := resumable(t, func() (socket.Socket, error) {
			refusal := &musterv1.Error{Code: codes[0]}
			codes = codes[1:]
			return answering(link.CloseFrame(refusal)), nil
		})
		wantEnd(t, c, musterv1.Code_CODE_RESUME_FAILED)
	})
}
