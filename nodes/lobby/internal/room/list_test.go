package room

import (
	"fmt"
	"slices"
	"testing"
	"time"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestPagesShowEachLivingRoomOfAModeOnce(t *testing.T) {
	now, list := time.Unix(1000, 0), &nodev1.RoomList{Rooms: map[string]*nodev1.ListedRoom{}}
	var want, got []string
	for i := range 400 {
		id, mode, until := fmt.Sprintf("%03d", i), []string{"duel", "arena"}[i%2], now.UnixMilli()+int64(i%3)
		list.Rooms[id] = &nodev1.ListedRoom{Listing: &musterv1.Listing{RoomId: id, Mode: mode}, UntilUnixMs: until}
		if mode == "duel" && i%3 != 0 {
			want = append(want, id)
		}
	}
	for query := (&musterv1.ListRooms{Mode: "duel"}); ; query.After = got[len(got)-1] {
		rooms := page(list, query, now).GetRooms()
		for _, r := range rooms {
			got = append(got, r.GetRoomId())
		}
		if len(rooms) != pageSize {
			break
		}
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}
