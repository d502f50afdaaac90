//go:build real

package testenv

import (
	"net"
	"testing"
	"time"
)

func TestRedisKeepsItsDataOverAStopAndLosesItInAWipe(t *testing.T) {
	s := Redis(t)
	expect := func(command, want string) {
		t.Helper()
		if err := s.exchange(command+"\r\nQUIT\r\n", want, time.Minute); err != nil {
			t.Fatalf("%s: %v", command, err)
		}
	}
	t.Cleanup(func() { expect("PING", "+PONG") })
	expect("INCR n", ":1")
	s.Stop()
	if conn, err := net.Dial("tcp", s.Addr); err == nil {
		_ = conn.Close()
		t.Fatal("a stopped server still listens")
	}
	s.Start()
	expect("INCR n", ":2")
	s.Wipe()
	expect("INCR n", ":1")
}

func TestMariaDBKeepsADatabaseOverAStop(t *testing.T) {
	s := MariaDB(t)
	if got, want := s.Database("game-0"), "root@tcp("+s.Addr+")/game-0"; got != want {
		t.Errorf("DSN %q, want %q", got, want)
	}
	s.Stop()
	s.Start()
	if err := s.sql("use `game-0`"); err != nil {
		t.Error(err)
	}
}
