// Server is a tiny dedicated server. It imports nothing of Muster, and uses only the
// HTTP API that docs/dedicated-servers.md describes, as an engine's server would.
//
// The first player to guess a number from 1 to 100 wins. The game's own protocol is
// lines over TCP: a client sends its pass, waits for "go", and sends guesses. It is
// told "higher" or "lower", and at last "over" with the winner's name.
package main

import (
	"bufio"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"sync"
	"time"
)

// patience is how long the game waits for all of its players.
const patience = 30 * time.Second

type game struct {
	number  int
	started chan struct{}
	winner  chan player // holds the first
	guests  sync.WaitGroup

	mu      sync.Mutex // guards the rest
	clients []net.Conn
	over    bool
}

func main() {
	bind, port := flag.String("bind", "", "the address to listen on"), flag.String("port", "7777", "the TCP port for players")
	flag.Parse()
	listener, err := net.Listen("tcp", net.JoinHostPort(*bind, *port))
	must(err)
	g := &game{number: 1 + rand.N(100), started: make(chan struct{}), winner: make(chan player, 1)}
	go g.accept(listener)

	must(call("POST", "/v1/ready", nil, nil))
	go func() {
		for range time.Tick(2 * time.Second) {
			must(call("POST", "/v1/health", nil, nil))
		}
	}()
	g.gather()

	winner := <-g.winner
	must(call("POST", "/v1/result", result{Scores: []score{{winner.PlayerID, 1}}}, nil))
	g.end(winner)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// gather follows the roster until there is a battle, and all of its players have come.
func (g *game) gather() {
	start := sync.OnceFunc(func() { close(g.started) })
	var b battle
	next := func() { must(call("GET", fmt.Sprint("/v1/battle?after=", b.Version), nil, &b)) }
	for b.BattleID == "" {
		next()
	}
	log.Printf("battle %s has %d players", b.BattleID, len(b.Players))
	time.AfterFunc(patience, start)
	go func() {
		for slices.ContainsFunc(b.Players, func(p player) bool { return p.State == "expected" }) {
			next()
		}
		start()
	}()
}

func (g *game) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		must(err)
		go g.serve(conn)
	}
}

func (g *game) serve(conn net.Conn) {
	defer conn.Close()
	lines := bufio.NewScanner(conn)
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	lines.Scan()
	_ = conn.SetReadDeadline(time.Time{})
	// Seated first, since the last admission starts a game that may end at once.
	if !g.seat(conn) {
		return
	}
	defer g.unseat(conn)
	var who player
	if err := call("POST", "/v1/admit", map[string]string{"pass": lines.Text()}, &who); err != nil {
		say(conn, "refused", err)
		return
	}
	<-g.started
	for say(conn, "go"); lines.Scan(); {
		switch guess, _ := strconv.Atoi(lines.Text()); {
		case guess < g.number:
			say(conn, "higher")
		case guess > g.number:
			say(conn, "lower")
		default:
			select {
			case g.winner <- who:
			default:
			}
		}
	}
}

func (g *game) seat(conn net.Conn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.over {
		g.clients = append(g.clients, conn)
		g.guests.Add(1)
	}
	return !g.over
}

func (g *game) unseat(conn net.Conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.clients = slices.DeleteFunc(g.clients, func(c net.Conn) bool { return c == conn })
	g.guests.Done()
}

// end waits for the clients to hang up. If one does not, the worker stops this process.
func (g *game) end(winner player) {
	g.mu.Lock()
	g.over = true
	for _, conn := range g.clients {
		say(conn, "over", winner.Name)
	}
	g.mu.Unlock()
	g.guests.Wait()
}

func say(conn net.Conn, words ...any) { _, _ = fmt.Fprintln(conn, words...) }
