package directory

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// askEvery is the pause between two rounds of asking the Sentinels.
	askEvery = 500 * time.Millisecond
	// stragglers is how long a round waits for the rest once most agree.
	stragglers = 100 * time.Millisecond
)

// master is what a Sentinel says. Every failover has a higher epoch than the one before.
type master struct {
	addr  string
	epoch uint64
}

// verdict is the outcome of a round.
type verdict struct {
	master master // zero if no Sentinel has ever answered, and then err says why
	// confirmed is true if most of the Sentinels named this master in this round.
	confirmed bool
	err       error
}

// decide takes the latest failover that any answer tells of. It goes back to an earlier
// epoch only with most of the Sentinels, as when they have been set up anew.
func decide(was master, answers []master, sentinels int) verdict {
	votes := map[master]int{}
	var best master
	for _, m := range answers {
		if votes[m]++; best.addr == "" || m.epoch > best.epoch || m.epoch == best.epoch && votes[m] > votes[best] {
			best = m
		}
	}
	if was.addr != "" && 2*votes[best] <= sentinels && best.epoch <= was.epoch {
		best = was
	}
	return verdict{master: best, confirmed: 2*votes[best] > sentinels}
}

// sentinels follows a master by asking all of its Sentinels. The library's failover client
// listens to one, which may be cut off together with an old master that still answers.
type sentinels struct {
	name    string
	clients []any // each a *redis.Client; see Client
	last    atomic.Pointer[verdict]
	asked   chan struct{} // closed after the first round
	stop    func()
}

// follow calls moved whenever there is a new master.
func follow(s SentinelSettings, name string, secure *tls.Config, moved func(addr string)) *sentinels {
	ss := &sentinels{name: name, asked: make(chan struct{})}
	ss.last.Store(new(verdict))
	for _, addr := range s.Servers {
		ss.clients = append(ss.clients, newClient(&redis.Options{Addr: addr, Username: s.Username, Password: s.Password, TLSConfig: secure, PoolSize: 1}))
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	ss.stop = func() {
		cancel()
		for _, c := range ss.clients {
			_ = c.(*redis.Client).Close()
		}
		running.Wait()
	}
	running.Go(func() {
		asked := sync.OnceFunc(func() { close(ss.asked) })
		for ctx.Err() == nil {
			asking, giveUp := context.WithTimeout(ctx, dialTimeout)
			v := ss.round(asking)
			giveUp()
			if was := ss.last.Swap(&v); v.master != was.master {
				moved(v.master.addr)
			}
			asked()
			select {
			case <-ctx.Done():
			case <-time.After(askEvery):
			}
		}
	})
	return ss
}

// round ends soon after most of the Sentinels agree, since one that has died with its
// machine never answers. Its question may outlast the round, up to the deadline of ctx.
func (ss *sentinels) round(ctx context.Context) verdict {
	type answer struct {
		from   int
		master master
		err    error
	}
	heard := make(chan answer, len(ss.clients))
	for i, c := range ss.clients {
		go func() {
			m, err := askSentinel(ctx, c.(*redis.Client), ss.name)
			heard <- answer{i, m, err}
		}()
	}
	was, errs := ss.last.Load().master, make([]error, len(ss.clients))
	v := verdict{master: was}
	var answers []master
	var enough <-chan time.Time
	for range ss.clients {
		select {
		case <-enough:
			return v
		case a := <-heard:
			if errs[a.from] = a.err; a.err == nil {
				answers = append(answers, a.master)
			}
		}
		if v = decide(was, answers, len(ss.clients)); v.confirmed && enough == nil {
			enough = time.After(stragglers)
		}
	}
	if v.master.addr == "" {
		v.err = ss.explain(errs)
	}
	return v
}

// askSentinel reads the epoch first. During a failover only the second command tells of the
// promoted replica, and so a new epoch is never paired with the old master.
func askSentinel(ctx context.Context, c *redis.Client, name string) (m master, err error) {
	about := redis.NewMapStringStringCmd(ctx, "sentinel", "master", name)
	if err := c.Process(ctx, about); err != nil {
		return m, err
	}
	addr, err := c.Do(ctx, "sentinel", "get-master-addr-by-name", name).StringSlice()
	if err != nil {
		return m, err
	}
	if m.epoch, err = strconv.ParseUint(about.Val()["config-epoch"], 10, 64); err != nil || len(addr) != 2 {
		return m, errors.New("its answer is not a Sentinel's")
	}
	m.addr = net.JoinHostPort(addr[0], addr[1])
	return m, nil
}

// explain matches ErrRefused if every Sentinel has refused.
func (ss *sentinels) explain(errs []error) error {
	advice, refused := "start them, or correct redis.sentinel.servers and redis.tls", 0
	causes := make([]string, len(errs))
	for i, err := range errs {
		causes[i] = fmt.Sprintf("%s (%v)", ss.clients[i].(*redis.Client).Options().Addr, err)
		known := refusal(err, "redis.sentinel")
		switch {
		case redis.HasErrorPrefix(err, "No such master"):
			known = "correct the master's name after redis+sentinel://"
		case redis.HasErrorPrefix(err, "unknown command"):
			known = "list Sentinels in redis.sentinel.servers, and not Redis servers"
		case redis.IsPermissionError(err):
			known = "allow redis.sentinel.username +sentinel|master and +sentinel|get-master-addr-by-name"
		}
		if known != "" {
			advice, refused = known, refused+1
		}
	}
	return &explained{fmt.Sprintf("no Sentinel names the master %q: %s; %s", ss.name, strings.Join(causes, ", "), advice), nil, refused == len(errs)}
}

// await returns once a master is known, or says why none is.
func (ss *sentinels) await(ctx context.Context) error {
	select {
	case <-ss.asked:
		return ss.last.Load().err
	case <-ctx.Done():
		return fmt.Errorf("the Sentinels have not answered yet: %w", ctx.Err())
	}
}
