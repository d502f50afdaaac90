package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/client"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), rig.Patience)
	t.Cleanup(cancel)
	return ctx
}

// must is used as must(f())(t).
func must[T any](v T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		check(t, err)
		return v
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t *testing.T, err error, code musterv1.Code, says ...string) {
	t.Helper()
	if musterv1.CodeOf(err) != code {
		t.Fatalf("got %v, want %s", err, code.Name())
	}
	wantText(t, err.Error(), says...)
}

func wantText(t *testing.T, text string, says ...string) {
	t.Helper()
	for _, part := range says {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}

func newGuest() client.Credential { return client.Guest(client.NewDeviceID(), "") }

func signIn(t *testing.T, addr string, c client.Credential) *client.Session {
	t.Helper()
	s := must(client.Login(patient(t), addr, c, client.WithRelogin(0)))(t)
	t.Cleanup(s.Close)
	return s
}

// meet puts two sessions into one duel through a room, so that no stranger joins.
func meet(t *testing.T, host, guest *client.Session) (hosts, guests *client.Battle) {
	t.Helper()
	ctx := patient(t)
	room := must(host.OpenRoom(ctx, "duel"))(t)
	must(guest.JoinRoom(ctx, room.GetRoomId()))(t)
	check(t, guest.SetReady(ctx, true))
	check(t, host.StartRoom(ctx))
	return enter(t, host), enter(t, guest)
}

func enter(t *testing.T, s *client.Session) *client.Battle {
	t.Helper()
	b := must(s.Join(patient(t), must(s.Assignment(patient(t)))(t)))(t)
	t.Cleanup(b.Close)
	return b
}

// playOut stands still until the battle ends.
func playOut(t *testing.T, b *client.Battle) *musterv1.Result {
	t.Helper()
	for ctx := patient(t); ; {
		if _, err := b.Next(ctx); errors.Is(err, io.EOF) {
			return b.Result()
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func wantRecord(t *testing.T, s *client.Session, played, won uint32) *musterv1.Profile {
	t.Helper()
	var profile *musterv1.Profile
	testenv.Eventually(t, rig.Patience, func() (err error) {
		if profile, err = s.Profile(t.Context()); err == nil && (profile.GetPlayed() != played || profile.GetWon() != won) {
			err = fmt.Errorf("played %d and won %d, want %d and %d", profile.GetPlayed(), profile.GetWon(), played, won)
		}
		return err
	})
	return profile
}

func closed(t *testing.T, s *client.Session) error {
	t.Helper()
	select {
	case <-s.Done():
		return s.Err()
	case <-time.After(rig.Patience):
		t.Fatal("the session is still open")
		return nil
	}
}

func nodesOf(c *rig.Cluster, role cluster.Role) (found []node.Summary) {
	for _, n := range c.Status() {
		if n.Role == role {
			found = append(found, n)
		}
	}
	return found
}

func awaitAbility(t *testing.T, c *rig.Cluster, role cluster.Role, want int) {
	t.Helper()
	testenv.Eventually(t, rig.Patience, func() error {
		sum := 0
		for _, n := range nodesOf(c, role) {
			sum += n.Ability
		}
		if sum != want {
			return fmt.Errorf("the %s nodes report %d, want %d", role, sum, want)
		}
		return nil
	})
}

// wire is a client without an SDK, which can misbehave.
type wire struct {
	t    *testing.T
	conn net.Conn
}

func dial(t *testing.T, addr string) wire {
	t.Helper()
	conn := must(net.Dial("tcp", addr))(t)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(rig.Patience)))
	return wire{t, conn}
}

func (w wire) write(raw []byte) {
	w.t.Helper()
	must(w.conn.Write(raw))(w.t)
}

func (w wire) send(f *musterv1.Frame) {
	w.t.Helper()
	body := must(proto.Marshal(f))(w.t)
	w.write(append([]byte{0, 0, byte(len(body) >> 8), byte(len(body))}, body...))
}

func (w wire) read() *musterv1.Frame {
	w.t.Helper()
	var head [4]byte
	must(io.ReadFull(w.conn, head[:]))(w.t)
	body := make([]byte, int(head[1])<<16|int(head[2])<<8|int(head[3]))
	must(io.ReadFull(w.conn, body))(w.t)
	f := new(musterv1.Frame)
	check(w.t, proto.Unmarshal(body, f))
	return f
}

// hello returns nil for a Welcome.
func (w wire) hello(pass string) error {
	w.t.Helper()
	w.send(&musterv1.Frame{Body: &musterv1.Frame_Hello{Hello: &musterv1.Hello{Version: 1, Pass: pass}}})
	if refusal := w.read().GetClose(); refusal != nil {
		return refusal
	}
	return nil
}

// firstHop signs in and does not follow the hop.
func firstHop(t *testing.T, login, device string) *musterv1.SignedIn {
	t.Helper()
	w := dial(t, login)
	check(t, w.hello(""))
	request := must(musterv1.Pack(&musterv1.SignIn{Credential: &musterv1.SignIn_Guest{Guest: &musterv1.Guest{DeviceId: device}}}))(t)
	w.send(&musterv1.Frame{Seq: 1, Body: &musterv1.Frame_Request{Request: &musterv1.Request{Id: 1, Message: request}}})
	response := w.read().GetResponse()
	signedIn := new(musterv1.SignedIn)
	if err := response.GetMessage().UnmarshalTo(signedIn); err != nil {
		t.Fatalf("%v: %v", response, err)
	}
	return signedIn
}
