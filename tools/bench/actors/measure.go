package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/spec"
	"github.com/muster/muster/internal/testenv"
)

var (
	sinkKind = actor.NewKind[*pb.Tally]("sink", actor.IdleAfter(time.Hour))
	sinkTell = actor.NewMethod[*pb.Numbered, actor.None](sinkKind)
	sinkAsk  = actor.NewMethod[*pb.Note, *pb.Add](sinkKind)
	sinkGame = spec.Group(
		sinkTell.Handle(func(_ *actor.Context, t *pb.Tally, _ *pb.Numbered) (actor.None, error) {
			t.Value++
			return nil, nil
		}),
		sinkAsk.Handle(func(_ *actor.Context, t *pb.Tally, _ *pb.Note) (*pb.Add, error) {
			t.Value++
			return &pb.Add{Amount: t.GetValue()}, nil
		}),
	)

	// Each takes 64 bytes on the wire.
	told  = &pb.Numbered{Padding: make([]byte, 62)}
	asked = &pb.Note{Text: string(make([]byte, 62))}
)

// sink is an actor that counts its messages, and answers an ask with the count.
type sink interface {
	tell() error
	ask() (int64, error)
}

// located is a sink that is sent to by id.
type located struct {
	ctx context.Context
	id  string
}

func (l located) tell() error { return sinkTell.Tell(l.ctx, l.id, told) }

func (l located) ask() (int64, error) {
	reply, err := sinkAsk.Ask(l.ctx, l.id, asked)
	return reply.GetAmount(), err
}

// hostActors is the second process: a node, and bare protoactor beside it.
func hostActors(r *run, args []string) {
	port, err := strconv.Atoi(args[3])
	r.check(err)
	startBare(r, args[2], port)
	rig.Attach(r, args[0], args[1], args[2]).Join(cluster.Lobby, nil, sinkGame)
	select {} // until the parent kills it
}

func measureMessages(r *run) {
	c, barePort := rig.StreamStores(r, "cluster.yaml"), testenv.FreePort(r)
	near := startBare(r, c.Secret, 0)
	here := c.Join(cluster.Lobby, nil, sinkGame)
	self, err := os.Executable()
	r.check(err)
	host := exec.Command(self, "host", c.ZooKeeper.Addr, c.Redis.Addr, c.Secret, strconv.Itoa(barePort))
	host.Stderr = os.Stderr
	testenv.Spawn(r, host)
	var there string
	testenv.Eventually(r, rig.Patience, func() error {
		nodes := here.Member.Nodes()
		i := slices.IndexFunc(nodes, func(e cluster.Entry) bool { return e.ID != here.Entry.ID })
		if i < 0 {
			return errors.New("the second process has not joined")
		}
		there = nodes[i].ID
		return nil
	})
	ctx := here.Context()
	for id, node := range map[string]string{"near": here.Entry.ID, "far": there, "moving": there} {
		r.check(sinkKind.Create(ctx, id, &pb.Tally{Ballast: make([]byte, 64<<10)}))
		r.check(sinkKind.Move(ctx, id, node))
	}
	far := near.at(fmt.Sprint("127.0.0.1:", barePort))

	compare(r, "local_tell", "per_s", located{ctx, "near"}, near, func(s sink) float64 { return tellRate(r, s, 2_000_000) })
	compare(r, "remote_tell", "per_s", located{ctx, "far"}, far, func(s sink) float64 { return tellRate(r, s, 500_000) })
	compare(r, "remote_ask_p50", "us", located{ctx, "far"}, far, func(s sink) float64 { return askMedian(r, s, 2000) })

	// From the request to move until the actor has answered from its new node.
	pauses := make([]time.Duration, 1000)
	for i := range pauses {
		began := time.Now()
		r.check(sinkKind.Move(ctx, "moving", []string{here.Entry.ID, there}[i%2]))
		_, err := located{ctx, "moving"}.ask()
		r.check(err)
		pauses[i] = time.Since(began)
	}
	r.figures["move_pause_p50_ms"] = round3(percentile(pauses, 0.5).Seconds() * 1000)
	r.figures["move_pause_p99_ms"] = round3(percentile(pauses, 0.99).Seconds() * 1000)
}

// compare measures both in turn, after a round to warm up, and reports the medians.
func compare(r *run, name, unit string, ours, baseline sink, measure func(sink) float64) {
	const rounds = 7
	var a, b []float64
	for range 1 + rounds {
		a, b = append(a, measure(ours)), append(b, measure(baseline))
	}
	got, base := percentile(a[1:], 0.5), percentile(b[1:], 0.5)
	r.figures[name+"_"+unit], r.figures["bare_"+name+"_"+unit] = math.Round(got), math.Round(base)
	r.figures[name+"_ratio"] = round3(got / base)
}

// percentile sorts samples, and returns the one that this share of them does not exceed.
func percentile[T float64 | time.Duration](samples []T, share float64) T {
	slices.Sort(samples)
	return samples[int(share*float64(len(samples)))]
}

func round3(x float64) float64 { return math.Round(x*1000) / 1000 }

// tellRate waits for the count after every 50,000 messages, and checks it.
func tellRate(r *run, s sink, messages int) float64 {
	const perAsk = 50_000
	want, err := s.ask()
	r.check(err)
	runtime.GC()
	began := time.Now()
	for range messages / perAsk {
		for range perAsk - 1 {
			r.check(s.tell())
		}
		got, err := s.ask()
		if want += perAsk; err != nil || got != want {
			r.Fatalf("the sink has counted %d of %d: %v", got, want, err)
		}
	}
	return float64(messages) / time.Since(began).Seconds()
}

func askMedian(r *run, s sink, asks int) (microseconds float64) {
	took := make([]time.Duration, asks)
	for i := range took {
		began := time.Now()
		_, err := s.ask()
		took[i] = time.Since(began)
		r.check(err)
	}
	return percentile(took, 0.5).Seconds() * 1e6
}

// measureIdleActors counts all that the node keeps for an actor, with the sender's route to it.
func measureIdleActors(r *run) {
	const actors = 100_000
	c := rig.StreamStores(r, "cluster.yaml")
	baseline := startBare(r, c.Secret, 0)
	n := c.Join(cluster.Lobby, nil, sinkGame)
	live := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // for what pools held
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc + m.StackInuse)
	}

	empty := live()
	for range actors {
		_, err := bare{baseline.system, baseline.system.Root.Spawn(bareSink)}.ask()
		r.check(err)
	}
	before := live()
	var all errgroup.Group
	all.SetLimit(64)
	for i := range actors {
		all.Go(func() error {
			_, err := located{n.Context(), fmt.Sprintf("actor-%010d", i)}.ask()
			return err
		})
	}
	r.check(all.Wait())
	r.figures["idle_actor_bytes"] = math.Round((live() - before) / actors)
	r.figures["bare_idle_actor_bytes"] = math.Round((before - empty) / actors)
	if active := len(n.Actors.Active("sink")); active != actors {
		r.Fatalf("%d of %d actors are active", active, actors)
	}
	runtime.KeepAlive(baseline)
	n.Actors.Close() // they have nowhere to go
}
