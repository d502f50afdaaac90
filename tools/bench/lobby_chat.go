package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	chatters = 5000
	// Each of chatLines lines is said once everyone has the one chatWindow before it.
	chatLines, chatWindow = 400, 10
	// About the size of such a line's frame.
	bareLineBytes = 180
)

func init() {
	parts = append(parts, part{"lobby", "chat", func(r *run) {
		bare := bareChat(r)
		rate := worldChat(r)
		r.figures["chat_deliveries_per_s"], r.figures["chat_bare_deliveries_per_s"] = int(rate), int(bare)
		r.figures["chat_ratio"] = float64(int(100*rate/bare)) / 100
	}})
	children["bare-chat"] = serveBareChat
}

// deliveriesPerSecond has say speak each line, and hear wait for one listener's next.
func deliveriesPerSecond(r *run, say func(line int) error, hear func(listener, line int) error) float64 {
	var heard [chatLines]sync.WaitGroup
	for line := range heard {
		heard[line].Add(chatters)
	}
	for listener := range chatters {
		go func() {
			for line := range heard {
				r.check(hear(listener, line))
				heard[line].Done()
			}
		}()
	}
	start := time.Now()
	for line := range heard {
		if line >= chatWindow {
			heard[line-chatWindow].Wait()
		}
		r.check(say(line))
	}
	heard[chatLines-1].Wait()
	return chatters * chatLines / time.Since(start).Seconds()
}

// worldChat has the players on two Lobbies, and checks that each gets every line in order.
func worldChat(r *run) float64 {
	r.needStores()
	c := rig.Stores(r, "lobby.world_chat_rate=100000")
	c.RunAll(cluster.Lobby, cluster.Lobby, cluster.PlayerMgr, cluster.Login)
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	sessions := make([]*client.Session, chatters)
	var logins errgroup.Group
	logins.SetLimit(16)
	for i := range sessions {
		logins.Go(func() (err error) {
			if sessions[i], err = client.Login(ctx, c.Login, client.Guest(client.NewDeviceID(), fmt.Sprint("Chatter ", i))); err == nil {
				_, err = sessions[i].JoinWorld(ctx)
			}
			return err
		})
	}
	r.check(logins.Wait())
	defer func() {
		var goodbyes sync.WaitGroup
		for _, s := range sessions {
			goodbyes.Go(s.Close)
		}
		goodbyes.Wait()
	}()
	text, last := strings.Repeat("chat.", 12), make([]uint64, chatters)
	var speakers sync.WaitGroup
	defer speakers.Wait()
	return deliveriesPerSecond(r, func(line int) error {
		speakers.Go(func() { // like the baseline's speaker, it waits for no answer
			_, err := sessions[line].Say(ctx, client.WorldChat(), text)
			r.check(err)
		})
		return nil
	}, func(listener, _ int) error {
		for {
			event, err := sessions[listener].Next(ctx)
			if got, ok := event.(*musterv1.ChatLine); ok {
				if got.GetNumber() <= last[listener] || got.GetText() != text {
					return fmt.Errorf("player %d got %v after line %d", listener, got, last[listener])
				}
				last[listener] = got.GetNumber()
				return nil
			} else if err != nil {
				return err
			}
		}
	})
}

// bareChat is the same load on a process that copies each line to plain TCP sockets.
func bareChat(r *run) float64 {
	server := r.child("bare-chat")
	speaker, err := server.StdinPipe()
	r.check(err)
	out, err := server.StdoutPipe()
	r.check(err)
	r.check(server.Start())
	defer func() {
		r.check(speaker.Close())
		r.check(server.Wait())
	}()
	var addr string
	_, err = fmt.Fscanln(out, &addr)
	r.check(err)
	listeners := make([]*bufio.Reader, chatters)
	for i := range listeners {
		conn, err := net.Dial("tcp", addr)
		r.check(err)
		defer conn.Close()
		listeners[i] = bufio.NewReader(conn)
	}
	return deliveriesPerSecond(r, func(int) error {
		_, err := speaker.Write(make([]byte, bareLineBytes))
		return err
	}, func(listener, _ int) error {
		_, err := listeners[listener].Discard(bareLineBytes)
		return err
	})
}

// serveBareChat writes all the lines that are waiting at once, as a Lobby's links do.
func serveBareChat([]string) {
	r := new(run)
	door, err := net.Listen("tcp", "127.0.0.1:0")
	r.check(err)
	fmt.Println(door.Addr())
	conns := make([]io.Writer, chatters)
	for i := range conns {
		conns[i], err = door.Accept()
		r.check(err)
	}
	_, err = io.Copy(io.MultiWriter(conns...), os.Stdin)
	r.check(err)
}
