package lobby

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/client"
	pb "github.com/muster/muster/internal/e2e/lobby/proto/keep/v1"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

var settings = []string{"lobby.chat_rate=1000", "lobby.world_chat_rate=1000", "lobby.request_rate=1000", "lobby.party_size=3", "modes.duel.time_limit=10m"}

func gameBinary(t *testing.T) string {
	path := filepath.Join(t.TempDir(), gameName)
	check(t, os.Symlink(must(os.Executable())(t), path))
	return path
}

// features is what must hold in `muster dev` and on real stores alike.
func features(t *testing.T, c *rig.Cluster) {
	for _, f := range []struct {
		name string
		run  func(*testing.T, *rig.Cluster)
	}{
		{"hooks run in order and their data is kept", hooksInOrder},
		{"hooks change, refuse and follow built-in requests", beforeAndAfter},
		{"an order applies once, and a failed handler changes nothing", orders},
		{"any actor reaches a player", pushes},
		{"a full inbox loses no reward", mail},
		{"a result pays, ranks and rates, online or not", results},
		{"a result that the game fails on comes again", failedResult},
		{"a new login is led back to its battle", ledBack},
		{"a kick reaches into the battles that a player plays and watches", kicks},
		{"friends see each other come, play and go", friends},
		{"two who ask each other at once become friends", crossedRequests},
		{"a blocked player reaches nobody and is not told", blocks},
		{"a party has one leader, and takes only the invited", parties},
		{"a party queues as one team", partyQueue},
		{"rooms are listed, locked and started when ready", rooms},
		{"everyone gets the world's lines in one order", worldChat},
		{"a party's and a room's lines stay inside", groupChats},
		{"direct lines wait for a player who is away", directChat},
		{"an export has everything, and a deletion leaves nothing", exportAndDelete},
	} {
		t.Run(f.name, func(t *testing.T) { f.run(t, c) })
	}
}

func TestInDev(t *testing.T) {
	c := rig.Dev(t, settings...)
	c.Binary = gameBinary(t)
	dev := c.StartDev()
	features(t, c)
	t.Run("a drained Lobby hands over all that it has", func(t *testing.T) {
		id := guest(t, c, "Scout").lobby()
		drained(t, c, id, func() { c.Command([]string{"drain", id}).Start(t).Succeed(rig.Patience) })
	})
	dev.Stop()
}

// person is a signed-in guest.
type person struct {
	*client.Session
	t   *testing.T
	c   *rig.Cluster
	key client.Credential
	ctx context.Context
	id  string
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 2*rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

func guest(t *testing.T, c *rig.Cluster, name string) *person {
	t.Helper()
	p := &person{t: t, c: c, key: client.Guest(client.NewDeviceID(), name)}
	p.signIn()
	return p
}

func (p *person) signIn(options ...client.Option) {
	p.t.Helper()
	p.ctx = patient(p.t)
	p.Session = must(client.Login(p.ctx, p.c.Login, p.key, options...))(p.t)
	p.id = p.PlayerID()
	p.t.Cleanup(p.Close)
}

func (p *person) lobby() string { return p.Lobby().GetNodeId() }

// apart returns a new guest on another Lobby than p's.
func (p *person) apart(name string) *person {
	p.t.Helper()
	for range 200 { // those who do not suit stay, and so load p's Lobby
		if other := guest(p.t, p.c, name); other.lobby() != p.lobby() {
			return other
		}
	}
	p.t.Fatalf("everyone is sent to %s", p.lobby())
	return nil
}

func pair(t *testing.T, c *rig.Cluster) (ann, bob *person) {
	t.Helper()
	ann = guest(t, c, "Ann")
	return ann, ann.apart("Bob")
}

// next passes over events until one of type E.
func next[E proto.Message](p *person) E {
	p.t.Helper()
	return until(p, func(E) bool { return true })
}

func until[E proto.Message](p *person, suits func(E) bool) E {
	p.t.Helper()
	for {
		event, err := p.Next(p.ctx)
		if err != nil {
			p.t.Fatalf("%s waits for a %T: %v", p.id, *new(E), err)
		}
		if e, ok := event.(E); ok && suits(e) {
			return e
		}
	}
}

func (p *person) hero() *pb.Hero {
	p.t.Helper()
	h := new(pb.Hero)
	check(p.t, p.Call(p.ctx, &pb.Show{}, h))
	return h
}

// wantGold also checks that the ledger adds up to it.
func (p *person) wantGold(want int64) {
	p.t.Helper()
	var sum int64
	for page := must(p.Orders(p.ctx, 0))(p.t); len(page) > 0; page = must(p.Orders(p.ctx, page[len(page)-1].GetNumber()))(p.t) {
		for _, o := range page {
			sum += o.GetChange()["gold"]
		}
	}
	if got := must(p.Profile(p.ctx))(p.t).GetWallet()["gold"]; got != want || sum != want {
		p.t.Fatalf("the wallet has %d gold and its ledger %d, want %d", got, sum, want)
	}
}

// leave signs out, and waits until the player's actor knows.
func (p *person) leave(witness *person) {
	p.t.Helper()
	p.Close()
	eventually(p.t, func() error {
		h := new(pb.Hero)
		check(p.t, witness.Call(witness.ctx, &pb.Inspect{PlayerId: p.id}, h))
		if story := h.GetStory(); story[len(story)-1] != "out" {
			return fmt.Errorf("its story is %q", story)
		}
		return nil
	})
}

func (p *person) enter() *client.Battle {
	p.t.Helper()
	b := must(p.Join(p.ctx, must(p.Assignment(p.ctx))(p.t)))(p.t)
	p.t.Cleanup(b.Close)
	return b
}

func duel(a, b *person) (as, bs *client.Battle) {
	a.t.Helper()
	check(a.t, a.Queue(a.ctx, "duel"))
	check(a.t, b.Queue(b.ctx, "duel"))
	return a.enter(), b.enter()
}

func befriend(a, b *person) {
	a.t.Helper()
	must(a.AddFriend(a.ctx, b.id))(a.t)
	must(b.AddFriend(b.ctx, a.id))(a.t)
}

func gather(leader *person, others ...*person) {
	leader.t.Helper()
	for _, p := range others {
		must(leader.InviteToParty(leader.ctx, p.id))(p.t)
		must(p.JoinParty(p.ctx, next[*musterv1.Invitation](p).GetPartyId()))(p.t)
	}
}

func eventually(t *testing.T, holds func() error) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, holds)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return value
	}
}

func failure[T any](_ T, err error) error { return err }

// refused checks an error's code by its name, and a part of its text.
func refused(t *testing.T, err error, code, text string) {
	t.Helper()
	if err == nil || musterv1.CodeOf(err).Name() != code || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %s with %q", err, code, text)
	}
}

// same compares as printed.
func same(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func texts(lines []*musterv1.ChatLine) (all []string) {
	for _, l := range lines {
		all = append(all, l.GetText())
	}
	return all
}
