package actorsys

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func TestRoomGoesToThoseWhoHaveWaitedLongestAndWakesNoOthers(t *testing.T) {
	for name, full := range map[string]*route{"letters": {flying: routeLetters}, "bytes": {flying: 5, bytes: routeBytes}} {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { tryWaitlist(t, full) }) })
	}
}

func tryWaitlist(t *testing.T, r *route) {
	const size = 100
	var (
		used    [5]func()
		errs    [5]error
		cancels [5]func()
	)
	for i := range used {
		ctx, cancel := context.WithCancel(t.Context())
		cancels[i] = cancel
		r.mu.Lock()
		go func() { used[i], errs[i] = r.awaitRoom(ctx, size) }()
		synctest.Wait()
	}
	expect := func(want ...int) {
		t.Helper()
		synctest.Wait()
		var in []int
		for i, u := range used {
			if u != nil {
				in = append(in, i)
			}
		}
		if !slices.Equal(in, want) || !r.isFull() {
			t.Fatalf("%v have room, and the route is full: %t; want %v, and none for a newcomer", in, r.isFull(), want)
		}
	}
	cancels[1]()
	expect()
	if musterv1.CodeOf(errs[1]) != mailboxFull {
		t.Errorf("the one who gave up got %v", errs[1])
	}

	r.mu.Lock()
	r.flying -= 2
	r.release(nil, 2, min(r.bytes, 2*size))
	r.unlock()
	expect(0, 2)

	used[0]() // its letter went straight into a mailbox, so its room is free again
	expect(0, 2, 3)
	used[2]()
	expect(0, 2, 3, 4)
	used[3]()
	used[4]()
	if err := errors.Join(errs[2:]...); err != nil || r.waitlist != nil || r.isFull() {
		t.Errorf("in the end: %v, the waitlist is %+v, and the route is full: %t", err, r.waitlist, r.isFull())
	}
}
