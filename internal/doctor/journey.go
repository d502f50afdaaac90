package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// journeyTimeouts is how many times Options.Timeout a journey may take.
const journeyTimeouts = 3

// journey plays a battle in each zone, or takes a seat where there is no game.
func (e *exam) journey(ctx context.Context) string {
	_, isApp := e.freeSeats()[e.Mode]
	switch {
	case e.NoJourney:
		return e.skip("left out, as asked")
	case slices.Contains(e.report.Failed(), "stores"):
		return e.skip("it needs the stores")
	case isApp || !e.purpose.Game:
		return e.watch(ctx)
	}
	logins := e.where(func(p *patient) bool {
		return p.serving(cluster.Login) && p.told != nil && (len(p.open) > 0 || e.Login != "")
	})
	if len(logins) == 0 {
		return e.skip("it needs a Login that answers")
	}
	addr := e.Login
	if addr == "" {
		addr = logins[0].open[0] // which is the WebSocket if only that has answered
		if tcp := node.ClientAddr(logins[0].PublicAddr, logins[0].TLS); slices.Contains(logins[0].open, tcp) {
			addr = tcp
		}
	}
	each(ctx, journeyTimeouts*e.Timeout, e.zones(), func(ctx context.Context, zone string) {
		t := &trip{exam: e, login: logins[0], addr: addr, zone: zone, began: time.Now(), step: "sign in"}
		defer t.close()
		t.conclude(t.play(ctx))
	})
	return ""
}

// trip is the journey in one zone. Its players meet in a room, so that no real one is matched with them.
type trip struct {
	*exam
	login      *patient
	addr, zone string
	began      time.Time

	step     string // what it is doing
	sessions []*client.Session
	place    *musterv1.Assigned
}

var (
	errNoBattle = errors.New("no battle was tried")
	errGoesOn   = errors.New("the battle goes on")
)

func (t *trip) close() {
	for _, s := range t.sessions {
		s.Close()
	}
}

func (t *trip) conclude(err error) {
	zone, fix := "zone "+t.zone, "mend the failures above first; if there are none, read the logs of Login and PlayerMgr"
	if len(t.sessions) > 0 {
		fix = fmt.Sprintf("mend the failures above first; `muster trace %s` shows how far it got", t.sessions[0].SessionID())
	}
	played := fmt.Sprintf("signed in, and joined battle %s of %s on %s", t.place.GetBattleId(), t.place.GetMode(), t.place.GetBattle().GetNodeId())
	switch code := musterv1.CodeOf(err); {
	case err == nil:
		t.add(OK, zone, fmt.Sprintf("%s; its result was saved after %v", played, time.Since(t.began).Round(time.Millisecond)), "")
	case errors.Is(err, errNoBattle):
		t.add(Skip, zone, "signed in and reached the Lobby; "+err.Error(), "")
	case errors.Is(err, errGoesOn):
		t.add(Warn, zone, played+", but no result came once its players had left",
			"nothing, if the mode goes on without players; otherwise see `muster trace "+t.place.GetBattleId()+"`")
	case code == musterv1.Code_CODE_MAINTENANCE:
		t.add(Warn, zone, "is closed for maintenance, so nobody played", "open it again when the work is done")
	case code == musterv1.Code_CODE_REPLACED:
		t.add(Warn, zone, "another `muster doctor` has taken over the players", "run one at a time, or pass --no-journey")
	case code == musterv1.Code_CODE_NOT_FOUND && t.step == "choose a mode":
		t.add(Fail, zone, err.Error(), "correct --mode")
	default:
		t.add(Fail, zone, fmt.Sprintf("could not %s: %v", t.step, err), fix)
	}
}

