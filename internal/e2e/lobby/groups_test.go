package lobby

import (
	"fmt"
	"strings"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func (p *person) seesParty(leader *person, members int) {
	p.t.Helper()
	eventually(p.t, func() error {
		if party := p.Party(); party.GetLeaderId() != leader.id || len(party.GetMembers()) != members {
			return fmt.Errorf("%s sees the party %v", p.id, party)
		}
		return nil
	})
}

func parties(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	cy, dee := guest(t, c, "Cy"), guest(t, c, "Dee")
	dee.leave(ann)
	refused(t, failure(ann.InviteToParty(ann.ctx, dee.id)), "conflict", "Dee is not online")
	refused(t, ann.KickFromParty(ann.ctx, bob.id), "conflict", "no party")
	dee.signIn()

	gather(ann, bob)
	id := bob.Party().GetPartyId()
	refused(t, failure(cy.JoinParty(cy.ctx, id)), "forbidden", "no invitation")
	refused(t, failure(cy.JoinParty(cy.ctx, "nosuchparty")), "not_found", "no party")
	for _, err := range []error{failure(bob.InviteToParty(bob.ctx, cy.id)), bob.KickFromParty(bob.ctx, ann.id), bob.HandOverParty(bob.ctx, bob.id), bob.Queue(bob.ctx, "pairs")} {
		refused(t, err, "forbidden", "leader")
	}
	must(ann.InviteToParty(ann.ctx, dee.id))(t)
	gather(ann, cy)
	refused(t, failure(dee.JoinParty(dee.ctx, id)), "full", "3 members")
	refused(t, ann.HandOverParty(ann.ctx, dee.id), "not_found", "no other member")

	check(t, ann.HandOverParty(ann.ctx, bob.id))
	cy.seesParty(bob, 3)
	check(t, bob.KickFromParty(bob.ctx, cy.id))
	refused(t, next[*musterv1.PartyLeft](cy).GetReason(), "kicked", "")
	same(t, cy.Party(), (*musterv1.Party)(nil))
	refused(t, failure(cy.JoinParty(cy.ctx, id)), "forbidden", "no invitation")

	bob.Close()
	ann.seesParty(ann, 1)
	check(t, ann.LeaveParty(ann.ctx))
	refused(t, failure(dee.JoinParty(dee.ctx, id)), "not_found", "no party")
}

func partyQueue(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	cy, dee := guest(t, c, "Cy"), guest(t, c, "Dee")
	gather(ann, bob)
	refused(t, ann.Queue(ann.ctx, "duel"), "invalid", "")

	must(bob.OpenRoom(bob.ctx, "duel"))(t)
	if err := ann.Queue(ann.ctx, "pairs"); err == nil { // before the party had heard of the room
		refused(t, failure(ann.Assignment(ann.ctx)), "left", "")
	} else {
		refused(t, err, "conflict", "Bob is in a room")
	}
	check(t, bob.LeaveRoom(bob.ctx))

	queue := func() {
		t.Helper()
		ticket := must(ann.Search(ann.ctx, "pairs", nil))(t).GetTicketId()
		until(bob, func(q *musterv1.Queued) bool { return q.GetTicketId() == ticket })
	}
	queue()
	refused(t, failure(bob.OpenRoom(bob.ctx, "duel")), "conflict", "queued for pairs")
	check(t, bob.LeaveQueue(bob.ctx))
	refused(t, failure(ann.Assignment(ann.ctx)), "left", "out of the queue")

	queue()
	check(t, bob.LeaveParty(bob.ctx))
	refused(t, failure(ann.Assignment(ann.ctx)), "left", "left the party")
	refused(t, failure(bob.Assignment(bob.ctx)), "left", "")

	gather(ann, bob)
	check(t, cy.Queue(cy.ctx, "pairs"))
	queue()
	check(t, dee.Queue(dee.ctx, "pairs"))
	battle, teams := ann.enter(), map[string]uint32{}
	for _, p := range battle.Roster() {
		teams[p.GetName()] = p.GetTeam()
	}
	if teams["Ann"] != teams["Bob"] || teams["Ann"] == teams["Cy"] || bob.enter().ID() != battle.ID() {
		t.Fatalf("the teams are %v", teams)
	}
	bob.seesParty(ann, 2)
}

func (p *person) seesRooms(mode string, want ...string) {
	p.t.Helper()
	eventually(p.t, func() error {
		var got []string
		for _, l := range must(p.Rooms(p.ctx, mode, ""))(p.t) {
			got = append(got, fmt.Sprintf("%s by %s, %d/%d, locked %v", l.GetTitle(), l.GetHost().GetName(), l.GetMembers(), l.GetCapacity(), l.GetLocked()))
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the list has %q, want %q", got, want)
		}
		return nil
	})
}

func rooms(t *testing.T, c *rig.Cluster) {
	ann, bob := pair(t, c)
	cy, dee := guest(t, c, "Cy"), guest(t, c, "Dee")
	refused(t, failure(ann.OpenRoom(ann.ctx, "pairs", client.Listed(strings.Repeat("房", 41)))), "invalid", "40 characters")
	must(dee.OpenRoom(dee.ctx, "pairs"))(t) // not listed
	id := must(ann.OpenRoom(ann.ctx, "pairs", client.Listed(" <b>房间</b>\n"), client.Locked("caf\u00e9")))(t).GetRoomId()
	bob.seesRooms("", "<b>房间</b> by Ann, 1/4, locked true")
	bob.seesRooms("duel")

	refused(t, failure(bob.JoinRoom(bob.ctx, id)), "wrong_password", "")
	refused(t, failure(bob.JoinLockedRoom(bob.ctx, id, "cafe")), "wrong_password", "")
	must(bob.JoinLockedRoom(bob.ctx, id, "cafe\u0301"))(t)
	check(t, bob.InviteToRoom(bob.ctx, cy.id))
	invitation := next[*musterv1.Invitation](cy)
	same(t, []string{invitation.GetFrom().GetName(), invitation.GetMode()}, []string{"Bob", "pairs"})
	must(cy.JoinRoom(cy.ctx, invitation.GetRoomId()))(t)
	dee.seesRooms("pairs", "<b>房间</b> by Ann, 3/4, locked true")

	refused(t, bob.KickFromRoom(bob.ctx, cy.id), "forbidden", "host")
	refused(t, ann.KickFromRoom(ann.ctx, dee.id), "not_found", "no other member")
	check(t, ann.KickFromRoom(ann.ctx, cy.id))
	refused(t, failure(cy.Assignment(cy.ctx)), "kicked", "")
	refused(t, failure(cy.JoinLockedRoom(cy.ctx, id, "caf\u00e9")), "forbidden", "invitation")
	refused(t, bob.InviteToRoom(bob.ctx, cy.id), "forbidden", "only the host")

	refused(t, ann.StartRoom(ann.ctx), "conflict", "Bob is not ready")
	check(t, bob.SetReady(bob.ctx, true))
	until(ann, func(r *musterv1.Room) bool { return len(r.GetReady()) == 1 })
	check(t, bob.SetReady(bob.ctx, false))
	refused(t, ann.StartRoom(ann.ctx), "conflict", "Bob is not ready")
	check(t, bob.SetReady(bob.ctx, true))
	check(t, ann.StartRoom(ann.ctx))
	same(t, ann.enter().ID(), bob.enter().ID())
	dee.seesRooms("")
}
