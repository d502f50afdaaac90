package content

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/muster/muster/client"
	"github.com/muster/muster/examples/arena/gamedata"
	pb "github.com/muster/muster/examples/arena/proto/arena/v1"
	"github.com/muster/muster/game/content"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/gen"
	"github.com/muster/muster/internal/testenv"
)

// hush is in the table's server-only column.
const hush = "nerf-this-on-friday"

var longBattles = []string{"modes.duel.time_limit=10m", "battle.join_timeout=2m"}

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

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// folder is a copy of the arena's data. Versions are told apart by the speed of a bullet.
type folder string

func newFolder(t *testing.T, speed any) folder {
	f := folder(filepath.Join(t.TempDir(), "data"))
	check(t, os.CopyFS(string(f), os.DirFS(filepath.Join(testenv.Root(t), "examples/arena/data"))))
	f.save(t, speed)
	return f
}

func (f folder) save(t *testing.T, speed any) {
	text := fmt.Sprintf("id,name,damage:int,interval_ms:int,bullet_speed:float,designer_note server\nrifle,Rifle,1,50,%v,%s\n", speed, hush)
	check(t, os.WriteFile(filepath.Join(string(f), "weapons.csv"), []byte(text), 0o600))
}

// bundleOf returns the setting that gives a node such a version.
func bundleOf(t *testing.T, speed float64) string {
	path := filepath.Join(t.TempDir(), "bundle.bin")
	check(t, os.WriteFile(path, must(gen.Build(string(newFolder(t, speed))))(t).Bundle, 0o600))
	return "node.bundle=" + path
}

func speedIn(d *content.Data) float64 { return gamedata.Weapons.All(d)[0].BulletSpeed }

func signIn(t *testing.T, c *rig.Cluster, options ...client.Option) *client.Session {
	t.Helper()
	s := must(client.Login(patient(t), c.Login, client.Guest(client.NewDeviceID(), ""), options...))(t)
	t.Cleanup(s.Close)
	return s
}

func join(t *testing.T, s *client.Session) *client.Battle {
	t.Helper()
	b := must(s.Join(patient(t), must(s.Assignment(patient(t)))(t)))(t)
	t.Cleanup(b.Close)
	return b
}

// duel starts a battle from a room.
func duel(t *testing.T, host, guest *client.Session) *client.Battle {
	t.Helper()
	must(guest.JoinRoom(patient(t), must(host.OpenRoom(patient(t), "duel"))(t).GetRoomId()))(t)
	check(t, guest.SetReady(patient(t), true))
	check(t, host.StartRoom(patient(t)))
	join(t, guest)
	return join(t, host)
}

// wantSpeed holds the client's table, and a bullet that the server fires for it now, against want.
func wantSpeed(t *testing.T, b *client.Battle, want float64) {
	t.Helper()
	ctx, fired, flown := patient(t), uint32(0), 0.0
	for fired == 0 {
		if update := must(b.Next(ctx))(t); update.Tick == 0 {
			continue
		}
		for _, f := range client.Entities[*pb.Fighter](b) {
			if f.Owner == b.PlayerID() {
				fired = f.State.GetNextShotMs() + 1
				// Along the field's edge, where it flies for long enough to be seen.
				check(t, b.Call(ctx, f.ID, &pb.Shoot{Aim: math.Pi / 2}))
			}
		}
	}
	for flown == 0 {
		must(b.Next(ctx))(t)
		for _, shot := range client.Entities[*pb.Bullet](b) {
			if shot.Owner == b.PlayerID() && shot.State.GetFiredMs()+1 >= fired {
				flown = math.Round(math.Hypot(float64(shot.State.GetSpeedX()), float64(shot.State.GetSpeedY())))
			}
		}
	}
	if told := speedIn(b.Content()); told != want || flown != want {
		t.Errorf("the client's table says %v and the server's bullet flies at %v; want %v", told, flown, want)
	}
}
