package player

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	game "github.com/muster/muster/game/lobby"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/rating"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

type data = *musterv1.Member

func TestAHookThatWouldNeverRunStopsTheLobby(t *testing.T) {
	g, err := spec.Assemble(game.Player(
		game.Handle(func(*game.Context, data, *musterv1.Say) (actor.None, error) { return nil, nil }),
		game.Before(func(*game.Context, data, *musterv1.ChatLine) error { return nil }),
		game.After(func(*game.Context, data, *musterv1.Room, actor.None) error { return nil }),
		game.After(func(*game.Context, data, *musterv1.OpenRoom, *musterv1.Party) error { return nil })))
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(checkHooks(spec.All[*spec.Player](g)[0]))
	for _, want := range []string{"muster.v1.Say is built in", "which muster.v1.ChatLine is not", "which muster.v1.Room is not", "its answer is a muster.v1.Room"} {
		if !strings.Contains(got, want) {
			t.Errorf("%q lacks %q", got, want)
		}
	}
}

// result has a beat b and c, who are a team. All have new ratings.
func result(ending musterv1.Ending) *musterv1.Result {
	fresh := &musterv1.Rating{Mean: rating.New().Mean, Deviation: rating.New().Deviation}
	return &musterv1.Result{Mode: "duel", Ending: ending, Standings: []*musterv1.Standing{
		{PlayerId: "a", Team: 5, Rank: 1, Rating: fresh}, {PlayerId: "b", Team: 2, Rank: 2, Rating: fresh}, {PlayerId: "c", Team: 2, Rank: 3},
	}}
}

func TestOnlyAFinishedBattleRatesThoseWhoWereMatchedIntoIt(t *testing.T) {
	want := rating.Update([][]rating.Rating{{rating.New()}, {rating.New(), rating.New()}}, []int{1, 2})
	for id, after := range map[string]rating.Rating{"a": want[0][0], "b": want[1][0], "c": {}} {
		p := &musterv1.Profile{PlayerId: id}
		if rate(p, result(musterv1.Ending_ENDING_SHUTDOWN)); len(p.GetRatings()) > 0 {
			t.Errorf("a battle that was cut short gave %v", p)
		}
		rate(p, result(musterv1.Ending_ENDING_FINISHED))
		if got := p.GetRatings()["duel"]; math.Abs(got.GetMean()-after.Mean)+math.Abs(got.GetDeviation()-after.Deviation) > 1e-9 {
			t.Errorf("%s has %v, want %v", id, got, after)
		}
	}
}

func TestALateResultAddsToTheRatingAndDoesNotReplaceIt(t *testing.T) {
	p := &musterv1.Profile{PlayerId: "a", Ratings: map[string]*musterv1.Rating{"duel": {Mean: 1700, Deviation: 400}}}
	change := rate(p, result(musterv1.Ending_ENDING_FINISHED))
	if got := p.GetRatings()["duel"]; change <= 0 || got.GetMean() != 1700+change || got.GetDeviation() >= 400 {
		t.Fatalf("a win of %v gave %v", change, got)
	}
}

// Otherwise a player could fill itself up, and never be paid again.
func TestAPlayerAtEveryLimitCanStillBeSaved(t *testing.T) {
	id := func(i int) string { return fmt.Sprintf("%032d@%032d", i, 0) }
	name := strings.Repeat("𠮷", 32)
	p := &nodev1.Player{Profile: &musterv1.Profile{Wallet: map[string]int64{}}, Data: make([]byte, maxData), Relations: map[string]*nodev1.Relation{}}
	for i := range maxHidden {
		p.Blocked, p.Muted = append(p.Blocked, id(i)), append(p.Muted, id(i))
		p.Relations[id(i%maxRelations)] = &nodev1.Relation{Name: name, Mine: true, Theirs: true}
		p.Profile.Wallet[fmt.Sprintf("%032d", i%256)] = math.MaxInt64
	}
	for i := range keptConversations {
		p.Conversations = append(p.Conversations, &musterv1.Conversation{Player: &musterv1.Member{PlayerId: id(i), Name: name}})
	}
	crowded := new(musterv1.Result)
	for i := range 256 {
		crowded.Standings = append(crowded.Standings, &musterv1.Standing{PlayerId: id(i), Name: name})
	}
	for range keptResults {
		keepResult(p.Profile, crowded)
	}
	if size := proto.Size(p) + keptMailBytes; size > actorsys.MaxMessage-32<<10 {
		t.Fatalf("it takes %d bytes", size)
	}
}

func TestAPlayersListsEndAtTheirLimits(t *testing.T) {
	var hidden []string
	for i := range maxHidden + 1 {
		if err := setListed(&hidden, fmt.Sprint(i), true); (musterv1.CodeOf(err) == musterv1.Code_CODE_FULL) != (i == maxHidden) || len(hidden) > maxHidden {
			t.Fatalf("blocking number %d gave %v", i+1, err)
		}
	}

	for limit, mine := range map[int]bool{maxRelations: true, maxReceived: false} {
		player := &turn{p: &nodev1.Player{}}
		for i := range limit {
			if !player.takesRequests() {
				t.Fatalf("number %d of %d was refused", i+1, limit)
			}
			player.relate(&musterv1.Member{PlayerId: fmt.Sprint(i)}, mine, true)
		}
		if player.takesRequests() {
			t.Errorf("one more than %d was taken", limit)
		}
		if mine {
			if _, err := player.addFriend(&musterv1.AddFriend{PlayerId: "more"}); musterv1.CodeOf(err) != musterv1.Code_CODE_FULL {
				t.Errorf("one friend too many gave %v", err)
			}
		}
	}

	mail := func(bytes int) []*musterv1.Mail { return []*musterv1.Mail{{Text: strings.Repeat("x", bytes)}} }
	if overfull(slices.Repeat(mail(1), keptMail)) || !overfull(slices.Repeat(mail(1), keptMail+1)) || overfull(mail(keptMailBytes-16)) || !overfull(mail(keptMailBytes)) {
		t.Error("an inbox does not end at its limits")
	}

	for bytes, want := range map[int]int{1: keptResults, keptResultBytes/2 - 16: 2, keptResultBytes / 2: 1} {
		profile := new(musterv1.Profile)
		for range keptResults + 1 {
			keepResult(profile, &musterv1.Result{Mode: strings.Repeat("x", bytes)})
		}
		if len(profile.GetResults()) != want {
			t.Errorf("%d results of %d bytes are kept, want %d", len(profile.GetResults()), bytes, want)
		}
	}
}