func (t *trip) play(ctx context.Context) error {
	if err := t.signIn(ctx, 1); err != nil {
		return err
	}
	host := t.sessions[0]
	if len(t.inZone(cluster.BattleMgr, t.zone)) == 0 || len(t.inZone(cluster.Battle, t.zone)) == 0 {
		return fmt.Errorf("%w, since that needs a BattleMgr and a worker", errNoBattle)
	}
	t.step = "choose a mode"
	mode, err := t.chooseMode(ctx, host)
	if err != nil {
		return err
	}
	has := func(p *patient) bool { return slices.Contains(p.Modes, mode.GetName()) }
	if t.onDemand(t.zone, mode.GetName()) && !slices.ContainsFunc(t.inZone(cluster.Battle, t.zone), has) {
		return fmt.Errorf("%w, since the pool of %s has no worker now; name another mode with --mode", errNoBattle, mode.GetName())
	}
	t.step = "sign in"
	if err := t.signIn(ctx, len(mode.GetTeams())); err != nil {
		return err
	}
	t.step = "start a battle of " + mode.GetName()
	if err := t.start(ctx, mode.GetName()); err != nil {
		return err
	}
	t.step = "join the battle"
	if err := t.visit(ctx); err != nil {
		return err
	}
	t.step = "get the result"
	waiting, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	for {
		event, err := host.Next(waiting)
		if rewarded, ok := event.(*musterv1.Rewarded); ok && rewarded.GetBattleId() == t.place.GetBattleId() {
			return nil
		} else if waiting.Err() != nil {
			return errGoesOn
		} else if err != nil {
			return err
		}
	}
}

// signIn brings the number of sessions up to players.
func (t *trip) signIn(ctx context.Context, players int) error {
	var tokens []string
	if err := node.Ask(ctx, http.MethodPost, t.login.OpsAddr, fmt.Sprintf("/diagnosis/players?count=%d", players), t.Token, &tokens); err != nil {
		return err
	} else if len(tokens) != players {
		return fmt.Errorf("%s gave %d accounts, and not %d", t.login.ID, len(tokens), players)
	}
	for _, token := range tokens[len(t.sessions):] {
		s, err := client.Login(ctx, t.addr, client.FromToken(token), client.InZone(t.zone), client.WithRelogin(0), client.WithBuild(math.MaxUint32),
			client.WithTLS(&tls.Config{RootCAs: t.Roots}))
		if err != nil {
			return err
		}
		t.sessions = append(t.sessions, s)
	}
	return nil
}

// chooseMode takes the one that needs the fewest players, unless it was told another.
func (t *trip) chooseMode(ctx context.Context, s *client.Session) (*musterv1.Mode, error) {
	modes, err := s.Modes(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range modes {
		names = append(names, m.GetName())
	}
	modes = slices.DeleteFunc(modes, func(m *musterv1.Mode) bool { return m.GetStreamed() || t.Mode != "" && m.GetName() != t.Mode })
	candidates := len(modes)
	if modes = slices.DeleteFunc(modes, (*musterv1.Mode).GetDedicated); len(modes) == 0 && candidates > 0 {
		return nil, fmt.Errorf("%w, since a dedicated server speaks only to the game's own client; `muster bots` can run that", errNoBattle)
	} else if len(modes) == 0 && t.Mode != "" {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no mode %.64q to play; the cluster has: %s", t.Mode, strings.Join(names, ", "))
	} else if len(modes) == 0 {
		return nil, fmt.Errorf("%w, since every mode is streamed; name one with --mode", errNoBattle)
	}
	return slices.MinFunc(modes, func(a, b *musterv1.Mode) int {
		return cmp.Or(len(a.GetTeams())-len(b.GetTeams()), slices.Compare(a.GetTeams(), b.GetTeams()))
	}), nil
}

func (t *trip) start(ctx context.Context, mode string) error {
	room, err := t.sessions[0].OpenRoom(ctx, mode)
	if err != nil {
		return err
	}
	for _, guest := range t.sessions[1:] {
		if _, err := guest.JoinRoom(ctx, room.GetRoomId()); err != nil {
			return err
		}
		if err := guest.SetReady(ctx, true); err != nil {
			return err
		}
	}
	return t.sessions[0].StartRoom(ctx)
}

// visit has every player join, and then all leave.
func (t *trip) visit(ctx context.Context) error {
	battles := make([]*client.Battle, len(t.sessions))
	var joining errgroup.Group
	for i, s := range t.sessions {
		joining.Go(func() error {
			place, err := s.Assignment(ctx)
			if i == 0 {
				t.place = place
			}
			if err == nil {
				battles[i], err = s.Join(ctx, place)
			}
			return err
		})
	}
	err := joining.Wait()
	for _, b := range battles {
		if b != nil {
			b.Close()
		}
	}
	return err
}
