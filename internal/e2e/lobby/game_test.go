package lobby

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/lobby"
	pb "github.com/muster/muster/internal/e2e/lobby/proto/keep/v1"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const gameName = "keep"

var (
	guild  = actor.NewKind[*pb.Guild]("guild", actor.Durable())
	enlist = actor.NewMethod[*pb.Enlist, *pb.Guild](guild)
	wins   = lobby.NewBoard("wins", lobby.Sum)
	spent  = lobby.NewBoard("spent", lobby.Best)
)

// Under that name, the test binary is a game of its own.
func init() {
	if filepath.Base(os.Args[0]) != gameName {
		return
	}
	muster.Main(contest("duel", 1, 1), contest("pairs", 2, 2), contest("toll", 1, 1), lobby.Boards(wins, spent), enlist.Handle(addMember), lobby.Player(
		lobby.OnCreate(create), lobby.OnSignIn(signedIn), lobby.OnSignOut(tale("out")), lobby.OnResult(pay),
		lobby.Handle(show), lobby.Handle(count), lobby.Handle(kick), lobby.Handle(buy), lobby.Handle(give), lobby.Handle(post), lobby.Handle(joinGuild), lobby.Handle(inspect),
		lobby.Receive(show), lobby.Receive(pin),
		lobby.Before(censor), lobby.Before(takeToll), lobby.Before(note[*musterv1.JoinRoom]), lobby.Before(note[*musterv1.JoinParty]), lobby.After(opened), lobby.After(left)))
}

// contest is won by the team of whoever first sends a Badge.
func contest(name string, teams ...int) muster.Part {
	return battle.Define(name, battle.Config{Teams: teams, Spectators: 1},
		battle.OnCall(func(b *battle.Battle, _ *pb.Guild, p battle.PlayerID, _ *pb.Badge) error {
			b.AddScore(p, 1)
			b.Finish(b.RankByScore())
			return nil
		}))
}

func tale(event string) func(*lobby.Context, *pb.Hero) error {
	return func(_ *lobby.Context, h *pb.Hero) error {
		h.Story = append(h.Story, event)
		return nil
	}
}

func create(c *lobby.Context, h *pb.Hero) error {
	_, err := c.Order(lobby.Order{ID: "welcome", Reason: "Welcome", Change: lobby.Amounts{"gold": 100}})
	return errors.Join(err, tale("create")(c, h))
}

func signedIn(c *lobby.Context, h *pb.Hero) error {
	if c.Profile().GetName() == "Troll" {
		return lobby.Reject("no_trolls")
	}
	return tale("in")(c, h)
}

func pay(c *lobby.Context, h *pb.Hero, r lobby.Result) (lobby.Amounts, error) {
	if slices.Contains(h.GetItems(), "curse") && !slices.Contains(h.GetItems(), "cure") {
		return nil, c.Submit(lobby.NewBoard("missing", lobby.Sum), 1)
	}
	if !r.Won {
		return lobby.Amounts{"gold": -1000}, nil
	}
	return lobby.Amounts{"gold": 10}, c.Submit(wins, 1)
}

func show(_ *lobby.Context, h *pb.Hero, _ *pb.Show) (*pb.Hero, error) { return h, nil }

func count(_ *lobby.Context, h *pb.Hero, _ *pb.Count) (actor.None, error) {
	h.Count++
	return nil, nil
}

func kick(c *lobby.Context, _ *pb.Hero, m *musterv1.Member) (actor.None, error) {
	return kinds.PlayerKick.Ask(c, m.GetPlayerId(), &nodev1.Kick{})
}

func buy(c *lobby.Context, h *pb.Hero, m *pb.Buy) (*pb.Hero, error) {
	first, err := c.Order(lobby.Order{ID: m.GetOrderId(), Reason: "an item", Change: lobby.Amounts{"gold": -m.GetPrice()}})
	if !first {
		return h, err
	}
	h.Items = append(h.Items, m.GetItem())
	if err := errors.Join(c.Submit(spent, m.GetPrice()), c.Push(&pb.Badge{Name: m.GetOrderId()})); err != nil {
		return nil, err
	}
	switch m.GetThen() {
	case "reject":
		return nil, lobby.Reject("second_thoughts")
	case "panic":
		panic("dropped it")
	}
	return h, nil
}

