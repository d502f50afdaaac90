// Package dedicated is a worker's side of an engine's dedicated server: the HTTP API
// that one process calls on loopback, and the one battle that it plays. Package fleet
// starts and stops the process, and the battle's actor records its result.
//
// A battle ends once, by whatever comes first: the server's result, the end of its
// process, its silence or a deadline. Nothing here waits for either of the other two.
package dedicated

import (
	"crypto/rand"
	"net"
	"reflect"
	"strconv"
	"sync"
	"time"

	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/sim"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Slot is what a Server asks of its supervisor. No lock of the Server is held meanwhile,
// and any call may come again, or after Stopped.
type Slot interface {
	// Ready says that the process can take a battle.
	Ready()
	// Fail has the process replaced, after a back-off.
	Fail(why string)
	// Done has the process of a battle stopped.
	Done()
}

// Server is one process, from before its launch. It is safe for concurrent use.
type Server struct {
	mode  *Mode
	slot  Slot
	token string
	name  string
	born  time.Time
	// exited closes when the process has gone, and saved once its battle's host is done.
	exited, saved chan struct{}

	mu             sync.Mutex // guards the rest
	launch         Launch
	ready, stopped bool
	watchdog       *time.Timer
	battle         *battle
	stir           func()
	stored         *musterv1.Result
	briefing       briefing
	metadata       metadata
	// revision counts the changes of all that the process can read; changed closes at the next.
	revision int
	changed  chan struct{}
	waiting  int // requests that wait for a change
}

// NewServer returns one whose process is about to start.
func NewServer(m *Mode, slot Slot) *Server {
	s := &Server{
		mode: m, slot: slot, token: rand.Text(), born: time.Now(), revision: 1, metadata: newMetadata(),
		exited: make(chan struct{}), saved: make(chan struct{}), changed: make(chan struct{}), stir: func() {},
	}
	s.name, s.briefing = newName(m), s.battle.brief(m)
	return s
}

// Launch returns the process's arguments, its own variables, and the secret among those.
func (s *Server) Launch(l Launch) (args, env []string, secret string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.launch = l
	port := strconv.Itoa(l.APIPort)
	env = []string{"BATTLE_API_URL=http://127.0.0.1:" + port, "BATTLE_API_TOKEN=" + s.token}
	if s.mode.Agones {
		env = append(env, "AGONES_SDK_HTTP_PORT="+port)
	}
	return l.Expand(s.mode.Command), env, s.token
}

// Addr is the HOST:PORT for players, or empty before Launch.
func (s *Server) Addr() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.launch.Port == 0 {
		return ""
	}
	return net.JoinHostPort(s.launch.Host, strconv.Itoa(s.launch.Port))
}

// Stopped says that the process is being stopped, or with failed that it has been lost.
func (s *Server) Stopped(failed bool) {
	s.change(func(time.Time) {
		if s.stopped = true; s.watchdog != nil {
			s.watchdog.Stop()
		}
		if b := s.battle; b != nil && failed {
			b.end(musterv1.Ending_ENDING_FAULT, reasonExited)
		} else if b != nil {
			b.end(musterv1.Ending_ENDING_SHUTDOWN, ReasonDrain)
		}
	})
}

// Exited says, once, that the process has gone. It reports whether that had posted its result.
func (s *Server) Exited() (posted bool) {
	close(s.exited)
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.battle != nil && s.battle.posted
}

// change runs an event under the lock, and tells those who wait what came of it.
func (s *Server) change(event func(now time.Time)) {
	s.step(event, true)
}

func (s *Server) step(event func(now time.Time), stir bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.stateLocked()
	event(time.Now())
	if s.battle != nil {
		s.battle.sim.Flush(func(string, *musterv1.Frame, bool) {}) // it has no links
	}
	next := s.battle.brief(s.mode)
	if next.Version = s.briefing.Version; !reflect.DeepEqual(next, s.briefing) {
		next.Version++
	}
	if next.Version != s.briefing.Version || was != s.stateLocked() {
		s.briefing = next
		s.reviseLocked()
	}
	if stir {
		s.stir()
	}
}

func (s *Server) reviseLocked() {
	close(s.changed)
	s.revision, s.changed = s.revision+1, make(chan struct{})
}

