package actorsys_test

import (
	"errors"
	"fmt"
	"net/url"
	"testing"
	"time"

	pb "github.com/muster/muster/internal/actorsys/proto/sample/v1"
	"github.com/muster/muster/internal/actorsys/testcluster"
	"github.com/muster/muster/internal/directory"
	"github.com/muster/muster/internal/testenv"
)

// behindProxy starts a cluster whose one host reaches Redis through a link.
func behindProxy(t *testing.T, s sample) (*testcluster.Cluster, *testcluster.Node, *testenv.Link) {
	c := testcluster.Start(t, 0, s.parts())
	way := must(url.Parse(c.Redis.Settings().URL))(t)
	link := testenv.Proxy(t, way.Host)
	way.Host = link.Addr
	return c, c.Add(testcluster.Options{Redis: directory.Settings{URL: way.String()}}), link
}

// entries reads the directory alone, where a sender would also mend it.
func entries(t *testing.T, c *testcluster.Cluster, ids ...string) []string {
	return must(c.Client.System.Located(t.Context(), "tally", ids))(t)
}

func awaitOnlyEntry(t *testing.T, c *testcluster.Cluster, kept, stray string) {
	t.Helper()
	testenv.Eventually(t, patience, func() error {
		if found := entries(t, c, kept, stray); len(found) != 1 || found[0] != kept {
			return fmt.Errorf("the directory lists %v", found)
		}
		return nil
	})
}

func TestAnActorThatEndedWhileRedisWasAwayLeavesNoEntry(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c, host, link := behindProxy(t, s)
	s.on(t, host, "kept")
	s.on(t, host, "stray")
	link.Block()
	check(t, s.run(host.Context(), "stray", stop))
	testenv.Eventually(t, patience, func() error {
		if link.Cut(); copies("tally", "stray", host) > 0 {
			return errors.New("it is still active")
		}
		return nil
	})
	if link.Cut(); len(entries(t, c, "stray")) == 0 {
		t.Fatal("the release got through")
	}
	link.Unblock()
	awaitOnlyEntry(t, c, "kept", "stray")
}

func TestAClaimWhoseAnswerWasLostLeavesNoEntry(t *testing.T) {
	t.Parallel()
	s := newSample("tally")
	c, host, link := behindProxy(t, s)
	s.on(t, host, "kept")
	stray, tries := "", 0
	// A claim gets through only on a connection that is open and idle.
	testenv.Eventually(t, patience, func() error {
		tries++
		stray = fmt.Sprint("stray", tries)
		if _, err := host.System.Located(t.Context(), "tally", []string{stray}); err != nil {
			return err
		}
		link.BlockReplies()
		defer link.Unblock()
		if s.Create(within(host.Context(), t, 200*time.Millisecond), stray, &pb.Tally{}) == nil || len(entries(t, c, stray)) == 0 {
			return errors.New("no claim has lost its answer")
		}
		return nil
	})
	awaitOnlyEntry(t, c, "kept", stray)
}
