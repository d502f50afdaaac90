package gate

import (
	"errors"
	"math/rand/v2"
	"time"

	"github.com/muster/muster/internal/gate/socket"
)

const (
	maxImpairment = 5 * time.Second
	// minResend is the least that a lost segment holds up a socket.
	minResend = 50 * time.Millisecond
)

// Impairment makes a gate's network worse, for a developer to feel. The zero value does nothing.
type Impairment struct {
	// Latency is added to each round trip, half in each direction.
	Latency time.Duration `yaml:"latency"`
	// Jitter is the most that is added at random to each direction.
	Jitter time.Duration `yaml:"jitter"`
	// Loss is the percentage of datagrams and unreliable frames that vanish in each
	// direction. As many of a socket's reads and writes wait as if they were sent again.
	Loss float64 `yaml:"loss"`
}

// Validate refuses a network on which no link could open.
func (i Impairment) Validate() error {
	if min(i.Latency, i.Jitter) < 0 || i.Latency+i.Jitter > maxImpairment {
		return errors.New("latency and jitter are not below zero, and together at most 5s")
	}
	if !(i.Loss >= 0 && i.Loss <= 100) {
		return errors.New("loss is a percentage, from 0 to 100")
	}
	return nil
}

func (i Impairment) loses() bool { return i.Loss > 0 && 100*rand.Float64() < i.Loss }

func (i Impairment) delay() time.Duration { return i.Latency/2 + rand.N(i.Jitter+1) }

// carry runs deliver when a datagram would arrive, if it would.
func (i Impairment) carry(deliver func()) {
	if !i.loses() {
		time.AfterFunc(i.delay(), deliver)
	}
}

func (i Impairment) slow(s socket.Socket) socket.Socket {
	if i == (Impairment{}) {
		return s
	}
	return socket.Delay(s, func() time.Duration {
		if i.loses() {
			return i.delay() + max(i.Latency, minResend)
		}
		return i.delay()
	})
}
