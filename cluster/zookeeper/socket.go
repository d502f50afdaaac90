package zookeeper

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"time"
)

// A server's first frame: its length, then the protocol version, the granted
// timeout in milliseconds and the session ID, then a password. All are big-endian.
const (
	lengthSize      = 4
	timeoutOffset   = lengthSize + 4
	minGreetingSize = 20
	maxGreetingSize = 256
)

// A request's frame: its length, its number, then its operation.
const (
	operationOffset = lengthSize + 4
	operationAuth   = 100
)

var (
	errNotZooKeeper = errors.New("what answers there is not ZooKeeper")
	errTurnedAway   = errors.New("it closed the connection")
)

// socket is one TCP connection of the client library. It looks at the server's
// first frame, because the library does not tell the granted timeout, trusts the
// frame's length, and waits for it many times longer than a session lasts.
type socket struct {
	net.Conn
	c        *connection
	server   string
	patience time.Duration // for the first frame
	release  func() bool   // unties the socket from the connection's life

	greeting []byte // what the library has yet to read of the first frame
	greeted  atomic.Bool
	resumed  bool // a request has been written; only writers touch this
}

func (s *socket) Read(p []byte) (int, error) {
	if !s.greeted.Load() {
		if err := s.readGreeting(); err != nil {
			s.c.noteFailure(s.server, err)
			return 0, err
		}
		s.greeted.Store(true)
	}
	if len(s.greeting) > 0 {
		n := copy(p, s.greeting)
		s.greeting = s.greeting[n:]
		return n, nil
	}
	n, err := s.Conn.Read(p)
	if err != nil {
		s.c.noteFailure(s.server, err)
		s.c.setUp(false)
	}
	return n, err
}

func (s *socket) readGreeting() error {
	_ = s.SetReadDeadline(time.Now().Add(s.patience))
	frame := make([]byte, lengthSize+maxGreetingSize)
	if _, err := io.ReadFull(s.Conn, frame[:lengthSize]); errors.Is(err, io.EOF) {
		return errTurnedAway
	} else if err != nil {
		return err
	}
	size := binary.BigEndian.Uint32(frame)
	if size < minGreetingSize || size > maxGreetingSize {
		return errNotZooKeeper
	}
	frame = frame[:lengthSize+size]
	if _, err := io.ReadFull(s.Conn, frame[lengthSize:]); err != nil {
		return err
	}
	// An expired session is answered with 0.
	if granted := int32(binary.BigEndian.Uint32(frame[timeoutOffset:])); granted > 0 {
		s.c.timeout.Store(int64(time.Duration(granted) * time.Millisecond))
	}
	s.greeting = frame
	return nil
}

// Write lets requests flow again after a reconnect only once the library has sent
// something of its own: its watches, or else a ping. It reads its last transaction
// ID for those watches without a lock, so an earlier reply would be a data race.
// Credentials go before either, and do not count.
func (s *socket) Write(p []byte) (int, error) {
	if s.greeted.Load() && !s.resumed && binary.BigEndian.Uint32(p[operationOffset:]) != operationAuth {
		s.resumed = true
		s.c.setUp(true)
	}
	return s.Conn.Write(p)
}

func (s *socket) Close() error {
	s.release()
	s.c.setUp(false)
	return s.Conn.Close()
}
