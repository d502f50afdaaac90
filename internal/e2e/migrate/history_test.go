//go:build real

package migrate

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/results"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const password = "correct horse"

// history is what some players have done, and what the product said of it afterwards.
type history struct {
	Players []player `json:"players"`
	Battles []string `json:"battles"`
	// Said holds JSON by what was asked.
	Said map[string]any `json:"said"`
}

// player came as a guest. Players 0 and 1 are friends, 2 and 3, and so on.
type player struct {
	ID     string `json:"id"`
	Device string `json:"device"`
	// One of these is linked.
	Name  string `json:"name,omitempty"`
	Proof string `json:"proof,omitempty"`

	Token   string `json:"token"`
	Revoked string `json:"revoked"`
}

func (p player) guest() client.Credential { return client.Guest(p.Device, "") }

func (p player) linked(as func(name, password string) client.Credential) client.Credential {
	if p.Name != "" {
		return as(p.Name, password)
	}
	return client.External("studio", p.Proof)
}

var outlaw = client.Guest("the device of the outlaw", "")

// live puts rows into every table, through the product.
func (s *site) live(pairs int) *history {
	t, h := s.t, new(history)
	var sessions []*client.Session
	for i := range 2 * pairs {
		p := player{Device: fmt.Sprint("the device of player ", i), Proof: fmt.Sprint("user/", i)}
		if i%4 == 0 {
			p.Name, p.Proof = fmt.Sprint("Straße 李 ", i), ""
		}
		p.Revoked = s.signIn(p.guest()).Token().GetToken()
		must(client.LinkAccount(s.ctx(), s.Login, p.Revoked, p.linked(client.Register)))(t)
		check(t, client.SignOut(s.ctx(), s.Login, p.Revoked))
		session := s.signIn(p.guest())
		p.ID, p.Token = session.PlayerID(), session.Token().GetToken()
		h.Players, sessions = append(h.Players, p), append(sessions, session)
	}
	for i, me := range sessions {
		friend := sessions[i^1]
		must(me.AddFriend(s.ctx(), friend.PlayerID()))(t)
		must(me.Say(s.ctx(), client.DirectChat(friend.PlayerID()), fmt.Sprintf("<b>'%d'</b> \\ 🐱", i)))(t)
		if i%2 == 0 {
			h.Battles = append(h.Battles, s.duel(me, friend))
		}
	}
	s.task("season-2", `"rollover":{"board":"points"}`)
	testenv.Eventually(t, rig.Patience, func() error {
		for _, me := range sessions {
			if boards := must(me.Boards(s.ctx()))(t); boards[0].GetSeason() != 2 {
				return fmt.Errorf("the boards are %v", boards)
			}
		}
		return nil
	})
	h.Battles = append(h.Battles, s.duel(sessions[1], sessions[0]))
	s.task("welcome", `"mail":{"zone":"main","subject":"Welcome","text":"Привет","reward":{"gems":5}}`)
	for i, me := range sessions {
		if !s.buy(me, "hat") {
			t.Fatal("the first hat was not the first")
		}
		if i%2 == 0 {
			must(me.ClaimMail(s.ctx(), must(me.Mail(s.ctx()))(t)[0].GetMailId()))(t)
		}
		me.Close()
	}
	banned, _, _ := strings.Cut(s.signIn(outlaw).PlayerID(), "@")
	s.task("ban", `"ban":{"account":%q,"reason":"aimbot"}`, banned)
	s.task("closed", `"maintenance":{"zone":"next","closed":true,"message":"Soon","allow":[%q]}`, banned)
	later := time.Now().AddDate(9, 0, 0).Format(time.RFC3339)
	s.admin(http.MethodPost, "/v1/tasks", fmt.Sprintf(`{"id":"later","at":%q,"every":"1mo","announce":{"text":"Hello"}}`, later), http.StatusAccepted)

	// A score reaches its ranking a moment after its result.
	testenv.Eventually(t, rig.Patience, func() error {
		for season, want := range map[uint32]int{1: 2 * pairs, 2: 2} {
			if r := must(s.signIn(h.Players[0].guest()).Ranking(s.ctx(), &musterv1.GetRanking{Board: "points", Season: season}))(t); int(r.GetSize()) != want {
				return fmt.Errorf("season %d is %v", season, r)
			}
		}
		return nil
	})
	h.Said = s.ask(h)
	return h
}

// duel plays one battle, and returns its id once both have been paid.
func (s *site) duel(winner, loser *client.Session) (id string) {
	t, ctx, both := s.t, s.ctx(), []*client.Session{winner, loser}
	var (
		before  []*musterv1.Profile
		battles []*client.Battle
	)
	for _, me := range both {
		before = append(before, must(me.Profile(ctx))(t))
		check(t, me.Queue(ctx, "duel"))
	}
	for _, me := range both {
		battles = append(battles, must(me.Join(ctx, must(me.Assignment(ctx))(t)))(t))
		defer battles[len(battles)-1].Close()
	}
	check(t, battles[0].Send(0, &emptypb.Empty{}))
	for i, pay := range []int64{13, 10} {
		testenv.Eventually(t, rig.Patience, func() error {
			if now := must(both[i].Profile(ctx))(t); now.GetPlayed() != before[i].GetPlayed()+1 || now.GetWallet()["gold"] != before[i].GetWallet()["gold"]+pay {
				return fmt.Errorf("%v has become %v", before[i], now)
			}
			return nil
		})
	}
	return battles[0].ID()
}

