package testenv

import (
	"bytes"
	"errors"
	"net"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

// Coturn starts a TURN server on UDP that takes credentials made from secret, and
// relays only to loopback.
func Coturn(t T, secret string) *Server {
	t.Helper()
	server := program(t, "coturn", "turnserver")
	return newServer(t, recipe{
		name: "coturn",
		command: func(s *Server) *exec.Cmd {
			return exec.Command(server, "-n", "--listening-ip=127.0.0.1", "--relay-ip=127.0.0.1", "--listening-port="+strconv.Itoa(s.port),
				"--use-auth-secret", "--static-auth-secret="+secret, "--realm=test", "--relay-threads=1",
				"--allow-loopback-peers", "--denied-peer-ip=0.0.0.0-255.255.255.255", "--allowed-peer-ip=127.0.0.1",
				"--no-tcp", "--no-tls", "--no-dtls", "--no-cli", "--no-rfc5780", "--log-file=stdout",
				"--pidfile="+filepath.Join(s.dir, "pid"), "--db="+filepath.Join(s.data(), "users"))
		},
		ready: func(s *Server) error {
			conn, err := net.Dial("udp", s.Addr)
			if err != nil {
				return err
			}
			defer conn.Close()
			_ = conn.SetDeadline(time.Now().Add(250 * time.Millisecond))
			// A STUN binding request: its type, no attributes, the magic cookie and an id.
			if _, err := conn.Write([]byte("\x00\x01\x00\x00\x21\x12\xa4\x42are you up ?")); err != nil {
				return err
			}
			reply := make([]byte, 1500)
			if _, err := conn.Read(reply); err != nil || !bytes.HasPrefix(reply, []byte{1, 1}) {
				return errors.Join(errors.New("no binding response"), err)
			}
			return nil
		},
	})
}
