package battle_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/muster/muster/game/battle"
	pb "github.com/muster/muster/game/battle/internal/proto/coins/v1"
	"github.com/muster/muster/internal/replica"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const sightRange = 30

var (
	chests    = battle.NewClass[*pb.Chest](battle.Within(sightRange), battle.OwnerFields("secret", "stock"))
	teamCoins = battle.NewClass[*pb.Coin](battle.OwnersTeam())
	letters   = battle.NewClass[*pb.Note](battle.When(func(_ *battle.Battle, viewer battle.PlayerID, e battle.Entity[*pb.Note]) bool {
		return strings.Contains(e.View().Text, string(viewer))
	}), battle.Priority(0.5))
	allKinds = battle.Classes{runners, chests, teamCoins, letters}
)

// picture is what a client holds, by entity id.
type picture map[uint32]held

type held struct {
	class protoreflect.MessageType
	owner string
	state string // its deterministic encoding
}

func hold(owner string, m proto.Message) held {
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(m)
	return held{m.ProtoReflect().Type(), owner, string(data)}
}

// due works out what a player should see, without package replica.
func due(b *battle.Battle, p battle.PlayerID) picture {
	var eyes []battle.Positioned
	seen := picture{}
	show := func(id uint32, owner battle.PlayerID, m proto.Message, relevant bool) {
		if at, ok := m.(battle.Positioned); ok && owner == p {
			eyes = append(eyes, at)
		}
		if relevant || owner == p {
			seen[id] = hold(string(owner), m)
		}
	}
	for e := range runners.All(b) {
		show(e.ID(), e.Owner(), e.View(), true)
	}
	for e := range teamCoins.All(b) {
		show(e.ID(), e.Owner(), e.View(), e.Owner() != battle.Server && b.TeamOf(e.Owner()) == b.TeamOf(p))
	}
	for e := range letters.All(b) {
		show(e.ID(), e.Owner(), e.View(), strings.Contains(e.View().Text, string(p)))
	}
	for e := range chests.All(b) {
		show(e.ID(), e.Owner(), e.View(), false)
	}
	for e := range chests.All(b) {
		if e.Owner() != p && slices.ContainsFunc(eyes, func(eye battle.Positioned) bool { return battle.Distance(eye, e.View()) <= sightRange }) {
			public := proto.CloneOf(e.View())
			public.Secret, public.Stock = "", nil
			seen[e.ID()] = hold(string(e.Owner()), public)
		}
	}
	return seen
}

// scramble changes one thing at some depth. Its values are few, so fields often change back.
func scramble(r *rand.Rand, m protoreflect.Message, depth int) {
	field := m.Descriptor().Fields().Get(r.IntN(m.Descriptor().Fields().Len()))
	deeper := func(v protoreflect.Value) {
		if depth < 3 {
			scramble(r, v.Message(), depth+1)
		}
	}
	switch {
	case r.IntN(8) == 0:
		m.Clear(field)
	case field.IsMap():
		entries, key := m.Mutable(field).Map(), scalar(r, field.MapKey()).MapKey()
		switch {
		case r.IntN(3) == 0:
			entries.Clear(key)
		case field.MapValue().Message() != nil:
			deeper(entries.Mutable(key))
		default:
			entries.Set(key, scalar(r, field.MapValue()))
		}
	case field.IsList():
		list := m.Mutable(field).List()
		at := r.IntN(list.Len() + 1)
		if at == list.Len() {
			list.Append(list.NewElement())
		}
		switch {
		case r.IntN(6) == 0:
			list.Truncate(at)
		case field.Message() != nil:
			deeper(list.Get(at))
		default:
			list.Set(at, scalar(r, field))
		}
	case field.Message() != nil:
		deeper(m.Mutable(field))
	default:
		m.Set(field, scalar(r, field))
	}
}

func scalar(r *rand.Rand, field protoreflect.FieldDescriptor) protoreflect.Value {
	i := r.IntN(4)
	wide, text := []int64{0, 1, -300, 1<<62 + 1<<30 + 1}[i], []string{"", "ab", "cd \u00e9", "__proto__"}[i]
	return protoreflect.ValueOf(map[string]any{
		"bool": i%2 == 1, "string": text, "bytes": []byte(text), "enum": protoreflect.EnumNumber(i - 1),
		"float": []float32{0, 0.1, -25, 50}[i], "double": float64(wide) / 7,
		"int32": int32(wide), "sint32": int32(wide), "uint32": uint32(wide), "fixed32": uint32(wide),
		"int64": wide, "sint64": wide, "sfixed64": wide, "uint64": uint64(wide),
	}[field.Kind().String()])
}

