package match

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	"github.com/muster/muster/client"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/match"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// With a command, the test binary is the game.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		muster.Main(
			mode("arena", false, 5, 5), mode("duel", false, 1, 1), mode("open", true, 1, 1), mode("custom", false, 1, 1),
			battle.Define("broken", battle.Config{Teams: []int{1}}, battle.OnStart(func(*battle.Battle, *emptypb.Empty) { panic("at start") })),
			match.Function("custom", "rivals", rivals),
			match.Function("custom", "hangs", func(context.Context, *match.Round) ([]match.Proposal, error) { select {} }),
			match.Function("custom", "panics", func(context.Context, *match.Round) ([]match.Proposal, error) { panic("oops") }),
		)
	}
	os.Exit(m.Run())
}

// mode tells each player the map that was agreed on. The first to call wins.
func mode(name string, backfill bool, teams ...int) muster.Part {
	return battle.Define(name, battle.Config{Teams: teams, TickRate: 2, Backfill: backfill},
		battle.OnJoin(func(b *battle.Battle, _ *emptypb.Empty, p battle.PlayerID) {
			b.Send(battle.Player(p), wrapperspb.String(b.Shared("map")))
			if name == "arena" && !slices.ContainsFunc(b.Players(), func(p battle.PlayerID) bool { return !b.Present(p) }) {
				b.Finish(battle.Winner(0)) // a 5v5 lasts until all have come
			}
		}),
		battle.OnCall(func(b *battle.Battle, _ *emptypb.Empty, p battle.PlayerID, _ *emptypb.Empty) error {
			b.Finish(battle.Winner(b.TeamOf(p)))
			return nil
		}))
}

// rivals pairs those who name the same code, ahead of whatever the rules propose.
func rivals(_ context.Context, r *match.Round) (proposals []match.Proposal, _ error) {
	waiting := map[string]*match.Ticket{}
	for _, t := range r.Pool(func(t *match.Ticket) bool { return t.Strings["code"] != "" }) {
		if other := waiting[t.Strings["code"]]; other != nil {
			proposals = append(proposals, match.Proposal{Teams: [][]*match.Ticket{{other}, {t}}, Score: 1})
		}
		waiting[t.Strings["code"]] = t
	}
	return proposals, nil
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

func wantCode(t *testing.T, err error, want musterv1.Code, text string) {
	t.Helper()
	if musterv1.CodeOf(err) != want || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %v with %q", err, want, text)
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// documented returns the first block of docs/matchmaking.md in this language that has the text.
func documented(t *testing.T, language, text string) string {
	page := string(must(os.ReadFile(filepath.Join(testenv.Root(t), "docs", "matchmaking.md")))(t))
	for _, rest := range strings.Split(page, "```"+language+"\n")[1:] {
		if block, _, _ := strings.Cut(rest, "```"); strings.Contains(block, text) {
			return block
		}
	}
	t.Fatalf("no %s in the manual has %q", language, text)
	return ""
}

func signIn(t *testing.T, c *rig.Cluster, options ...client.Option) *client.Session {
	t.Helper()
	s := must(client.Login(patient(t), c.Login, client.Guest(client.NewDeviceID(), ""), options...))(t)
	t.Cleanup(s.Close)
	return s
}

func next[M proto.Message](ctx context.Context, s *client.Session) (none M, _ error) {
	for {
		event, err := s.Next(ctx)
		if m, ok := event.(M); ok || err != nil {
			return m, err
		} else if failed, ok := event.(*musterv1.QueueFailed); ok {
			return none, failed.GetError()
		}
	}
}

// accepting waits for a battle, and accepts every match on the way.
func accepting(ctx context.Context, s *client.Session) (*musterv1.Assigned, error) {
	for {
		switch event, err := s.Next(ctx); event := event.(type) {
		case nil:
			return nil, err
		case *musterv1.ReadyCheck:
			if !event.GetFailed() && event.GetAccepted() < event.GetPlayers() {
				_ = s.AnswerReadyCheck(ctx, event.GetMatchId(), true) // one that is lost is asked for again
			}
		case *musterv1.Assigned:
			return event, nil
		case *musterv1.QueueFailed:
			return nil, event.GetError()
		}
	}
}

// gather makes a party of these players, led by the first.
func gather(ctx context.Context, players ...*client.Session) error {
	for _, s := range players[1:] {
		party, err := players[0].InviteToParty(ctx, s.PlayerID())
		if err == nil {
			_, err = s.JoinParty(ctx, party.GetPartyId())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// playOut returns the battle's result, and the map that it named.
func playOut(ctx context.Context, b *client.Battle) (_ *musterv1.Result, place string, _ error) {
	for {
		update, err := b.Next(ctx)
		if named, ok := update.Event.(*wrapperspb.StringValue); ok {
			place = named.GetValue()
		}
		if errors.Is(err, io.EOF) {
			return b.Result(), place, nil
		} else if err != nil {
			return nil, "", err
		}
	}
}

func together(t *testing.T, players ...*client.Session) (places []*musterv1.Assigned) {
	t.Helper()
	for _, s := range players {
		if places = append(places, must(s.Assignment(patient(t)))(t)); places[len(places)-1].GetBattleId() != places[0].GetBattleId() {
			t.Fatalf("they are in different battles: %v", places)
		}
	}
	return places
}

// admin is the API of one BattleMgr.
type admin struct {
	url, token string
}

func adminOf(t *testing.T, c *rig.Cluster) admin {
	return admin{c.Admin, must(pass.NewKeys([]string{c.Secret}))(t).AdminToken()}
}

func (a admin) call(t *testing.T, method, path, body string) (status int, answer string) {
	t.Helper()
	request := must(http.NewRequestWithContext(patient(t), method, a.url+path, strings.NewReader(body)))(t)
	request.Header.Set("Authorization", "Bearer "+a.token)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode, string(must(io.ReadAll(response.Body))(t))
}

func (a admin) want(t *testing.T, method, path, body string, status int, text string) {
	t.Helper()
	if got, answer := a.call(t, method, path, body); got != status || !strings.Contains(answer, text) {
		t.Fatalf("%s %s: got %d %s, want %d with %q", method, path, got, answer, status, text)
	}
}

// await asks until the answer passes the test.
func await[T any](t *testing.T, a admin, path string, good func(T) bool) (answer T) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		var fresh T
		if status, text := a.call(t, http.MethodGet, path, ""); status != http.StatusOK || json.Unmarshal([]byte(text), &fresh) != nil || !good(fresh) {
			return fmt.Errorf("GET %s: %d %s", path, status, text)
		}
		answer = fresh
		return nil
	})
	return answer
}

type queueReport struct {
	Mode, Node       string
	Waiting, Matches int
	Tickets          []ticketReport
}

type ticketReport struct {
	ID, State string
	WaitedMS  int `json:"waited_ms"`
	Why       struct{ Rule string }
}

func (a admin) awaitWhy(t *testing.T, mode string, s *client.Session, rule string) ticketReport {
	t.Helper()
	return await(t, a, "/v1/queues/"+mode+"/tickets/"+s.PlayerID(), func(r ticketReport) bool { return r.Why.Rule == rule })
}

func (a admin) awaitMetric(t *testing.T, line string) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		if _, metrics := rig.Get(t, a.url+"/metrics"); !strings.Contains(metrics, line) {
			return errors.New("the metrics lack " + line)
		}
		return nil
	})
}