func (s *Server) becomeReady() {
	s.change(func(time.Time) {
		if !s.ready && !s.stopped && s.mode.HealthTimeout > 0 {
			s.watchdog = time.AfterFunc(s.mode.HealthTimeout, s.hang)
		}
		s.ready = true
	})
	s.slot.Ready()
}

func (s *Server) beat() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchdog != nil && !s.stopped {
		s.watchdog.Reset(s.mode.HealthTimeout)
	}
}

func (s *Server) hang() {
	posted := false
	s.change(func(time.Time) {
		if b := s.battle; b != nil {
			b.end(musterv1.Ending_ENDING_FAULT, reasonHung)
			posted = b.posted
		}
	})
	if posted {
		s.slot.Done()
	} else {
		s.slot.Fail("it made no health call within health_timeout")
	}
}

// Begin gives the server its battle, for which door makes the passes. stir is called, and
// must not block, when Step may have news.
func (s *Server) Begin(p sim.Params, door *pass.Door, stir func()) (err error) {
	s.change(func(now time.Time) {
		if s.stopped {
			err = musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "the dedicated server has just ended")
		} else if b := newBattle(s.mode, p, door, now); b.over() {
			err = invalid("the roster does not fit this worker's teams for mode %s; give every node the same", s.mode.Name())
		} else {
			s.battle, s.stir = b, stir
		}
	})
	return err
}

// The methods below are for the host of the battle, after Begin.

// Pass returns a new pass for a player who holds a place, or else "".
func (s *Server) Pass(player string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.battle; b.sim.MayJoin(player) {
		return b.door.Issue(player, b.sim.ID(), time.Now())
	}
	return ""
}

// Holds is sim.Battle.MayJoin.
func (s *Server) Holds(player string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.battle.sim.MayJoin(player)
}

// Fill is sim.Battle.Fill.
func (s *Server) Fill(match string, roster []*musterv1.Participant) (err error) {
	s.change(func(time.Time) {
		if err = s.battle.sim.Fill(match, roster); err == nil {
			s.battle.invite(roster)
		}
	})
	return err
}

// Expel takes a player's place away. Closing its connection is up to the process.
func (s *Server) Expel(player string) {
	s.change(func(now time.Time) { s.battle.remove(player, now) })
}

// End cuts the battle short, unless it is over.
func (s *Server) End(ending musterv1.Ending, reason string) {
	s.change(func(time.Time) { s.battle.end(ending, reason) })
}

// News is what a battle's host must act on.
type News struct {
	// Roster is only read.
	Roster []*musterv1.Participant
	// Visited is set once a pass has been shown.
	Visited bool
	// Vacancy is set if the queue must be told, and Result once the battle is over.
	Vacancy *nodev1.Vacancy
	Result  *musterv1.Result
}

// Step applies the battle's deadlines.
func (s *Server) Step() (news News) {
	s.step(func(now time.Time) {
		b := s.battle
		b.advance(now)
		news = News{Roster: b.sim.Roster(), Visited: b.sim.Visited(), Vacancy: b.sim.Vacancy(), Result: b.result()}
	}, false)
	return news
}

// Release is the host's last call, with the result that was recorded or nil. It frees the
// slot: after the mode's linger if the result is the server's own. It does not block.
func (s *Server) Release(stored *musterv1.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored, s.stir = stored, func() {}
	close(s.saved)
	linger := time.Duration(0)
	if s.battle != nil && s.battle.posted {
		linger = s.mode.Linger
	}
	time.AfterFunc(linger, s.slot.Done)
}

// Summary describes a battle for operators.
type Summary struct {
	BattleID           string
	Players            []*nodev1.BattlePlayer
	Present            int
	Over               bool
	Elapsed, TimeLimit time.Duration
}

// Summary is empty until Begin.
func (s *Server) Summary() (sum Summary) {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.battle
	if b == nil {
		return sum
	}
	sum = Summary{BattleID: b.sim.ID(), Over: b.over(), Elapsed: time.Since(b.began), TimeLimit: s.mode.timeLimit}
	for _, p := range s.briefing.Players {
		sum.Players = append(sum.Players, &nodev1.BattlePlayer{PlayerId: p.PlayerID, Name: p.Name, Team: p.Team, Present: p.State == present})
		if p.State == present {
			sum.Present++
		}
	}
	return sum
}