func give(c *lobby.Context, _ *pb.Hero, m *pb.Give) (actor.None, error) {
	return nil, lobby.Grant(c, m.GetPlayerId(), lobby.Order{ID: m.GetOrderId(), Change: lobby.Amounts{"gold": m.GetGold()}})
}

func post(c *lobby.Context, _ *pb.Hero, m *pb.Post) (actor.None, error) {
	for i := range m.GetCount() {
		mail := &musterv1.Mail{MailId: fmt.Sprint(i), Subject: "A coin", Reward: map[string]int64{"gold": 1}}
		if _, err := kinds.PlayerMail.Ask(c, m.GetPlayerId(), mail); err != nil {
			return nil, err
		}
	}
	_, err := kinds.PlayerMail.Ask(c, m.GetPlayerId(), &musterv1.Mail{MailId: "late", Reward: map[string]int64{"gold": 1000}, ExpiresUnixMs: 1})
	return nil, err
}

func joinGuild(c *lobby.Context, _ *pb.Hero, _ *pb.Enlist) (*pb.Guild, error) {
	return enlist.Ask(c, "knights", &pb.Enlist{PlayerId: c.PlayerID()})
}

func addMember(c *actor.Context, g *pb.Guild, m *pb.Enlist) (*pb.Guild, error) {
	var err error
	for _, member := range g.GetMembers() {
		err = errors.Join(err, lobby.Push(c, member, m))
	}
	g.Members = append(g.Members, m.GetPlayerId())
	// One operation id: the repeat does nothing, and another type of message is not taken for one.
	once := actor.WithOperation(c, "enlisted")
	for _, message := range []proto.Message{&pb.Show{}, &pb.Badge{Name: "knight"}, &pb.Badge{Name: "knight"}, &pb.Badge{Name: "knight"}} {
		err = errors.Join(err, lobby.Tell(once, m.GetPlayerId(), message))
	}
	return g, errors.Join(err, lobby.Push(c, m.GetPlayerId(), g))
}

func pin(_ *lobby.Context, h *pb.Hero, m *pb.Badge) (actor.None, error) {
	h.Items = append(h.Items, m.GetName())
	return nil, nil
}

func inspect(c *lobby.Context, _ *pb.Hero, m *pb.Inspect) (*pb.Hero, error) {
	return lobby.Ask[*pb.Hero](c, m.GetPlayerId(), &pb.Show{})
}

func censor(_ *lobby.Context, _ *pb.Hero, m *musterv1.Say) error {
	if strings.Contains(m.GetText(), "spam") {
		return lobby.Reject("spam")
	}
	m.Text = strings.ReplaceAll(m.GetText(), "darn", "****")
	return nil
}

// takeToll charges for the queue of the mode "toll", and of one that does not exist.
func takeToll(c *lobby.Context, h *pb.Hero, m *musterv1.JoinQueue) error {
	if m.GetMode() == "toll" && slices.Contains(h.GetItems(), "diary") {
		return note(c, h, m)
	}
	if !slices.Contains([]string{"toll", "chess"}, m.GetMode()) {
		return nil
	}
	_, err := c.Order(lobby.Order{ID: kinds.NewID(), Reason: "toll", Change: lobby.Amounts{"gold": -5}})
	return err
}

// note makes a request write, and read nothing, for those who have a diary.
func note[M proto.Message](c *lobby.Context, h *pb.Hero, _ M) error {
	if !slices.Contains(h.GetItems(), "diary") {
		return nil
	}
	return tale("noted")(c, h)
}

func opened(c *lobby.Context, h *pb.Hero, _ *musterv1.OpenRoom, room *musterv1.Room) error {
	return tale("opened "+room.GetRoomId())(c, h)
}

func left(c *lobby.Context, h *pb.Hero, _ *musterv1.LeaveRoom, _ actor.None) error {
	return errors.Join(tale("left")(c, h), errors.New("the diary is full"))
}
