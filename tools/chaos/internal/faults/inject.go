package faults

import (
	"context"
	"sync"
	"time"

	"github.com/muster/muster/tools/chaos/internal/history"
	"github.com/muster/muster/tools/chaos/internal/site"
	"github.com/muster/muster/tools/chaos/internal/wire"
)

// Injector does faults to a site.
type Injector struct {
	Site *site.Site
	Log  *history.Log
	// CutClients breaks the clients' sockets, and refuses new ones until mend is called.
	CutClients func() (mend func())
}

// Storm returns when the last of the faults has ended. A kill ends with its process,
// whose successor is then still starting.
func (in Injector) Storm(storm []Fault) {
	var all sync.WaitGroup
	for _, f := range storm {
		all.Go(func() {
			time.Sleep(f.After)
			e := history.Event{Kind: history.Fault, Start: in.Log.Now(), ID: string(f.Kind), Object: f.Target()}
			_ = in.Log.Add(e, in.inject(f))
		})
	}
	all.Wait()
}

func (in Injector) inject(f Fault) (err error) {
	s, target := in.Site, f.Targets[0]
	hold := func(ends ...func()) {
		time.Sleep(f.Length)
		for _, end := range ends {
			end()
		}
	}
	there, back := wire.Rule{From: f.Targets, To: f.Others, Delay: f.Delay}, wire.Rule{From: f.Others, To: f.Targets, Delay: f.Delay}
	switch redis := s.Stores.Redis; f.Kind {
	case Kill:
		s.Node(target).Kill()
		s.Start(target)
	case Drain:
		old := s.Node(target)
		s.Start(target)
		old.Drain()
	case Freeze:
		hold(s.Node(target).Freeze())
	case Partition, Delay, SessionExpiry:
		hold(s.Net.Impose(there), s.Net.Impose(back))
	case OneWay:
		hold(s.Net.Impose(there))
	case RedisWipe:
		if f.Flush {
			return s.Keys.FlushAll(context.Background()).Err()
		}
		redis.Wipe()
	case RedisRollback:
		err = s.Keys.Save(context.Background()).Err()
		hold(redis.Restart)
	case MySQLRestart:
		s.Stores.MariaDB.Stop() // with SIGKILL
		hold(s.Stores.MariaDB.Start)
	case ClientCut:
		hold(in.CutClients())
	}
	return err
}
