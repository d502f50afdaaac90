package roster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

type ear struct{ lines, announcements []string }

func (e *ear) Send(f *musterv1.Frame) {
	switch m, _ := f.GetEvent().UnmarshalNew(); m := m.(type) {
	case *musterv1.ChatLine:
		e.lines = append(e.lines, m.GetText())
	case *musterv1.Announcement:
		e.announcements = append(e.announcements, m.GetAnnouncementId())
	}
}

func line(number int) *musterv1.ChatLine {
	return &musterv1.ChatLine{Number: uint64(number), Text: fmt.Sprint(number)}
}

// Each Lobby gets the lines in order, but at its own pace.
func TestAPlayerWhoKeepsMovingHearsEachLineOnceAndInOrder(t *testing.T) {
	for seed := range uint64(300) {
		var (
			random, lobbies = rand.New(rand.NewPCG(seed, 0)), [2]Roster{}
			client          ear
			said, history   []*musterv1.ChatLine
			want            []string
			relayed         [2]int
			at, step        int
			entry           Entry
			heard           *nodev1.Heard
		)
		relay := func(i int) {
			if relayed[i] < len(said) {
				_ = lobbies[i].SayInWorld(said[relayed[i]])
				relayed[i]++
			}
		}
		move := func() {
			switch step = (step + 1) % 4; step {
			case 1:
				entry, heard = lobbies[at].Remove("ann")
			case 2:
				at = random.IntN(2)
				lobbies[at].Resume("ann", entry, heard)
			case 3:
				history = said
			case 0:
				lobbies[at].Release("ann", history, true)
			}
		}
		lobbies[0].Set("ann", Entry{Link: &client, InWorld: true})
		for range 200 {
			switch choice := random.IntN(4); choice {
			case 0, 1:
				relay(choice)
			case 2:
				said, want = append(said, line(len(said)+1)), append(want, fmt.Sprint(len(said)+1))
			case 3:
				move()
			}
		}
		for step != 0 {
			move()
		}
		for range said {
			relay(at)
		}
		if !slices.Equal(client.lines, want) {
			t.Fatalf("seed %d: of %d lines it heard %v", seed, len(want), client.lines)
		}
	}
}

func TestAChatThatBeginsAgainOnASlowerClockIsStillHeard(t *testing.T) {
	var (
		r      Roster
		client ear
	)
	r.Set("ann", Entry{Link: &client, InWorld: true})
	r.Release("ann", []*musterv1.ChatLine{line(7)}, false)
	for _, number := range []int{7, 8, 2} {
		_ = r.SayInWorld(line(number))
	}
	if want := []string{"8", "2"}; !slices.Equal(client.lines, want) {
		t.Fatalf("it heard %v, want %v", client.lines, want)
	}
}

func TestAnAnnouncementComesOnceWhereverAMoveFallsInIt(t *testing.T) {
	// o and n announce on the old and the new Lobby; the player leaves one at ( and comes to the other at ).
	for _, order := range []string{"on()", "o()n", "n()o", "(on)", "()no", "o(n)n"} {
		var (
			old, next Roster
			client    ear
			entry     Entry
			heard     *nodev1.Heard
		)
		for _, r := range []*Roster{&old, &next} {
			_ = r.Announce(&musterv1.Announcement{AnnouncementId: "before its login"})
		}
		old.Set("ann", Entry{Link: &client})
		for _, step := range order {
			switch step {
			case '(':
				entry, heard = old.Remove("ann")
			case ')':
				next.Resume("ann", entry, heard)
			default:
				_ = map[rune]*Roster{'o': &old, 'n': &next}[step].Announce(&musterv1.Announcement{AnnouncementId: "news"})
			}
		}
		if !slices.Equal(client.announcements, []string{"news"}) {
			t.Errorf("%s: it heard %q", order, client.announcements)
		}
	}
}
