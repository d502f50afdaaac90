package zookeeper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"sync"

	"github.com/go-zookeeper/zk"

	"github.com/muster/muster/cluster"
)

const anyVersion = -1

// session implements cluster.Session.
type session struct {
	*connection
	client                       cluster.Client
	nodes, generation, published string // paths

	mu sync.Mutex // guards watched
	// watched holds the paths whose watch has not fired. The client library keeps
	// a channel for every watching read until then, so each is watched only once.
	watched map[string]bool
}

// handle takes the connection's events. For a watch that fired, name is its path.
func (s *session) handle(kind cluster.EventKind, name string) {
	if s.client.Notify == nil {
		return
	}
	if name != "" {
		s.setWatched(name, false)
	}
	event := cluster.Event{Kind: kind}
	switch {
	case name == s.nodes:
		event.Kind = cluster.NamesChanged
	case path.Dir(name) == s.published:
		event.Kind = cluster.DocumentChanged
	case name != "":
		event.Name = path.Base(name)
	}
	s.client.Notify(event)
}

func (s *session) setWatched(node string, watched bool) (was bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was = s.watched[node]
	if watched {
		s.watched[node] = true
	} else {
		delete(s.watched, node)
	}
	return was
}

func (s *session) entry(name string) string { return s.nodes + "/" + name }

func (s *session) Create(ctx context.Context, name string, data []byte) error {
	err := s.create(ctx, s.entry(name), data, zk.FlagEphemeral)
	if !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	// This may be an earlier attempt of our own whose reply was lost.
	stored, err := s.get(ctx, s.entry(name))
	if err != nil {
		return err
	}
	if stored.stat.EphemeralOwner != s.zk.SessionID() {
		return fmt.Errorf("%w: %s", cluster.ErrNameTaken, name)
	}
	return s.Update(ctx, name, data)
}

// create makes a node, and any of its parents that are missing.
func (s *session) create(ctx context.Context, node string, data []byte, flags int32) error {
	attempt := func() error {
		_, err := call(ctx, s.connection, func() (string, error) {
			return s.zk.Create(node, data, flags, s.settings.acl())
		})
		return err
	}
	if err := attempt(); !errors.Is(err, cluster.ErrNoEntry) {
		return err
	}
	if err := s.create(ctx, path.Dir(node), nil, zk.FlagPersistent); err != nil && !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return attempt()
}

type znode struct {
	data []byte
	stat *zk.Stat
}

func (s *session) get(ctx context.Context, node string) (znode, error) {
	return call(ctx, s.connection, func() (n znode, err error) {
		n.data, n.stat, err = s.zk.Get(node)
		return n, err
	})
}

func (s *session) set(ctx context.Context, node string, data []byte, version int32) error {
	_, err := call(ctx, s.connection, func() (*zk.Stat, error) { return s.zk.Set(node, data, version) })
	return err
}

func (s *session) Update(ctx context.Context, name string, data []byte) error {
	return s.set(ctx, s.entry(name), data, anyVersion)
}

// Check uses a multi because that passes through the leader. A follower that is
// cut off from the leader goes on answering reads and pings for a while.
func (s *session) Check(ctx context.Context, name string) error {
	_, err := call(ctx, s.connection, func() ([]zk.MultiResponse, error) {
		return s.zk.Multi(&zk.CheckVersionRequest{Path: s.entry(name), Version: anyVersion})
	})
	return err
}

func (s *session) Delete(ctx context.Context, name string) error {
	_, err := call(ctx, s.connection, func() (any, error) { return nil, s.zk.Delete(s.entry(name), anyVersion) })
	return err
}

func (s *session) Sync(ctx context.Context) error {
	_, err := call(ctx, s.connection, func() (string, error) { return s.zk.Sync(s.nodes) })
	return err
}

func (s *session) Names(ctx context.Context) ([]string, error) {
	watch := s.client.Notify != nil
	names, err := call(ctx, s.connection, func() (names []string, err error) {
		if !watch || s.setWatched(s.nodes, true) {
			names, _, err = s.zk.Children(s.nodes)
		} else if names, _, _, err = s.zk.ChildrenW(s.nodes); err != nil {
			s.setWatched(s.nodes, false)
		}
		return names, err
	})
	if !errors.Is(err, cluster.ErrNoEntry) {
		return names, err
	}
	if !watch {
		return nil, nil
	}
	// Only a node that exists can have its children watched.
	if err := s.create(ctx, s.nodes, nil, zk.FlagPersistent); err != nil && !errors.Is(err, zk.ErrNodeExists) {
		return nil, err
	}
	return s.Names(ctx)
}

func (s *session) Read(ctx context.Context, name string) ([]byte, error) {
	node := s.entry(name)
	return call(ctx, s.connection, func() (data []byte, err error) {
		if s.client.Notify == nil || !s.client.WatchEntries || s.setWatched(node, true) {
			data, _, err = s.zk.Get(node)
		} else if data, _, _, err = s.zk.GetW(node); err != nil {
			s.setWatched(node, false)
		}
		return data, err
	})
}

const generationFormat = 1

type storedGeneration struct {
	Format     int    `json:"format"`
	Generation uint64 `json:"generation"`
}

// readGeneration returns a nil stat if no generation has been stored.
func (s *session) readGeneration(ctx context.Context) (uint64, *zk.Stat, error) {
	node, err := s.get(ctx, s.generation)
	if errors.Is(err, cluster.ErrNoEntry) {
		return 0, nil, nil
	} else if err != nil {
		return 0, nil, err
	}
	var stored storedGeneration
	if err := json.Unmarshal(node.data, &stored); err != nil || stored.Format != generationFormat {
		return 0, nil, fmt.Errorf("ZooKeeper node %s is not in format %d: upgrade this node if a newer build wrote it", s.generation, generationFormat)
	}
	return stored.Generation, node.stat, nil
}

func (s *session) Generation(ctx context.Context) (uint64, error) {
	generation, _, err := s.readGeneration(ctx)
	return generation, err
}

func (s *session) SwapGeneration(ctx context.Context, old, next uint64) (bool, error) {
	current, stat, err := s.readGeneration(ctx)
	if err != nil || current != old {
		return false, err
	}
	data, _ := json.Marshal(storedGeneration{generationFormat, next}) // two numbers cannot fail
	if stat == nil {
		err = s.create(ctx, s.generation, data, zk.FlagPersistent)
	} else {
		err = s.set(ctx, s.generation, data, stat.Version)
	}
	if errors.Is(err, zk.ErrNodeExists) || errors.Is(err, zk.ErrBadVersion) {
		return false, nil
	}
	return err == nil, err
}
