package cirrus

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	repeatEvery = time.Second
	// vouchFor is how long a cirrus stays listed if its port stops repeating it.
	vouchFor      = 5 * repeatEvery
	reportTimeout = 2 * time.Second
	// maxPending bounds what waits for the app. The next repeat makes up for what is dropped.
	maxPending = 4 * maxConnections
	batchSize  = 1000
)

// link is the connection of one cirrus.
type link struct {
	id     int64
	url    string
	conn   io.Closer
	latest *nodev1.Server
}

// links passes on what the connections say, without making them wait.
type links struct {
	wake chan struct{}

	mu      sync.Mutex // guards the rest, and each link's latest
	byURL   map[string]*link
	lastID  int64
	pending []*nodev1.Server
}

func newLinks() *links { return &links{wake: make(chan struct{}, 1), byURL: map[string]*link{}} }

// begin closes an older connection of the same server, which may have died unnoticed.
func (ls *links) begin(url string, conn io.Closer) (l *link, replaced bool) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.lastID = max(ls.lastID+1, time.Now().UnixNano()) // comparable between BattleMgrs
	old := ls.byURL[url]
	if old != nil {
		_ = old.conn.Close()
	}
	ls.byURL[url] = &link{id: ls.lastID, url: url, conn: conn}
	return ls.byURL[url], old != nil
}

func (ls *links) update(l *link, server *nodev1.Server) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byURL[l.url] == l {
		l.latest = server
		ls.add(server)
	}
}

func (ls *links) end(l *link) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.byURL[l.url] == l {
		delete(ls.byURL, l.url)
	}
	ls.add(&nodev1.Server{Url: l.url, Link: l.id, Gone: true})
}

// add needs the lock.
func (ls *links) add(server *nodev1.Server) {
	if len(ls.pending) < maxPending {
		ls.pending = append(ls.pending, server)
	}
	if len(ls.wake) == 0 {
		ls.wake <- struct{}{}
	}
}

func (ls *links) take(repeat bool) []*nodev1.Server {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	servers := ls.pending
	ls.pending = nil
	if repeat {
		for _, l := range ls.byURL {
			if l.latest != nil {
				servers = append(servers, l.latest)
			}
		}
	}
	return servers
}

func (ls *links) forward(ctx context.Context, report func(context.Context, ...*nodev1.Server) error) {
	ticker := time.NewTicker(repeatEvery)
	defer ticker.Stop()
	for {
		repeat := false
		select {
		case <-ls.wake:
		case <-ticker.C:
			repeat = true
		case <-ctx.Done():
			return
		}
		round, cancel := context.WithTimeout(ctx, reportTimeout)
		for batch := range slices.Chunk(ls.take(repeat), batchSize) {
			_ = report(round, batch...) // the next repeat makes up for it
		}
		cancel()
	}
}