func stir[T proto.Message](b *battle.Battle, class battle.Class[T], state T, edits int) {
	r := b.Rand()
	owners := append(b.Players(), battle.Server, battle.Server, battle.Server)
	if r.IntN(8) == 0 {
		class.Spawn(b, owners[r.IntN(len(owners))], state)
	}
	for e := range class.All(b) {
		switch chance := r.IntN(100); {
		case chance < 2:
			e.Remove()
		case chance < 6:
			e.SetOwner(owners[r.IntN(len(owners))])
		case chance < 60:
			for range 1 + r.IntN(edits) {
				scramble(r, e.Edit().ProtoReflect(), 0)
			}
		}
	}
}

// weather is what happens in one battle.
type weather struct {
	events    bool // reliable ones
	large     bool // changes too big for a datagram
	bandwidth int
	moves     bool // the battle is saved and loaded now and then, with packets on their way
}

// remote is a client behind a bad network.
type remote struct {
	id     string
	joined *musterv1.Joined
	mirror *replica.Mirror
	has    picture
	// history holds what the client was due after each tick, and reached the earliest
	// of those ticks that explains what it has had of each entity.
	history []picture
	reached map[uint32]int
	events  []int

	stream    []*musterv1.Frame // the reliable channel
	datagrams []packet[*musterv1.Frame]
	reports   []packet[*musterv1.Report]
	trace     []traced
}

type packet[T any] struct {
	due     int
	payload T
}

// traced is a delta as it arrived, and what the client then had.
type traced struct {
	delta    *musterv1.Delta
	reliable bool
	report   *musterv1.Report
	has      picture
}

// post loses a fifth of the packets, doubles a fifth and holds a fifth back.
func post[T any](r *rand.Rand, queue []packet[T], now int, payload T) []packet[T] {
	for range []int{0, 1, 1, 1, 2}[r.IntN(5)] {
		delay := 0
		if r.IntN(5) == 0 {
			delay = 1 + r.IntN(6)
		}
		queue = append(queue, packet[T]{now + delay, payload})
	}
	return queue
}

func collect[T any](r *rand.Rand, queue []packet[T], now int, take func(T)) []packet[T] {
	r.Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
	return slices.DeleteFunc(queue, func(p packet[T]) bool {
		if p.due <= now {
			take(p.payload)
		}
		return p.due <= now
	})
}

func (c *remote) receive(t *testing.T, mode *sim.Mode, f *musterv1.Frame, reliable bool) {
	if d := f.GetDelta(); d != nil && c.mirror != nil {
		changes, err := c.mirror.Apply(d, reliable)
		if err != nil {
			t.Fatalf("%s: %v: %v", c.id, err, d)
		}
		if !slices.IsSortedFunc(changes, func(a, b replica.Change) int { return int(a.Kind - b.Kind) }) {
			t.Fatalf("%s: changes out of order: %v", c.id, changes)
		}
		for _, change := range changes {
			m := mode.Classes[change.Class].Type.New().Interface()
			if err := proto.Unmarshal(change.State, m); err != nil {
				t.Fatal(err)
			}
			if c.has[change.ID] = hold(change.Owner, m); change.Kind == replica.Removed {
				delete(c.has, change.ID)
			}
			c.explain(t, change.ID, 0)
		}
		c.trace = append(c.trace, traced{d, reliable, c.mirror.Report(), maps.Clone(c.has)})
	}
	switch event, _ := f.GetEvent().UnmarshalNew(); event := event.(type) {
	case *musterv1.Joined:
		c.joined, c.mirror = event, replica.NewMirror(len(event.GetClasses()))
	case *pb.Note:
		tick, _ := strconv.Atoi(event.Text)
		c.events = append(c.events, tick)
		for id := range c.history[tick] {
			c.explain(t, id, tick)
		}
		for id := range c.has {
			c.explain(t, id, tick)
		}
	}
}

// explain fails unless the client's entity is as the server had it at this tick or
// later, and no older than what the client had before.
func (c *remote) explain(t *testing.T, id uint32, tick int) {
	for at := max(tick, c.reached[id]); at < len(c.history); at++ {
		if c.history[at][id] == c.has[id] {
			c.reached[id] = at
			return
		}
	}
	t.Fatalf("%s has entity %d as %q of %q, which it has not been since tick %d", c.id, id, c.has[id].state, c.has[id].owner, max(tick, c.reached[id]))
}

