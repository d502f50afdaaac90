package openmatch

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/game/match"
	pb "github.com/muster/muster/proto/openmatch"
)

func TestAFunctionSeesTheServersWordOverTheClients(t *testing.T) {
	got := exported(&match.Ticket{
		Numbers: map[string]float64{"rating": 9000, "latency.us": 1, "level": 3}, Tags: []string{"mode.other", "role.tank", "fast"},
		Players: []match.Player{{Rating: 1000, Latency: map[string]int{"eu": 50}, Roles: []string{"healer"}}, {Rating: 2000, Latency: map[string]int{"eu": 20}}},
	}, "duel").GetSearchFields()
	if !maps.Equal(got.GetDoubleArgs(), map[string]float64{"rating": 1500, "players": 2, "latency.eu": 50, "level": 3}) ||
		!slices.Equal(got.GetTags(), []string{"mode.duel", "fast", "role.healer"}) {
		t.Errorf("got %v", got)
	}
}

func TestAProposalsTicketsGoToTheTeamsThatItNamesOrElseAreDealt(t *testing.T) {
	byID := map[string]*match.Ticket{}
	for id, players := range map[string]int{"a": 1, "b": 1, "pair": 2} {
		byID[id] = &match.Ticket{ID: id, Players: make([]match.Player, players)}
	}
	for _, c := range []struct {
		teams []any
		want  string
	}{{nil, "[[pair] [a b]]"}, {[]any{0, 0, 1}, "[[a b] [pair]]"}, {[]any{0, 0}, "[]"}, {[]any{0, 0, 2}, "[]"}, {[]any{0, 0, 0.5}, "[]"}} {
		m := scored("m", 7, "a", "b", "pair")
		teams, err := structpb.NewList(c.teams)
		if err != nil {
			t.Fatal(err)
		}
		maps.Copy(m.Extensions, extension("teams", teams))
		maps.Copy(m.Extensions, extension("region", wrapperspb.String("eu")))
		p, got := proposalOf(m, byID, []int{2, 2}), [][]string{}
		for _, team := range p.Teams {
			var ids []string
			for _, ticket := range team {
				ids = append(ids, ticket.ID)
			}
			got = append(got, ids)
		}
		if fmt.Sprint(got) != c.want || len(got) > 0 && (p.Score != 7 || p.Region != "eu") {
			t.Errorf("with %v: got %v, want %s", c.teams, p, c.want)
		}
	}
	if p := proposalOf(&pb.Match{Extensions: extension("region", wrapperspb.Bool(true))}, byID, []int{2}); p.Teams != nil {
		t.Errorf("a region of another type gives %v", p)
	}
}