func (s *site) buy(me *client.Session, thing string) (first bool) {
	var answer wrapperspb.BoolValue
	check(s.t, me.Call(s.ctx(), wrapperspb.String(thing), &answer))
	return answer.GetValue()
}

// ask returns all that the product says of a history. One player is online at a time.
func (s *site) ask(h *history) map[string]any {
	t, said := s.t, map[string]any{}
	noteJSON := func(what string, text []byte) {
		var value any
		check(t, json.Unmarshal(text, &value))
		said[what] = value
	}
	note := func(what string, m proto.Message) { noteJSON(what, must(protojson.Marshal(m))(t)) }
	for i, p := range h.Players {
		me := s.signIn(p.guest())
		export := must(me.Export(s.ctx()))(t)
		for _, friend := range export.GetFriends().GetFriends() {
			friend.Presence = musterv1.Presence_PRESENCE_UNSPECIFIED // it may still be leaving
		}
		note(fmt.Sprint("export of ", i), export)
		note(fmt.Sprint("chat of ", i), &musterv1.ChatHistory{Lines: must(me.History(s.ctx(), client.DirectChat(h.Players[i^1].ID)))(t)})
		for season := range uint32(2) {
			var ranking *musterv1.Ranking
			testenv.Eventually(t, rig.Patience, func() (err error) { // it may be being rebuilt
				ranking, err = me.Ranking(s.ctx(), &musterv1.GetRanking{Board: "points", Season: season + 1, Limit: 4})
				return err
			})
			note(fmt.Sprintf("season %d for %d", season+1, i), ranking)
		}
		me.Close()
	}
	for _, path := range []string{"/v1/tasks", "/v1/audit"} {
		noteJSON(path, s.admin(http.MethodGet, path, "", http.StatusOK))
	}
	_, err := client.Login(s.ctx(), s.Login, outlaw)
	note("to the outlaw", musterv1.Public(err))
	_, err = client.Login(s.ctx(), s.Login, h.Players[0].guest(), client.InZone("next"))
	note("in the closed zone", musterv1.Public(err))

	databases := s.databases()
	defer databases.Close()
	for _, id := range h.Battles {
		note("result of "+id, must(results.New(databases).Get(s.ctx(), id))(t))
	}
	return said
}

// remember checks that the product still says the same of a history, and that its players can go on.
func (s *site) remember(h *history) {
	t, now := s.t, s.ask(h)
	for what, then := range h.Said {
		if !holds(now[what], then) {
			t.Errorf("%s was\n%s\nand is\n%s", what, must(json.Marshal(then))(t), must(json.Marshal(now[what]))(t))
		}
	}
	var sessions []*client.Session
	for _, p := range h.Players {
		if _, err := client.Login(s.ctx(), s.Login, s.unexpired(p.Revoked)); musterv1.CodeOf(err) != musterv1.Code_CODE_TOKEN_INVALID {
			t.Errorf("the revoked token of %s gives %v", p.ID, err)
		}
		byLink, byToken := s.signIn(p.linked(client.Password)), s.signIn(s.unexpired(p.Token))
		if byLink.PlayerID() != p.ID || byToken.PlayerID() != p.ID || s.buy(byToken, "hat") || !s.buy(byToken, "boots") {
			t.Errorf("%s is now %s and %s, or its orders are mixed up", p.ID, byLink.PlayerID(), byToken.PlayerID())
		}
		sessions = append(sessions, byToken)
	}
	for i := 0; i < len(sessions); i += 2 {
		s.duel(sessions[i], sessions[(i+3)%len(sessions)])
	}
}

// unexpired returns a token as it was, but for its age.
func (s *site) unexpired(token string) client.Credential {
	claims := must(s.keys.VerifyToken(token, time.Time{}))(s.t)
	claims.Expires = time.Now().Add(time.Hour)
	return client.FromToken(s.keys.SignToken(claims))
}

// holds reports whether two JSON values are the same, but for fields that now has gained.
func holds(now, then any) bool {
	switch then := then.(type) {
	case map[string]any:
		fields, ok := now.(map[string]any)
		for name, value := range then {
			ok = ok && holds(fields[name], value)
		}
		return ok
	case []any:
		list, _ := now.([]any)
		return slices.EqualFunc(list, then, holds)
	}
	return now == then
}

// census returns each table's rows on each shard. No table may be empty.
func (s *site) census() map[string][]int64 {
	databases, rows := s.databases(), map[string][]int64{}
	defer databases.Close()
	for _, table := range must(databases.All()[0].Migrator().GetTables())(s.t) {
		for _, db := range databases.All() {
			var n int64
			check(s.t, db.Table(table).Count(&n).Error)
			rows[table] = append(rows[table], n)
		}
		if slices.Max(rows[table]) == 0 {
			s.t.Errorf("%s has no row; have live put one there, and ask read it back", table)
		}
	}
	delete(rows, "muster_shard")
	delete(rows, "muster_migrations")
	return rows
}
