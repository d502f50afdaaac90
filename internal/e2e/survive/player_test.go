package survive

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/client"
	pb "github.com/muster/muster/examples/switch/proto/switch/v1"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/sim"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestMain(m *testing.M) {
	Main()
	os.Exit(m.Run())
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// wire is a client's network, which a test can take away from its battle.
type wire struct {
	mu      sync.Mutex // guards the rest
	lobby   string     // the one address that stays in reach; empty while all are
	sockets map[net.Conn]string
}

func (w *wire) dial(ctx context.Context, network, addr string) (net.Conn, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.lobby != "" && addr != w.lobby {
		return nil, errors.New("the network is down")
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	if err == nil {
		w.sockets[conn] = addr
	}
	return conn, err
}

// only cuts all but the way to this Lobby, or with "" mends the network.
func (w *wire) only(lobby string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lobby = lobby
	for conn, addr := range w.sockets {
		if lobby != "" && addr != lobby {
			_ = conn.Close()
		}
	}
}

// player is a client of the mode "count" that checks all that it gets.
type player struct {
	*client.Battle
	t       *testing.T
	session *client.Session
	wire    wire

	mu                 sync.Mutex // guards the rest
	tick, echoed, sent uint64
	failedTrip         uint64 // the tick
	ticked             time.Time
	silence            time.Duration // the longest between two ticks
	fault              error
}

func signIn(t *testing.T, addr string) *player {
	t.Helper()
	p := &player{t: t, wire: wire{sockets: map[net.Conn]string{}}}
	var err error
	p.session, err = client.Login(patient(t), addr, client.Guest(client.NewDeviceID(), ""), client.WithDialer(p.wire.dial))
	check(t, err)
	t.Cleanup(p.session.Close)
	return p
}

// assign starts a battle for a new player alone.
func assign(t *testing.T, addr, mode string) (*player, *musterv1.Assigned) {
	t.Helper()
	p := signIn(t, addr)
	_, err := p.session.OpenRoom(patient(t), mode)
	check(t, errors.Join(err, p.session.StartRoom(patient(t))))
	place, err := p.session.Assignment(patient(t))
	check(t, err)
	return p, place
}

func play(t *testing.T, addr, mode string) *player {
	t.Helper()
	p, place := assign(t, addr, mode)
	return p.follow(p.session.Join(patient(t), place))
}

// follow returns once the battle ticks.
func (p *player) follow(b *client.Battle, err error) *player {
	p.t.Helper()
	check(p.t, err)
	p.Battle = b
	p.t.Cleanup(b.Close)
	go func() {
		for restored := false; ; {
			u, err := b.Next(context.Background())
			p.mu.Lock()
			restored = p.take(u, err, restored)
			p.mu.Unlock()
			if err != nil {
				return
			}
		}
	}()
	p.runFor(1)
	return p
}

// take returns whether time is about to go back.
func (p *player) take(u client.Update, err error, restored bool) bool {
	if u.Refusal != nil {
		err = u.Refusal
	}
	switch event := u.Event.(type) {
	case *wrapperspb.UInt64Value:
		if restored {
			restored = false
		} else if p.tick != 0 && event.GetValue() != p.tick+1 {
			err = fmt.Errorf("tick %d came after %d", event.GetValue(), p.tick)
		}
		if p.tick != 0 {
			p.silence = max(p.silence, time.Since(p.ticked))
		}
		p.tick, p.ticked = event.GetValue(), time.Now()
	case *musterv1.Error:
		p.failedTrip = p.tick
	case *wrapperspb.UInt32Value:
		if p.echoed++; uint64(event.GetValue()) != p.echoed {
			err = fmt.Errorf("echo %d is %d", p.echoed, event.GetValue())
		}
	}
	if p.fault == nil && !errors.Is(err, io.EOF) {
		p.fault = err
	}
	return restored || u.Restored
}

// await waits until done, which runs under the lock, is true. Any fault fails the test.
func (p *player) await(what string, done func() bool) {
	p.t.Helper()
	testenv.Eventually(p.t, rig.Patience, func() error {
		p.mu.Lock()
		fault, ok, state := p.fault, done(), fmt.Sprintf("tick %d and %d of %d echoes", p.tick, p.echoed, p.sent)
		p.mu.Unlock()
		if check(p.t, fault); !ok {
			return fmt.Errorf("waiting for %s, with %s on %s", what, state, p.worker())
		}
		return nil
	})
}

func (p *player) runFor(ticks uint64) {
	p.t.Helper()
	var from uint64
	p.await("the lock", func() bool { from = p.tick; return true })
	p.await("ticks", func() bool { return p.tick >= from+ticks })
}

// takeSilence returns the longest wait for a tick since the last call.
func (p *player) takeSilence() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	longest := max(p.silence, time.Since(p.ticked))
	p.silence = 0
	return longest
}

func (p *player) worker() string { return p.Hop().GetNodeId() }

func (p *player) walker() *pb.Walker {
	for _, e := range client.Entities[*pb.Walker](p.Battle) {
		if e.Owner == p.PlayerID() {
			return e.State
		}
	}
	return nil
}

// chatter keeps sending numbered calls, inputs and chunks. The function that it returns
// stops that, and checks that each was handled once and in order.
func (p *player) chatter() (stop func()) {
	var (
		stopped atomic.Bool
		running sync.WaitGroup
		err     error
		count   uint64
	)
	running.Go(func() {
		for ; !stopped.Load() && err == nil; time.Sleep(20 * time.Millisecond) {
			p.mu.Lock()
			ahead := count - p.echoed
			p.mu.Unlock()
			if ahead >= sim.MaxCalls/4 { // what has waited arrives within one tick
				continue
			}
			count++
			err = errors.Join(p.Send(0, wrapperspb.UInt32(uint32(count))), p.Input(0, &pb.Walk{Y: 1}),
				p.SendChunk(context.Background(), client.Chunk{Channel: 1, Data: []byte(strconv.Itoa(int(count)))}))
		}
	})
	return func() {
		p.t.Helper()
		stopped.Store(true)
		running.Wait()
		check(p.t, err)
		p.await("all that was sent", func() bool {
			p.sent = count
			return p.echoed == count && p.walker().GetX() == float32(count) && p.walker().GetY() == float32(count)
		})
		for n := range int(count) {
			if chunk, err := p.NextChunk(patient(p.t)); err != nil || string(chunk.Data) != strconv.Itoa(n+1) {
				p.t.Fatalf("chunk %d is %q, %v", n+1, chunk.Data, err)
			}
		}
	}
}

func (p *player) order(what string) {
	p.t.Helper()
	check(p.t, p.Send(0, wrapperspb.String(what)))
}

// wantEnd waits for the result.
func (p *player) wantEnd(ending musterv1.Ending, reason string) *musterv1.Result {
	p.t.Helper()
	p.await("the result", func() bool { return p.Result() != nil })
	if r := p.Result(); r.GetEnding() != ending || r.GetReason() != reason {
		p.t.Fatalf("got %v, want %v with the reason %q", r, ending, reason)
	}
	return p.Result()
}

func (p *player) finish() {
	p.t.Helper()
	p.order("finish")
	if r := p.wantEnd(musterv1.Ending_ENDING_FINISHED, ""); len(r.GetWinners()) != 1 || r.GetWinners()[0] != p.PlayerID() {
		p.t.Fatalf("the result is %v", r)
	}
}

func webLogin(c *rig.Cluster) string { return "ws" + strings.TrimPrefix(c.Page, "http") + "/ws" }
