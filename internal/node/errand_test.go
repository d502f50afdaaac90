package node

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestAnErrandRunsAgainOnlyAfterItsFailureIsKnown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		frozen, runs := errors.New("a peer is frozen"), 0
		e := &errand{work: func() error {
			time.Sleep(3 * time.Second)
			if runs++; runs == 1 {
				return frozen
			}
			return nil
		}}
		for i, want := range []struct {
			finished bool
			err      error
		}{{}, {err: frozen}, {}, {finished: true}, {finished: true}} {
			if finished, err := e.await(2 * time.Second); finished != want.finished || !errors.Is(err, want.err) {
				t.Errorf("request %d got %t and %v", i, finished, err)
			}
		}
		if runs != 2 {
			t.Errorf("it ran %d times", runs)
		}
	})
}
