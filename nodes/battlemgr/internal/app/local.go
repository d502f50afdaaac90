package app

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battlemgr/internal/usher"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Local returns the desk of an app that has only external servers and lives in this process.
func Local(name string, settings seat.App) *Desk {
	return newDesk(name, settings, &local{usher: newUsher(settings)})
}

func newUsher(settings seat.App) *usher.Usher {
	return usher.New(settings.AppEntrance, rand.New(rand.NewPCG(rand.Uint64(), rand.Uint64())))
}

// describe gives the usher every description, and returns its first refusal.
func describe(u *usher.Usher, m *nodev1.Servers) (err error) {
	now := time.Now()
	for _, server := range m.GetServers() {
		err = cmp.Or(err, u.Server(server, now))
	}
	return err
}

type local struct {
	mu    sync.Mutex // guards usher
	usher *usher.Usher
}

func (l *local) lock() (unlock func()) {
	l.mu.Lock()
	return func() {
		l.usher.Changes() // there is no successor to store them for
		l.mu.Unlock()
	}
}

func (l *local) visit(_ context.Context, r Request) (*nodev1.Standing, *Seat, error) {
	m := r.message()
	defer l.lock()()
	standing, err := l.usher.Visit(m, time.Now())
	if way := standing.GetWay(); way != nil {
		return standing, &Seat{Room: way.GetRoom(), Server: way.GetServer()}, nil
	}
	return standing, nil, err
}

func (l *local) leave(_ context.Context, visitor string) error {
	defer l.lock()()
	l.usher.Leave(visitor, time.Now())
	return nil
}

func (l *local) board(context.Context) (*nodev1.Board, error) {
	defer l.lock()()
	return l.usher.Board(time.Now()), nil
}

func (l *local) servers(_ context.Context, m *nodev1.Servers) error {
	defer l.lock()()
	return describe(l.usher, m)
}

func (l *local) hosts(context.Context) (*nodev1.Hosts, error) {
	defer l.lock()()
	return l.usher.Hosts(time.Now()), nil
}

func (l *local) drain(_ context.Context, m *nodev1.DrainHost) error {
	defer l.lock()()
	return l.usher.Drain(m.GetName(), !m.GetUndo())
}
