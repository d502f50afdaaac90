package limits

import (
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster"
	"github.com/muster/muster/actor"
	"github.com/muster/muster/game/battle"
	"github.com/muster/muster/game/lobby"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type (
	blob = *wrapperspb.BytesValue
	// The game's requests to a Lobby are numbers.
	dataSize = wrapperspb.UInt32Value
	pushSize = wrapperspb.Int32Value
	pushes   = wrapperspb.Int64Value
)

// sized returns a message that takes this many bytes.
func sized(bytes int) blob {
	b := wrapperspb.Bytes(make([]byte, bytes))
	for proto.Size(b) > bytes {
		b.Value = b.Value[1:]
	}
	return b
}

var unseen = battle.NewClass[blob](battle.OwnerOnly())

var game = muster.Group(
	lobby.Boards(lobby.NewBoard("best", lobby.Best)),
	lobby.Player(
		lobby.Handle(func(_ *lobby.Context, data blob, m *dataSize) (*dataSize, error) {
			before := proto.Size(data)
			data.Value = sized(int(m.GetValue())).GetValue()
			return &dataSize{Value: uint32(before)}, nil
		}),
		lobby.Handle(func(c *lobby.Context, _ blob, m *pushSize) (actor.None, error) {
			return nil, c.Push(sized(int(m.GetValue())))
		}),
		lobby.Handle(func(c *lobby.Context, _ blob, m *pushes) (_ actor.None, err error) {
			for i := int64(0); i < m.GetValue() && err == nil; i++ {
				err = c.Push(wrapperspb.Int64(i))
			}
			return nil, err
		}),
		lobby.Handle(func(*lobby.Context, blob, *structpb.ListValue) (actor.None, error) { return nil, nil }),
	),
	battle.Define("solo", battle.Config{Teams: []int{1}, Spectators: 1, Classes: battle.Classes{unseen}},
		battle.OnJoin(func(b *battle.Battle, _ blob, p battle.PlayerID) { unseen.Spawn(b, p, sized(0)) }),
		battle.OnCall(func(*battle.Battle, blob, battle.PlayerID, blob) error { return nil }),
		battle.OnChunk(func(b *battle.Battle, _ blob, _ battle.PlayerID, c battle.Chunk) { b.SendChunk(battle.Everyone(), c) }),
	),
	battle.Define("crowded", battle.Config{Teams: []int{1}, TickRate: 2, Classes: battle.Classes{unseen}},
		battle.OnStart(func(b *battle.Battle, _ blob) {
			for range sim.MaxEntities {
				unseen.Spawn(b, battle.Server, sized(50))
			}
		}),
	),
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-") {
		muster.Main(game)
	}
	os.Exit(m.Run())
}

// edge requires that try takes limit, and refuses one more with this code.
func edge(t *testing.T, what string, limit int, code musterv1.Code, try func(n int) error) {
	t.Helper()
	if err := try(limit); err != nil {
		t.Errorf("%s of %d: %v", what, limit, err)
	}
	if err := try(limit + 1); err == nil || musterv1.CodeOf(err) != code {
		t.Errorf("%s of %d: got %v, want %v", what, limit+1, err, code)
	}
}

const (
	invalid  = musterv1.Code_CODE_INVALID
	tooLarge = musterv1.Code_CODE_TOO_LARGE
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func second[T any](_ T, err error) error { return err }
