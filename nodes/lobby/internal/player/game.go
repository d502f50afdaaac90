package player

import (
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/anypb"

	"github.com/muster/muster/internal/bundle"
	"github.com/muster/muster/internal/spec"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// With the limits on mail, results and friends, these keep a player within an actor's 1 MiB.
const (
	maxData = 256 << 10
	maxPush = 256 << 10
)

// checkHooks refuses those that would never run.
func checkHooks(game *spec.Player) error {
	var errs []error
	for name := range game.Handlers {
		if _, is := builtins[name]; is {
			errs = append(errs, fmt.Errorf("%s is built in; use Before or After in place of Handle", name))
		}
	}
	for name := range game.Before {
		if _, is := builtins[name]; !is {
			errs = append(errs, fmt.Errorf("a Before hook takes a built-in request, which %s is not", name))
		}
	}
	for name, hook := range game.After {
		if b, is := builtins[name]; !is {
			errs = append(errs, fmt.Errorf("an After hook takes a built-in request, which %s is not", name))
		} else if got := hook.Reply.Descriptor().FullName(); got != b.reply {
			errs = append(errs, fmt.Errorf("the After hook of %s takes a %s, but its answer is a %s", name, got, b.reply))
		}
	}
	return errors.Join(errs...)
}

// gameData returns what the game's hooks are given, after OnCreate if that is due.
func (t *turn) gameData() (proto.Message, error) {
	if t.data != nil {
		return t.data, nil
	}
	data := t.game.Data.New().Interface()
	if err := proto.Unmarshal(t.p.GetData(), data); err != nil {
		return nil, fmt.Errorf("the saved data of %s is no %s: %w", t.ID(), proto.MessageName(data), err)
	}
	if t.data = data; t.p.GetCreated() || t.game.OnCreate == nil {
		return data, nil
	}
	t.p.Created = true
	return data, t.game.OnCreate(t, data)
}

func (t *turn) encodeData() (err error) {
	if t.data == nil {
		return nil
	}
	// Deterministic, so that data which has not changed is not saved.
	if t.p.Data, err = (proto.MarshalOptions{Deterministic: true}).Marshal(t.data); err != nil {
		return fmt.Errorf("encode the data of %s: %w", t.ID(), err)
	}
	if len(t.p.Data) > maxData {
		return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a player's data may take at most %d KiB", maxData>>10)
	}
	return nil
}

// call runs one of the game's handlers.
func (t *turn) call(handler spec.PlayerHandler, m proto.Message) (proto.Message, error) {
	data, err := t.gameData()
	if err != nil {
		return nil, err
	}
	return handler(t, data, m)
}

// hook runs f unless it is nil.
func (t *turn) hook(f func(spec.PlayerTurn, proto.Message) error) error {
	if f == nil {
		return nil
	}
	data, err := t.gameData()
	if err != nil {
		return err
	}
	return f(t, data)
}

func (t *turn) answered(m *nodev1.Answered) error {
	after := t.game.After[m.GetRequest().MessageName()]
	if after.Func == nil {
		return nil // it has come to a node of another build
	}
	request, err := m.GetRequest().UnmarshalNew()
	reply := after.Reply.New().Interface()
	if err := errors.Join(err, proto.Unmarshal(m.GetReply(), reply)); err != nil {
		return err
	}
	return t.hook(func(t spec.PlayerTurn, data proto.Message) error { return after.Func(t, data, request, reply) })
}

func (t *turn) receive(m *nodev1.ToPlayer) (*anypb.Any, error) {
	name := m.GetMessage().MessageName()
	handler := t.game.Receivers[name]
	if handler == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNKNOWN_MESSAGE, "players have no handler for %s; pass a lobby.Receive to lobby.Player", name)
	}
	message, err := m.GetMessage().UnmarshalNew()
	if err != nil {
		return nil, err
	}
	return pack(t.call(handler, message))
}

// pack returns nil for no reply.
func pack(reply proto.Message, err error) (*anypb.Any, error) {
	if err != nil || reply == nil || !reply.ProtoReflect().IsValid() {
		return nil, err
	}
	return musterv1.Pack(reply)
}

func (t *turn) pushed(m *nodev1.Push) error { return t.push(m.GetMessage()) }

func (t *turn) push(m *anypb.Any) error {
	if len(m.GetValue()) > maxPush {
		return musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a push may take at most %d KiB, and this %s takes more", maxPush>>10, m.MessageName())
	}
	if o, ok := t.own().Local().(*online); ok {
		t.own().AfterSave(func() { o.link.Send(&musterv1.Frame{Body: &musterv1.Frame_Event{Event: m}}) })
	}
	return nil
}

// Push implements spec.PlayerTurn.
func (t *turn) Push(m proto.Message) error {
	packed, err := musterv1.Pack(m)
	if err != nil {
		return err
	}
	return t.push(packed)
}

// Profile implements spec.PlayerTurn.
func (t *turn) Profile() *musterv1.Profile { return t.p.GetProfile() }

// Online implements spec.PlayerTurn.
func (t *turn) Online() bool { return t.session().GetLink() != 0 }

// Content implements spec.PlayerTurn.
func (t *turn) Content() *bundle.Data { return t.Node.Shelf.Current().Data() }

// Submit implements spec.PlayerTurn.
func (t *turn) Submit(board string, score int64) error {
	write, err := t.ranks.Submit(t, t.zone(), board, t.member(), score)
	if err != nil {
		return t.stick(err)
	}
	t.p.Scores++ // by which a save without an answer is recognised
	t.own().SaveWith(write)
	t.publishScores()
	return nil
}

func (t *turn) publishScores() {
	id := t.ID()
	t.own().AfterSave(func() { t.ranks.Publish(id) })
}

// stick makes a store's failure the turn's, so that a result comes again and loses no part.
func (t *turn) stick(err error) error {
	if musterv1.CodeOf(err) == musterv1.Code_CODE_UNAVAILABLE {
		t.fault = err
	}
	return err
}
