package trust

import (
	"crypto/rand"
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// tryPasses shows a door all that resembles the right pass. eve is another player.
func (s *site) tryPasses(t *testing.T, door rig.Door, right pass.Claims, eve *musterv1.SignedIn) {
	s.try("tcp", door.Addr)
	signed := func(change func(*pass.Claims)) string {
		c := right
		c.Expires = time.Now().Add(time.Hour)
		change(&c)
		return s.keys.Sign(c)
	}
	eves := signed(func(c *pass.Claims) { c.Player = eve.GetPlayerId() })
	for what, shown := range map[string]string{
		"no pass":                    "",
		"the player's id":            right.Player,
		"another's, rewritten":       rewrite(t, eves, eve.GetPlayerId(), right.Player),
		"another cluster's":          s.foreign.Sign(right),
		"another node's":             signed(func(c *pass.Claims) { c.Door = s.each(cluster.Login)[0].ID }),
		"another node's and expired": signed(func(c *pass.Claims) { c.Door, c.Expires = "lobby-gone", time.Unix(1, 0) }),
		"a token":                    eve.GetToken().GetToken(),
		"the admin token":            s.keys.AdminToken(),
	} {
		s.refused(t, what, s.enter(t, door, shown), musterv1.Code_CODE_PASS_INVALID)
	}
	s.refused(t, "an expired pass", s.enter(t, door, signed(func(c *pass.Claims) { c.Expires = time.Now().Add(-time.Second) })), musterv1.Code_CODE_PASS_EXPIRED)
	// Even the cluster's signature opens only what the player has a place in.
	misplaced := []musterv1.Code{musterv1.Code_CODE_PASS_EXPIRED, musterv1.Code_CODE_REPLACED, musterv1.Code_CODE_FORBIDDEN, musterv1.Code_CODE_FINISHED}
	s.refused(t, "another player in this session or battle", s.enter(t, door, eves), misplaced...)
	s.refused(t, "another session or battle", s.enter(t, door, signed(func(c *pass.Claims) { c.Subject = "over" })), misplaced...)
	s.tryWithoutHello(t, door)
}

func (s *site) enter(t *testing.T, door rig.Door, shown string) error {
	t.Helper()
	w := door.Dial(t)
	defer w.Close()
	_, err := w.Hello(&musterv1.Hello{Pass: shown, Udp: true})
	return err
}

// tryResumes needs a link that has come through door with the pass used. It leaves it.
func (s *site) tryResumes(t *testing.T, door rig.Door, w *rig.Wire, secret, used string) {
	s.secrets = append(s.secrets, secret, used)
	s.refused(t, "a used pass", s.enter(t, door, used), musterv1.Code_CODE_PASS_USED)
	resume := func(door rig.Door, secret string) error {
		next, _, err := w.Resume(door, &musterv1.Hello{Resume: secret})
		next.Close()
		return err
	}
	for what, shown := range map[string]string{"a made-up secret": rand.Text(), "a part of the secret": secret[1:], "a pass as the secret": used} {
		s.refused(t, what, resume(door, shown), musterv1.Code_CODE_RESUME_FAILED)
	}
	for _, e := range s.nodes {
		if e.WebSocketURL != "" && e.WebSocketURL != door.Addr && e.PublicAddr != door.Addr {
			s.refused(t, "the secret at another node", resume(s.doors(e)["tcp"], secret), musterv1.Code_CODE_RESUME_FAILED)
		}
	}
	s.tryNodesMessages(t, w) // which also shows that the link has lived through all that
	next, _, err := w.Resume(door, &musterv1.Hello{Resume: secret})
	check(t, err)
	w = next
	w.Leave()
	s.refused(t, "the secret of a link that has left", resume(door, secret), musterv1.Code_CODE_RESUME_FAILED)
}

// tryNodesMessages sends what only a node may. A battle that has not begun takes no call at all.
func (s *site) tryNodesMessages(t *testing.T, w *rig.Wire) {
	for _, m := range []proto.Message{&nodev1.Admit{AccountId: "x"}, &nodev1.Kick{}, &nodev1.DrainNode{}, &musterv1.Result{}} {
		s.refused(t, string(proto.MessageName(m)), w.Ask(m, nil), musterv1.Code_CODE_UNKNOWN_MESSAGE, musterv1.Code_CODE_CONFLICT)
	}
}

// signInAt signs guests in until one is led to this Lobby.
func (s *site) signInAt(t *testing.T, lobby string) (in *musterv1.SignedIn) {
	testenv.Eventually(t, rig.Patience, func() error {
		if in = s.signIn(t, ""); in.GetLobby().GetNodeId() != lobby {
			return errors.New("nobody is led to " + lobby)
		}
		return nil
	})
	return in
}

func (s *site) tryLobbies(t *testing.T) {
	eve := s.signIn(t, "")
	for _, e := range s.each(cluster.Lobby) {
		for carrier, door := range s.doors(e) {
			t.Run(carrier, func(t *testing.T) {
				ann := s.signInAt(t, e.ID)
				right := ann.GetLobby().GetPass()
				claims, w := must(s.keys.Verify(right, e.ID, time.Now()))(t), door.Dial(t)
				secret := must(w.Hello(&musterv1.Hello{Pass: right}))(t).GetResume()
				s.tryPasses(t, door, claims, eve)
				var profile musterv1.Profile
				if check(t, w.Ask(&musterv1.GetProfile{}, &profile)); profile.GetPlayerId() != ann.GetPlayerId() {
					t.Errorf("the pass of %s led to %v", ann.GetPlayerId(), &profile)
				}
				s.tryResumes(t, door, w, secret, right)
			})
		}
	}
	t.Run("lapsed", s.tryLapsed)
}

// tryLapsed shows the pass and the secret of sessions that are over.
func (s *site) tryLapsed(t *testing.T) {
	enter := func(in *musterv1.SignedIn) (door rig.Door, w *rig.Wire, secret string) {
		door = rig.Doors(in.GetLobby(), s.tls)["tcp"]
		w = door.Dial(t)
		return door, w, must(w.Hello(&musterv1.Hello{Pass: in.GetLobby().GetPass()}))(t).GetResume()
	}
	// A link that has ended lets its client read the reason, and answers nothing.
	askAgain := func(door rig.Door, w *rig.Wire, secret string) (*rig.Wire, error) {
		w, _, err := w.Resume(door, &musterv1.Hello{Resume: secret})
		if err == nil {
			err = w.Ask(&musterv1.GetProfile{}, nil)
		}
		return w, err
	}
	first := s.signIn(t, "")
	token := first.GetToken().GetToken()
	door, w, secret := enter(s.signIn(t, token))
	s.refused(t, "the unused pass of an earlier session", s.enter(t, rig.Doors(first.GetLobby(), s.tls)["tcp"], first.GetLobby().GetPass()),
		musterv1.Code_CODE_REPLACED, musterv1.Code_CODE_PASS_EXPIRED)
	newest := s.signIn(t, token)
	s.refused(t, "the link of an earlier session", w.Reason(), musterv1.Code_CODE_REPLACED)
	_, err := askAgain(door, w, secret)
	s.refused(t, "its secret", err, musterv1.Code_CODE_REPLACED, musterv1.Code_CODE_RESUME_FAILED)

	door, w, secret = enter(newest)
	for away := 1500 * time.Millisecond; ; away *= 2 { // past node.resume_grace, unless the node has stalled
		w.Close()
		time.Sleep(away)
		if w, err = askAgain(door, w, secret); err != nil || away > rig.Patience {
			break
		}
	}
	s.refused(t, "a secret after its grace", err, musterv1.Code_CODE_CONNECTION_LOST, musterv1.Code_CODE_RESUME_FAILED)
}

// tryOthersThings has a player who is rightly inside reach for what is another's.
func (s *site) tryOthersThings(t *testing.T) {
	ctx := t.Context()
	ann, bob, eve := s.player(t), s.player(t), s.player(t)
	party := must(ann.InviteToParty(ctx, bob.PlayerID()))(t).GetPartyId()
	s.refused(t, "a party without its invitation", second(eve.JoinParty(ctx, party)), musterv1.Code_CODE_FORBIDDEN, musterv1.Code_CODE_NOT_FOUND)
	must(bob.JoinParty(ctx, party))(t)
	s.refused(t, "a member kicks the leader", bob.KickFromParty(ctx, ann.PlayerID()), musterv1.Code_CODE_FORBIDDEN)
	s.refused(t, "a member takes the lead", bob.HandOverParty(ctx, bob.PlayerID()), musterv1.Code_CODE_FORBIDDEN)
	check(t, bob.LeaveParty(ctx))
	check(t, ann.LeaveParty(ctx))

	room := must(ann.OpenRoom(ctx, "arena", client.Locked(password)))(t).GetRoomId()
	s.refused(t, "a room without its password", second(eve.JoinRoom(ctx, room)), musterv1.Code_CODE_WRONG_PASSWORD)
	must(bob.JoinLockedRoom(ctx, room, password))(t)
	s.refused(t, "a guest kicks the host", bob.KickFromRoom(ctx, ann.PlayerID()), musterv1.Code_CODE_FORBIDDEN)
	s.refused(t, "a guest starts the room", bob.StartRoom(ctx), musterv1.Code_CODE_FORBIDDEN)

	must(ann.Say(ctx, client.RoomChat(), "for the room"))(t)
	must(ann.Say(ctx, client.DirectChat(bob.PlayerID()), "for Bob"))(t)
	for _, chat := range []client.Chat{client.RoomChat(), client.DirectChat(ann.PlayerID())} {
		if lines, _ := eve.History(ctx, chat); len(lines) > 0 {
			t.Errorf("a third player reads %v", lines)
		}
		if lines := must(bob.History(ctx, chat))(t); len(lines) != 1 {
			t.Errorf("the hearer reads %v", lines)
		}
	}
	// Naming another's session neither takes it nor ends it.
	var in musterv1.SignedIn
	err := s.login(t, "tcp").Ask(&musterv1.SignIn{AfterSession: ann.SessionID(), Credential: &musterv1.SignIn_Token{Token: eve.Token().GetToken()}}, &in)
	if s.refused(t, "another's session", err, musterv1.Code_CODE_REPLACED); must(ann.Profile(ctx))(t).GetPlayerId() != ann.PlayerID() {
		t.Error("Ann is somebody else")
	}
}

func second[T any](_ T, err error) error { return err }

// duelAt starts duels until one is on this worker, and returns its players.
func (s *site) duelAt(t *testing.T, worker string) (players [2]*client.Session) {
	testenv.Eventually(t, rig.Patience, func() error {
		for i := range players {
			players[i] = s.player(t)
			check(t, players[i].Queue(t.Context(), "duel"))
		}
		must(players[1].Assignment(t.Context()))(t)
		if must(players[0].Assignment(t.Context()))(t).GetBattle().GetNodeId() != worker {
			return errors.New("no battle is on " + worker)
		}
		return nil
	})
	return players
}

// Only one of a duel's players comes, so that it never begins and cannot be won by a forfeit.
func (s *site) tryWorkers(t *testing.T) {
	eve := s.signIn(t, "")
	for _, e := range s.each(cluster.Battle) {
		for carrier, door := range s.doors(e) {
			t.Run(carrier, func(t *testing.T) {
				ann := s.duelAt(t, e.ID)[0]
				right := must(ann.FindBattle(t.Context()))(t).GetBattle().GetPass()
				claims, w := must(s.keys.Verify(right, e.ID, time.Now()))(t), door.Dial(t)
				secret := must(w.Hello(&musterv1.Hello{Pass: right}))(t).GetResume()
				var joined musterv1.Joined
				if check(t, w.Next().GetEvent().UnmarshalTo(&joined)); joined.GetPlayerId() != ann.PlayerID() {
					t.Errorf("the pass of %s led to %v", ann.PlayerID(), &joined)
				}
				s.tryPasses(t, door, claims, eve)
				s.refused(t, "a pass to a Lobby", s.enter(t, door, s.signIn(t, "").GetLobby().GetPass()), musterv1.Code_CODE_PASS_INVALID)
				claims.Expires = time.Now().Add(time.Hour)
				s.wantNoSeat(t, "a battle's pass", strings.TrimSuffix(e.WebSocketURL, "ws")+"?pass="+s.keys.Sign(claims), public, "pass_invalid")
				s.tryResumes(t, door, w, secret, right)
			})
		}
		t.Run("the SDK replaces an expired pass", func(t *testing.T) {
			ann := s.duelAt(t, e.ID)[0]
			place := must(ann.FindBattle(t.Context()))(t)
			claims := must(s.keys.Verify(place.GetBattle().GetPass(), e.ID, time.Now()))(t)
			claims.Expires = time.Now().Add(-time.Second)
			place.Battle.Pass = s.keys.Sign(claims)
			must(ann.Join(t.Context(), place))(t).Close()
		})
		t.Run("udp", func(t *testing.T) { s.tryUDP(t, e) })
	}
}
