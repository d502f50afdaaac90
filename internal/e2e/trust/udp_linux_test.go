package trust

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"testing"
	"time"

	"golang.org/x/crypto/chacha20poly1305"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/link"
	"github.com/muster/muster/internal/testenv"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// ping returns a datagram as docs/protocol.md describes it. Its counter is also its token.
func ping(t *testing.T, id uint64, key []byte, counter uint64) []byte {
	header := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, id), counter)
	plain := must(proto.Marshal(&musterv1.Frame{Body: &musterv1.Frame_Ping{Ping: &musterv1.Ping{Token: counter, Padding: make([]byte, 32)}}}))(t)
	return must(chacha20poly1305.New(key))(t).Seal(bytes.Clone(header), header[4:], plain, header)
}

// A bad datagram gets no answer, so its reason is in the node's metrics.
func (s *site) tryUDP(t *testing.T, e cluster.Entry) {
	addr, door := fmt.Sprintf("%s:%d", public, e.UDPPort), s.doors(e)["tcp"]
	s.try("udp", addr)
	join := func() (*rig.Wire, *musterv1.Welcome) {
		shown, w := must(s.duelAt(t, e.ID)[0].FindBattle(t.Context()))(t).GetBattle().GetPass(), door.Dial(t)
		return w, must(w.Hello(&musterv1.Hello{Pass: shown, Udp: true}))(t)
	}
	evesLink, eve := join()
	w, welcome := join()
	old := welcome.GetUdp()
	_, welcome, err := w.Resume(door, &musterv1.Hello{Resume: welcome.GetResume(), Udp: true})
	check(t, err)
	ann := welcome.GetUdp()
	evesLink.Leave()

	dial := func() net.Conn {
		conn := must(net.Dial("udp", addr))(t)
		t.Cleanup(func() { _ = conn.Close() })
		return conn
	}
	own, thief, buffer := dial(), dial(), make([]byte, link.MaxDatagram)
	// exchange returns a datagram of Ann's that the node has answered.
	counter := uint64(0)
	exchange := func() (sent []byte) {
		testenv.Eventually(t, rig.Patience, func() error {
			counter++
			sent = ping(t, ann.GetId(), ann.GetClientKey(), counter)
			must(own.Write(sent))(t)
			check(t, own.SetReadDeadline(time.Now().Add(time.Second)))
			n, err := own.Read(buffer)
			if err == nil {
				_, err = must(chacha20poly1305.New(ann.GetServerKey()))(t).Open(nil, buffer[4:16], buffer[16:n], buffer[:16])
			}
			return err
		})
		return sent
	}
	for _, c := range []struct {
		what, reason string
		datagram     []byte
	}{
		{"a repeat", "forged", exchange()},
		{"no link's id", "no_link", ping(t, 7, ann.GetClientKey(), 1000)},
		{"no key", "forged", ping(t, ann.GetId(), make([]byte, link.KeySize), 1000)},
		{"another's key", "forged", ping(t, ann.GetId(), eve.GetUdp().GetClientKey(), 1000)},
		{"the server's key", "forged", ping(t, ann.GetId(), ann.GetServerKey(), 1000)},
		{"keys that were replaced", "no_link", ping(t, old.GetId(), old.GetClientKey(), 1000)},
		{"the keys of a link that has left", "no_link", ping(t, eve.GetUdp().GetId(), eve.GetUdp().GetClientKey(), 1000)},
		{"a guess at the doctor's probe", "no_link", make([]byte, 64)},
	} {
		before := drops(t, e, c.reason)
		testenv.Eventually(t, rig.Patience, func() error {
			if must(thief.Write(c.datagram))(t); drops(t, e, c.reason) == before {
				return fmt.Errorf("%s is not counted as %s", c.what, c.reason)
			}
			return nil
		})
	}
	exchange()

	// The one datagram that needs no link begins with an id that only the admin token gets.
	probe := binary.BigEndian.AppendUint64(nil, s.diagnosis(t, e.OpsAddr).UDPProbe)
	probe = append(probe, make([]byte, 56)...)
	testenv.Eventually(t, rig.Patience, func() error {
		must(thief.Write(probe))(t)
		check(t, thief.SetReadDeadline(time.Now().Add(time.Second)))
		n, err := thief.Read(buffer)
		if err == nil && !bytes.Equal(buffer[:n], probe) {
			t.Fatalf("a bad datagram was answered with %x", buffer[:n])
		}
		return err
	})
}

func drops(t *testing.T, e cluster.Entry, reason string) int {
	_, metrics := rig.Get(t, "http://"+e.OpsAddr+"/metrics")
	m := regexp.MustCompile(`muster_gate_drops_total\{.*reason="` + reason + `".*\} (\d+)`).FindStringSubmatch(metrics)
	if m == nil {
		t.Fatalf("%s counts no drops as %s", e.ID, reason)
	}
	return must(strconv.Atoi(m[1]))(t)
}
