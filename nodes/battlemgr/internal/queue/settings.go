package queue

import (
	"errors"
	"time"
)

// Settings is the `modes.NAME.queue` key, but for its function.
type Settings struct {
	// ReadyCheck is how long players have to accept a match, up to 5m; 0 asks nobody.
	ReadyCheck time.Duration `yaml:"ready_check"`
	// Timeout is the longest that a ticket waits; 0 for no limit.
	Timeout time.Duration `yaml:"timeout"`
	// Interval is the least time from one round to the next, 100ms to 1m. A longer one gathers more tickets to choose from.
	Interval time.Duration `yaml:"interval"`
	// FunctionTimeout is how long a round's match functions have, and then its evaluator; above 0 and at most 1m.
	FunctionTimeout time.Duration `yaml:"function_timeout"`
}

// Defaults sets what holds when nothing is configured.
func (s *Settings) Defaults() {
	s.Timeout, s.Interval, s.FunctionTimeout = 10*time.Minute, 200*time.Millisecond, time.Second
}

// Validate refuses times with which a queue could not work.
func (s Settings) Validate() error {
	switch {
	case s.ReadyCheck < 0 || s.ReadyCheck > 5*time.Minute:
		return errors.New("ready_check is 0 to 5m")
	case s.Timeout < 0:
		return errors.New("timeout cannot be below zero")
	case s.Interval < tickEvery || s.Interval > time.Minute:
		return errors.New("interval is 100ms to 1m")
	case s.FunctionTimeout <= 0 || s.FunctionTimeout > time.Minute:
		return errors.New("function_timeout is above 0 and at most 1m")
	}
	return nil
}
