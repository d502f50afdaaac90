package group

import (
	"fmt"
	"testing"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestInvitationsLapseAndAreLimited(t *testing.T) {
	g, start := new(nodev1.Group), time.Unix(1000, 0)
	for i := range maxInvitations {
		if err := Invite(g, fmt.Sprint(i), start); err != nil {
			t.Fatal(err)
		}
	}
	if err := Invite(g, "late", start); musterv1.CodeOf(err) != musterv1.Code_CODE_FULL {
		t.Fatalf("one too many gave %v", err)
	}
	end := start.Add(5 * time.Minute)
	if !Invited(g, "0", end.Add(-time.Millisecond)) || Invited(g, "0", end) {
		t.Fatal("an invitation does not hold for five minutes")
	}
	if err := Invite(g, "late", end); err != nil || len(g.GetInvited()) != 1 {
		t.Fatalf("%d invitations are left: %v", len(g.GetInvited()), err)
	}
}
