package player

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/nodes/lobby/internal/chat"
	"github.com/muster/muster/nodes/lobby/internal/wallet"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// A page of an export stays well within a frame, also as JSON.
	exportedOrders = 100
	exportedChats  = 4
	// Shorter than the wait of whoever asks for the erasure.
	eraseTimeout = 8 * time.Second
)

// export pages through the player, its mail, its orders and its direct chats.
func (t *turn) export(m *musterv1.ExportPlayer) (*musterv1.Export, error) {
	switch part, from, _ := strings.Cut(m.GetCursor(), ":"); part {
	case "":
		return t.exportPlayer()
	case "mail":
		return &musterv1.Export{Mail: t.inbox(), Next: "orders:0"}, nil
	case "orders":
		if before, err := strconv.ParseUint(from, 10, 64); err == nil {
			return t.exportOrders(before)
		}
	case "chats":
		return t.exportChats(from)
	}
	return nil, invalid("the cursor is empty at first, and then the last page's next")
}

func (t *turn) exportPlayer() (page *musterv1.Export, err error) {
	page = &musterv1.Export{Next: "mail", Profile: t.Profile()}
	if page.Account, err = t.accounts.Get(t, t.p.GetAccountId()); err != nil {
		return nil, err
	}
	if t.game.Data != nil {
		page.Data = &anypb.Any{TypeUrl: "/" + string(t.game.Data.Descriptor().FullName()), Value: t.p.GetData()}
	}
	if page.Friends, err = t.listFriends(nil); err != nil {
		return nil, err
	}
	page.Scores, err = t.ranks.Scores(t, t.ID())
	return page, err
}

func (t *turn) exportOrders(before uint64) (*musterv1.Export, error) {
	orders, err := t.ledger.List(t, t.ID(), before, exportedOrders)
	page := &musterv1.Export{Orders: orders, Next: "chats:"}
	if len(orders) == exportedOrders {
		page.Next = fmt.Sprint("orders:", orders[len(orders)-1].GetNumber())
	}
	return page, err
}

// exportChats goes by id, since the conversations change their order.
func (t *turn) exportChats(after string) (*musterv1.Export, error) {
	others := slices.DeleteFunc(t.partners(), func(id string) bool { return id <= after })
	page := new(musterv1.Export)
	if len(others) > exportedChats {
		others, page.Next = others[:exportedChats], "chats:"+others[exportedChats-1]
	}
	for _, other := range others {
		history, err := kinds.DirectRecall.Ask(t, chat.Between(t.ID(), other), &nodev1.Recall{})
		if err != nil {
			return nil, err
		}
		page.Lines = append(page.Lines, slices.DeleteFunc(history.Lines, func(l *musterv1.ChatLine) bool { return l.GetFrom().GetPlayerId() != t.ID() })...)
	}
	return page, nil
}

// partners returns those with whom the player has a direct chat, sorted.
func (t *turn) partners() (ids []string) {
	for _, c := range t.p.GetConversations() {
		ids = append(ids, c.GetPlayer().GetPlayerId())
	}
	slices.Sort(ids)
	return ids
}

func (t *turn) deleteAccount(*musterv1.DeleteAccount) error {
	_, err := kinds.DeleteAccount.Call(t, t.Node.Actors, &nodev1.DeleteAccount{AccountId: t.p.GetAccountId()})
	return err
}

// erase removes the player's own rows last, since they lead to all the rest.
func (t *turn) erase(*nodev1.Erase) error {
	reason := musterv1.Errorf(musterv1.Code_CODE_DELETED, "this account has been deleted")
	if err := t.kick(&nodev1.Kick{Reason: reason}); err != nil {
		return err
	}
	if err := t.hook(t.game.OnDelete); err != nil { // without its code: "not found" would say that the player is gone
		return musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the game failed to let go of %s: %v", t.ID(), err)
	}
	if err := t.leaveOthers(); err != nil {
		return fmt.Errorf("%w: %w", musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "not all who knew the player could be reached; try again"), err)
	}
	for _, write := range []shard.Write{wallet.Erase(t.ID()), t.ranks.Erase(t.ID()), shard.EraseActor(t.Kind(), t.ID())} {
		t.own().SaveWith(write)
	}
	t.publishScores()
	proto.Reset(t.p)
	t.data, t.profileChanged = nil, false
	t.own().SetLocal(nil)
	t.Stop()
	return nil
}

// leaveOthers takes the player out of its friends' lists, and erases its direct chats.
func (t *turn) leaveOthers() error {
	ctx, cancel := context.WithTimeout(t, eraseTimeout)
	defer cancel()
	me, partners := t.ID(), t.partners()
	others := slices.Concat(partners, t.p.GetBlocked()) // who may have asked or written in vain
	for id := range t.p.GetRelations() {
		others = append(others, id)
	}
	slices.Sort(others)
	var steps errgroup.Group
	steps.SetLimit(16)
	for _, id := range slices.Compact(others) {
		steps.Go(func() error {
			if _, err := playerForget.Ask(ctx, id, &nodev1.Forget{PlayerId: me}); err != nil && !notFound(err) {
				return err
			}
			if !slices.Contains(partners, id) {
				return nil
			}
			_, err := kinds.DirectErase.Ask(ctx, chat.Between(me, id), &nodev1.Erase{})
			return err
		})
	}
	return steps.Wait()
}

// forget drops what the player knows of one that is being erased.
func (t *turn) forget(m *nodev1.Forget) error {
	t.endFriendship(m.GetPlayerId())
	if i := t.conversation(m.GetPlayerId()); i >= 0 {
		t.p.Conversations = slices.Delete(t.p.Conversations, i, i+1)
	}
	return nil
}
