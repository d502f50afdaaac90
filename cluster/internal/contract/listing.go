package contract

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/cluster"
)

func entriesAreListed(w *world) {
	w.must(named(w.list()))
	self := cluster.Entry{
		ID: "b", Role: cluster.Battle, Zone: "eu-1", Region: "eu",
		Addr: "127.0.0.1:1", PublicAddr: "127.0.0.1:2", WebSocketURL: "ws://127.0.0.1:3/ws", OpsAddr: "127.0.0.1:4",
		PID: 5, Build: "v1", Content: "c1", Modes: []string{"duel"}, Apps: []string{"showroom"}, Ability: 6, Capacity: 10,
	}
	m := w.joinAs(self, cluster.Options{})
	self.Incarnation, self.State, self.Band = 1, cluster.Serving, cluster.Middle
	w.must(leased(m, "b.1", true))
	if got := m.Nodes(); !reflect.DeepEqual(got, []cluster.Entry{self}) {
		w.Errorf("the first view is %+v, want only %+v", got, self)
	}

	w.worker("a")
	w.joinAs(cluster.Entry{ID: "z", Role: cluster.Login}, cluster.Options{})
	listed := w.list()
	w.must(named(listed, "z.1", "a.1", "b.1"))
	if !reflect.DeepEqual(listed[2], self) {
		w.Errorf("listed as %+v, want %+v", listed[2], self)
	}
}

func membersSeeNodesComeAndGo(w *world) {
	a := w.worker("a")
	for _, id := range []string{"b", "c"} { // twice, since a watch fires only once
		other := w.worker(id)
		w.must(named(other.Nodes(), "a.1", id+".1"))
		w.awaitView(a, "a.1", id+".1")

		w.must(other.Leave(w.context()))
		w.must(leased(other, id+".1", false))
		w.must(named(w.list(), "a.1"))
		w.awaitView(a, "a.1")
		w.must(other.Leave(w.context()))
	}
}

func reportsArrive(w *world) {
	manager, other, worker := w.manager(), w.worker("other"), w.worker("worker")
	sees := func(m *cluster.Member) {
		w.Helper()
		w.eventually(func() error {
			if got, _ := m.Lookup("worker.1"); !reflect.DeepEqual(got, worker.Self()) {
				return fmt.Errorf("%s sees %+v, want %+v", m.Self().ID, got, worker.Self())
			}
			return nil
		})
	}
	// On its timer alone, the manager would need more than a minute for these.
	ctx := w.context()
	for range 10 {
		for _, ability := range []int{100, 0} {
			worker.SetAbility(ability)
			sees(manager)
		}
	}
	w.must(ctx.Err())

	worker.SetAbility(7)
	sees(manager)
	worker.SetState(cluster.Draining)
	sees(manager)
	sees(other)
}

func namesAreFresh(w *world) {
	a := w.worker("a")
	expect := func(want ...string) {
		w.Helper()
		names, err := a.Names(w.context())
		w.must(err)
		if !slices.Equal(names, want) {
			w.Fatalf("names are %v, want %v", names, want)
		}
		w.must(named(a.Nodes(), want...))
	}
	for i := range 5 {
		id := fmt.Sprint("b", i)
		b := w.worker(id)
		expect("a.1", id+".1")
		w.must(b.Leave(w.context()))
		expect("a.1")
	}
}

func sameIDIsRefused(w *world) {
	first := w.worker("a")
	_, err := cluster.Join(w.context(), w.Registry("a"), cluster.Entry{ID: "a", Role: cluster.Login}, cluster.Options{})
	if !errors.Is(err, cluster.ErrNameTaken) {
		w.Errorf("the second Join returned %v", err)
	}
	if got := w.list(); !reflect.DeepEqual(got, []cluster.Entry{first.Self()}) {
		w.Errorf("the list is now %+v", got)
	}
}

func unreadableEntryIsAlive(w *world) {
	manager, s := w.manager(), w.session()
	w.must(s.Create(w.context(), "garbled.1", []byte("{")))
	w.must(s.Create(w.context(), "newer.3", []byte(`{"format":2,"id":"newer","incarnation":3,"role":"battle","state":"serving"}`)))
	w.must(s.Create(w.context(), "not-a-node", nil))

	w.awaitView(manager, "manager.1", "garbled.1", "newer.3")
	if _, err := manager.Pick(cluster.Query{Role: cluster.Battle}); !errors.Is(err, cluster.ErrNoNode) {
		w.Errorf("Pick returned %v", err)
	}
}

func generationsAreUnique(w *world) {
	members := []*cluster.Member{w.worker("a"), w.worker("b"), w.worker("c")}
	expect := func(want uint64) {
		w.Helper()
		if got, err := members[0].Generation(w.context()); got != want || err != nil {
			w.Fatalf("the generation is %d (%v), want %d", got, err, want)
		}
	}
	expect(0)

	ctx, got := w.context(), make([]uint64, 9)
	var raises errgroup.Group
	for i := range got {
		raises.Go(func() (err error) {
			got[i], err = members[i%len(members)].RaiseGeneration(ctx, 0)
			return err
		})
	}
	w.must(raises.Wait())
	if slices.Sort(got); !slices.Equal(got, []uint64{1, 2, 3, 4, 5, 6, 7, 8, 9}) {
		w.Errorf("the raises returned %v", got)
	}

	if raised, err := members[1].RaiseGeneration(ctx, 1<<60); raised != 1<<60+1 || err != nil {
		w.Errorf("a raise over a floor returned %d, %v", raised, err)
	}
	if raised, err := members[1].RaiseGeneration(ctx, math.MaxUint64); err == nil {
		w.Errorf("a raise past the largest number returned %d", raised)
	}
	w.must(members[1].Leave(ctx))
	expect(1<<60 + 1)
}

func burstSpreads(w *world) {
	workers := map[string]*cluster.Member{"a": w.worker("a"), "b": w.worker("b")}
	manager := w.manager()
	for i := 1; i <= 100; i++ {
		picked, err := manager.Pick(cluster.Query{Role: cluster.Battle})
		w.must(err)
		worker := workers[picked.ID]
		worker.SetAbility(worker.Self().Ability + 1)
		if i == 40 { // let the reports overtake the burst
			w.eventually(func() error {
				for id, worker := range workers {
					if seen, _ := manager.Lookup(id + ".1"); seen.Ability != worker.Self().Ability {
						return fmt.Errorf("the manager sees ability %d on %s", seen.Ability, id)
					}
				}
				return nil
			})
		}
	}
	if a, b := workers["a"].Self().Ability, workers["b"].Self().Ability; a != b {
		w.Errorf("the picks went %d to %d", a, b)
	}
}
