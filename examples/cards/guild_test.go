package main

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/actor/actortest"

	pb "github.com/muster/muster/examples/cards/proto/cards/v1"
)

// retry repeats a send while a node is out of reach. The test's own timeout bounds it.
func retry(send func() error) error {
	for {
		if err := send(); !errors.Is(err, actor.ErrOutcomeUnknown) && !errors.Is(err, actor.ErrUnavailable) {
			return err
		}
	}
}

func TestAFullGuildTakesNobodyUntilAMemberLeaves(t *testing.T) {
	ctx := actortest.Start(t, guilds, actortest.Options{}).Context()
	join := func(player string) error {
		return retry(func() error {
			_, err := enlist.Ask(ctx, "owls", &pb.Enlist{GuildName: "Owls", PlayerId: player})
			return err
		})
	}
	for i := range maxMembers {
		must(t, join(strconv.Itoa(i)))
	}
	wantError(t, join("late"), errGuildFull)
	must(t, join("0")) // a member's retry
	must(t, retry(func() error {
		_, err := resign.Ask(ctx, "owls", &pb.Resign{PlayerId: "0"})
		return err
	}))
	must(t, join("late"))
}

func TestAWinCountsOnceThoughTheGuildsNodeDies(t *testing.T) {
	c := actortest.Start(t, guilds, actortest.Options{})
	credit := func(battleID string) {
		must(t, retry(func() error { return creditGuild(c.Context(), "owls", battleID) }))
	}
	credit("first")
	c.NodeOf(guild.Ref("owls")).Kill()
	credit("first")
	credit("second")
	var owls *pb.Guild
	must(t, retry(func() (err error) {
		owls, err = describe.Ask(c.Context(), "owls", &pb.Describe{})
		return err
	}))
	if owls.Wins != 2 {
		t.Errorf("two battles gave %d wins", owls.Wins)
	}
}

func TestGuildNames(t *testing.T) {
	for typed, want := range map[string]string{
		"  Night \t OWLS  ": "night owls", "Ｏｗｌｓ": "owls", "Cafe\u0301": "café", "Straße": "strasse", "夜梟": "夜梟",
	} {
		if _, id, err := parseGuildName(typed); id != want {
			t.Errorf("%q has the id %q, want %q: %v", typed, id, want, err)
		}
	}
	for _, typed := range []string{"", "  ", "<b>", "a\u202eb", "a\u200bb", "\u3164", "\xff", strings.Repeat("a", maxNameLength+1)} {
		if _, _, err := parseGuildName(typed); !errors.Is(err, errBadName) {
			t.Errorf("%q was not refused: %v", typed, err)
		}
	}
}
