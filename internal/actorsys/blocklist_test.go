package actorsys_test

import (
	"testing"

	"github.com/asynkron/protoactor-go/remote"
)

// The block list is all that uses internal/gofun.
func TestProtoactorsBlockListWorksOnOurSet(t *testing.T) {
	list := remote.NewBlockList()
	list.Block("a", "b", "a")
	before := list.BlockedMembers()
	list.Block("c")
	if list.Len() != 3 || !list.IsBlocked("a") || !list.IsBlocked("c") || list.IsBlocked("d") {
		t.Errorf("after blocking a, b and c the list is %v", list.BlockedMembers())
	}
	if before.Size() != 2 || before.Contains("c") {
		t.Errorf("a set that was read before c was blocked changed to %v", before)
	}
}