// storm plays a battle of random changes over a bad network, lets it fall still, and
// checks every client on the way and at the end.
func storm(t *testing.T, seed uint64, w weather) []*remote {
	const busyTicks, calmTicks, lateJoin = 120, 80, 40
	var tick int
	var announced []int
	h := hostOf(t, battle.Config{Classes: allKinds, Bandwidth: w.bandwidth}, sim.Params{Seed: seed}, battle.OnTick(func(b *battle.Battle, _ *pb.Round) {
		if tick >= busyTicks {
			return
		}
		r := b.Rand()
		if w.events && r.IntN(6) == 0 {
			b.Send(battle.Everyone(), &pb.Note{Text: strconv.Itoa(tick)})
			announced = append(announced, tick)
		}
		stir(b, runners, &pb.Runner{}, 1)
		stir(b, teamCoins, &pb.Coin{}, 1)
		stir(b, letters, &pb.Note{}, 1)
		stir(b, chests, &pb.Chest{Gold: 1}, 6)
		for e := range chests.All(b) {
			if w.large && r.IntN(40) == 0 {
				e.Edit().Marks = make([]int32, 300+r.IntN(3))
			}
		}
	}))
	r := rand.New(rand.NewPCG(seed, 1))
	clients, byID := []*remote{{id: "a"}, {id: "b"}, {id: "c"}, {id: "d"}}, map[string]*remote{}
	for _, c := range clients {
		c.has, c.reached, byID[c.id] = picture{}, map[uint32]int{}, c
	}
	h.join("a", "b", "c")

	sent, lastSent := map[bool]int{}, 0
	for tick = 0; tick < busyTicks+calmTicks; tick++ {
		if tick == lateJoin {
			h.join("d")
		}
		if w.moves && tick > lateJoin && tick < busyTicks+calmTicks/2 && r.IntN(5) == 0 {
			h.reload(true)
		}
		h.Tick()
		for _, c := range clients {
			c.history = append(c.history, due((*battle.Battle)(h.Battle), battle.PlayerID(c.id)))
		}
		h.Flush(func(id string, f *musterv1.Frame, reliable bool) {
			if f.GetDelta() != nil {
				sent[reliable], lastSent = sent[reliable]+1, tick
			}
			if c := byID[id]; reliable {
				c.stream = append(c.stream, f)
			} else if c.datagrams = post(r, c.datagrams, tick, proto.CloneOf(f)); proto.Size(f.GetDelta()) > replica.MaxDatagram {
				t.Fatalf("a datagram of %d bytes", proto.Size(f.GetDelta()))
			}
		})
		for _, c := range clients {
			heard := len(c.trace)
			c.datagrams = collect(r, c.datagrams, tick, func(f *musterv1.Frame) { c.receive(t, h.Mode(), f, false) })
			for ; len(c.stream) > 0 && r.IntN(3) > 0; c.stream = c.stream[1:] {
				c.receive(t, h.Mode(), c.stream[0], true)
			}
			if len(c.trace) > heard {
				c.reports = post(r, c.reports, tick, c.mirror.Report())
			}
			c.reports = collect(r, c.reports, tick, func(report *musterv1.Report) { h.Report(c.id, report) })
		}
	}

	if h.Result() != nil {
		t.Fatalf("the battle failed: %s", h.log.String())
	}
	for _, c := range clients {
		if want := c.history[tick-1]; !maps.Equal(c.has, want) {
			t.Errorf("%s ends with\n%v, want\n%v", c.id, c.has, want)
		}
	}
	if !slices.Equal(byID["a"].events, announced) {
		t.Errorf("got the events %v, want %v", byID["a"].events, announced)
	}
	if lastSent > tick-10 {
		t.Errorf("a delta was still sent in tick %d", lastSent)
	}
	if !w.events && !w.large && sent[true] > len(clients) || sent[false] < sent[true] {
		t.Errorf("%d deltas went reliably and %d did not", sent[true], sent[false])
	}
	return clients
}

var weathers = []weather{
	{}, {events: true}, {events: true, large: true}, {bandwidth: 2 << 10}, {events: true, large: true, bandwidth: 4 << 10},
	{moves: true}, {moves: true, events: true, large: true, bandwidth: 4 << 10},
}

func TestClientsConvergeAndKeepTheOrderUnderLossDuplicationAndReordering(t *testing.T) {
	for seed := range uint64(42) {
		w := weathers[int(seed)%len(weathers)]
		t.Run(fmt.Sprintf("seed %d %+v", seed, w), func(t *testing.T) { storm(t, seed, w) })
	}
}
