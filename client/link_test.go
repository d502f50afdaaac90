package client

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/muster/muster/internal/gate/gatetest"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// player is in a battle of its own, over a network that the test controls.
type player struct {
	*testing.T
	ctx     context.Context
	network *gatetest.Network
	session *Session
	battle  *Battle
}

func playSolo(t *testing.T, web bool, opts ...Option) player {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	p := player{T: t, ctx: ctx, network: new(gatetest.Network)}
	cluster := gatetest.Start(t, gatetest.Faults{})
	addr := cluster.TCP
	if web {
		addr = cluster.WebSocket
	}
	var err error
	p.session, err = Login(ctx, addr, Guest("ann", ""), append(opts, WithDialer(p.network.Dial))...)
	p.check(err)
	t.Cleanup(p.session.Close)
	p.battle, err = p.session.Play(ctx, "solo")
	p.check(err)
	t.Cleanup(p.battle.Close)
	return p
}

func (p player) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p player) awaitStats(want string, holds func(LinkStats) bool) {
	p.Helper()
	testenv.Eventually(p, time.Minute, func() error {
		if stats := p.battle.LinkStats(); !holds(stats) {
			return fmt.Errorf("want %s, got %+v", want, stats)
		}
		return nil
	})
}

// nextEcho returns the number in the next Zone event.
func (p player) nextEcho() uint32 {
	p.Helper()
	for {
		update, err := p.battle.Next(p.ctx)
		p.check(err)
		if zone, ok := update.Event.(*musterv1.Zone); ok {
			return zone.GetPlayers()
		}
	}
}

func TestSocketsCut100TimesDuringPlayLoseDoubleAndReorderNothing(t *testing.T) {
	for name, web := range map[string]bool{"tcp": false, "websocket": true} {
		t.Run(name, func(t *testing.T) {
			p := playSolo(t, web)
			var (
				stop       atomic.Bool
				lobbyCalls sync.WaitGroup
			)
			lobbyCalls.Go(func() {
				for ticker := time.Tick(10 * time.Millisecond); !stop.Load(); <-ticker {
					if _, err := p.session.Profile(p.ctx); err != nil {
						t.Errorf("the Lobby link failed: %v", err)
						return
					}
				}
			})
			defer lobbyCalls.Wait()
			defer stop.Store(true)

			random := rand.New(rand.NewPCG(1, 2))
			var sent, echoed uint32
			send := func() {
				for range 1 + random.IntN(8) {
					sent++
					p.check(p.battle.link().send(0, aim{}, &musterv1.Zone{Players: sent}))
				}
			}
			receive := func(upTo uint32) {
				for echoed < upTo {
					if echoed++; p.nextEcho() != echoed {
						t.Fatalf("message %d was lost, doubled or overtaken", echoed)
					}
				}
			}
			for range 100 {
				send()
				receive(echoed + random.Uint32N(sent-echoed)) // the rest is under way, in either direction
				p.network.Cut()
				send()
				receive(sent)
			}
			if resumes := p.battle.LinkStats().Resumes; resumes != 100 {
				t.Errorf("the battle link resumed %d times", resumes)
			}
			_, err := p.session.Profile(p.ctx)
			if p.check(err); p.session.LinkStats().Resumes == 0 {
				t.Error("the Lobby link was never cut")
			}
		})
	}
}

func TestAFileCrossesAChannelIntactThroughCutsWhileCallsGoOn(t *testing.T) {
	p := playSolo(t, false)
	file := make([]byte, 160*link.MaxChunk) // more than may be queued
	_, _ = rand.NewChaCha8([32]byte{}).Read(file)
	var sender sync.WaitGroup
	defer sender.Wait()
	sender.Go(func() {
		for rest := file; len(rest) > 0; rest = rest[link.MaxChunk:] {
			if err := p.battle.SendChunk(p.ctx, Chunk{Channel: 7, Data: rest[:link.MaxChunk]}); err != nil {
				t.Error(err)
				return
			}
		}
	})
	var back []byte
	for n := uint32(1); len(back) < len(file); n++ {
		chunk, err := p.battle.NextChunk(p.ctx)
		if p.check(err); chunk.Channel != 7 {
			t.Fatalf("a chunk came on channel %d", chunk.Channel)
		}
		if back = append(back, chunk.Data...); n%20 == 0 {
			p.network.Cut()
			p.check(p.battle.link().call(p.ctx, aim{}, &musterv1.Zone{}, nil, nil))
		}
	}
	if !bytes.Equal(back, file) {
		t.Error("the file came back changed")
	}
	if err := p.battle.SendChunk(p.ctx, Chunk{Channel: 7, Data: file[:link.MaxUnreliableChunk+1], Unreliable: true}); musterv1.CodeOf(err) != musterv1.Code_CODE_TOO_LARGE {
		t.Errorf("got %v for an oversized chunk", err)
	}
}

