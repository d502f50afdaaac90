package main

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/panjf2000/gnet/v2"

	"github.com/muster/muster/internal/testenv"
)

func init() {
	children["battle-bare"] = func(args []string) {
		const buffer = 4 << 20 // as the gate asks for
		new(run).check(gnet.Run(&bareUDP{}, "udp://"+args[0], gnet.WithNumEventLoop(1), gnet.WithLogger(bareLog{}),
			gnet.WithSocketRecvBuffer(buffer), gnet.WithSocketSendBuffer(buffer)))
	}
}

// bareUDP answers each 32-byte input with a 200-byte update, and does nothing else.
type bareUDP struct {
	gnet.BuiltinEventEngine
	update [200]byte
}

func (s *bareUDP) OnTraffic(c gnet.Conn) gnet.Action {
	_, _ = c.Next(-1)
	_, _ = c.Write(s.update[:])
	return gnet.None
}

type bareLog struct{}

func (bareLog) Debugf(string, ...any)             {}
func (bareLog) Infof(string, ...any)              {}
func (bareLog) Warnf(string, ...any)              {}
func (bareLog) Errorf(format string, args ...any) { new(run).Logf(format, args...) }
func (bareLog) Fatalf(format string, args ...any) { new(run).Fatalf(format, args...) }

// measureBareUDP returns the cores that bareUDP uses for as many players as measurePlay has.
func measureBareUDP(parent *run) float64 {
	r := &run{}
	parent.Cleanup(r.clean)
	defer r.clean()
	addr := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(r))
	server := r.child("battle-bare", addr)
	testenv.Spawn(r, server)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()

	var updates atomic.Int64
	for range playPlayers {
		conn, err := net.Dial("udp", addr)
		r.check(err)
		r.Cleanup(func() { _ = conn.Close() })
		input := make([]byte, 32)
		go everyTick(ctx, func() { _, _ = conn.Write(input) })
		go func() {
			// Reads fail until the server is up.
			for update := make([]byte, 1500); ctx.Err() == nil; {
				if _, err := conn.Read(update); err == nil {
					updates.Add(1)
				}
			}
		}()
	}
	time.Sleep(playWarmUp)
	updates.Store(0)
	share := cpuShare(r, server.Process.Pid)(playWindow)
	if got, want := updates.Load(), int64(playPlayers*playWindow/playTick); got < want*9/10 {
		r.Fatalf("the bare server sent %d of %d updates", got, want)
	}
	return share
}
