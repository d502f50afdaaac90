package trust

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/internal/e2e/rig"
)

func TestEveryPortRefusesWhatIsNotItsOwnCredential(t *testing.T) {
	for name, secure := range map[string]bool{"plain": false, "tls": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := start(t, secure)
			engines := s.engines(t)
			t.Run("login", s.tryLogin)
			t.Run("lobby", s.tryLobbies)
			t.Run("others' things", s.tryOthersThings)
			t.Run("battle", s.tryWorkers)
			s.tryStreams(t, engines) // whose sockets must stay open, or new engines would get new ports
			t.Run("dial-in", s.tryDialIn)
			t.Run("cirrus", func(t *testing.T) {
				s.tryCirrus(t, s.addr(private, "stream.apps.outer.external.port"), s.Admin, s.keys.AdminToken())
			})
			t.Run("open match", s.tryOpenMatch)
			t.Run("nodes", s.tryNodePorts)
			t.Run("operators", s.tryOperatorPorts)
			sockets := listening(t, s.process)
			t.Run("embedded Redis", func(t *testing.T) { s.tryRedis(t, sockets) })
			s.wantTried(t, sockets)
			s.wantDiscreetLog(t)
		})
	}
}

func (s *site) wantTried(t *testing.T, sockets []string) {
	for _, socket := range sockets {
		if !s.tried[socket] {
			t.Errorf("%s listens on %s, which this test has not tried", s.process, socket)
		}
	}
	for socket := range s.tried {
		if !slices.Contains(sockets, socket) {
			t.Errorf("%s was tried, but %s has only %q", socket, s.process, sockets)
		}
	}
}

func (s *site) wantDiscreetLog(t *testing.T) {
	for line := range strings.Lines(s.process.Log()) {
		if slices.ContainsFunc(s.secrets, func(secret string) bool { return strings.Contains(line, secret) }) {
			t.Errorf("the log holds a credential: %s", line)
		}
	}
}

// listening returns the process's listening TCP sockets, and its UDP sockets that have no peer.
func listening(t *testing.T, p *rig.Process) (sockets []string) {
	own := map[string]bool{}
	for _, fd := range must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID())))(t) {
		target, _ := os.Readlink(fd) // it may have closed
		own[target] = true
	}
	const state, inode = 3, 9 // columns
	for table, open := range map[string]string{"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"} {
		text, err := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", p.PID(), table))
		if !strings.HasSuffix(table, "6") { // a kernel may lack IPv6
			check(t, err)
		}
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > inode && f[state] == open && own["socket:["+f[inode]+"]"] {
				sockets = append(sockets, table[:3]+" "+procAddr(t, f[1]).String())
			}
		}
	}
	return sockets
}

// procAddr reads HOST:PORT in hexadecimal, where the host is words in the machine's order.
func procAddr(t *testing.T, text string) netip.AddrPort {
	host, port, _ := strings.Cut(text, ":")
	var raw []byte
	for word := range slices.Chunk([]byte(host), 8) {
		raw = binary.NativeEndian.AppendUint32(raw, uint32(must(strconv.ParseUint(string(word), 16, 32))(t)))
	}
	addr, _ := netip.AddrFromSlice(raw)
	return netip.AddrPortFrom(addr.Unmap(), uint16(must(strconv.ParseUint(port, 16, 16))(t)))
}