// wantVoice sends unreliable chunks until one comes back.
func (p player) wantVoice(words string) {
	p.Helper()
	testenv.Eventually(p, time.Minute, func() error {
		p.check(p.battle.SendChunk(p.ctx, Chunk{Channel: 1, Data: []byte(words), Unreliable: true}))
		ctx, cancel := context.WithTimeout(p.ctx, 100*time.Millisecond)
		defer cancel()
		for {
			if chunk, err := p.battle.NextChunk(ctx); err != nil || string(chunk.Data) == words {
				return err
			}
		}
	})
}

func TestUnreliableTrafficFallsBackToTheSocketAndReturnsToUDP(t *testing.T) {
	p := playSolo(t, false)
	p.awaitStats("UDP", func(s LinkStats) bool { return s.UDP && s.RTT > 0 })
	p.network.BlockUDP.Store(true)
	p.awaitStats("the socket", func(s LinkStats) bool { return !s.UDP })
	p.wantVoice("on the socket")
	p.network.BlockUDP.Store(false)
	p.awaitStats("UDP again", func(s LinkStats) bool { return s.UDP })

	p.network.Down.Store(true)
	p.network.Cut()
	p.awaitStats("no socket", func(s LinkStats) bool { return s.Suspended })
	p.wantVoice("with only UDP")
}

func TestWithoutUDPEverythingRidesTheSocketAndTheClockIsStillRead(t *testing.T) {
	p := playSolo(t, false, WithoutUDP())
	p.wantVoice("hello")
	p.awaitStats("a round trip", func(s LinkStats) bool { return s.RTT > 0 })
	if c := p.battle.link(); c.udp != nil {
		t.Error("the link has a UDP socket")
	}
	if off := time.Since(p.battle.ServerTime()).Abs(); off > 10*time.Second {
		t.Errorf("the server's clock is off by %v", off)
	}
}

func TestALinkEndsSoonWhenNothingListensAtItsDoor(t *testing.T) {
	p := playSolo(t, false)
	p.network.Refusing.Store(true)
	p.network.Cut()
	select {
	case <-p.session.Done():
	case <-time.After(20 * time.Second):
		t.Fatal("the link waits out the grace period")
	}
	if code := musterv1.CodeOf(p.session.Err()); code != musterv1.Code_CODE_CONNECTION_LOST {
		t.Errorf("it closed with %v", code)
	}
}

func TestWhatWaitsForANewSocketIsBoundedAndCloseDoesNotWaitForOne(t *testing.T) {
	p := playSolo(t, false)
	p.network.Down.Store(true)
	p.network.Cut()
	p.awaitStats("no socket", func(s LinkStats) bool { return s.Suspended })
	var err error
	for n := 0; err == nil && n <= maxWaiting; n++ {
		err = p.battle.link().send(0, aim{}, &musterv1.Zone{})
	}
	if musterv1.CodeOf(err) != musterv1.Code_CODE_RATE_LIMITED {
		t.Errorf("got %v", err)
	}
	if p.session.Close(); musterv1.CodeOf(p.session.Err()) != musterv1.Code_CODE_LEFT {
		t.Errorf("the session closed with %v", p.session.Err())
	}
}

func TestSoManyRequestsMayBeUnanswered(t *testing.T) {
	c := &conn{pending: map[uint32]pending{}}
	for n := 1; n <= maxPending+1; n++ {
		if _, err := c.expect(pending{}); (musterv1.CodeOf(err) == musterv1.Code_CODE_RATE_LIMITED) != (n > maxPending) {
			t.Fatalf("request %d got %v", n, err)
		}
	}
}
