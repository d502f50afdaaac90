package gpu

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
)

func TestScrapesShareARunAndOutliveAHungOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			runs atomic.Int32
			hung = make(chan struct{})
		)
		c := &collector{ctx: t.Context(), log: slog.New(slog.DiscardHandler), query: func(context.Context) ([]device, error) {
			if runs.Add(1) == 2 {
				<-hung // past its context, as a process does inside a broken driver
			}
			return []device{{index: "0"}}, nil
		}}
		scrape := func(wantRuns int32, wantWait time.Duration, wantFigures bool) {
			t.Helper()
			began := time.Now()
			a := c.read()
			if runs.Load() != wantRuns || time.Since(began) != wantWait || a.failed == wantFigures || len(a.devices) == 1 != wantFigures {
				t.Errorf("after %d runs and %v, the answer is %+v", runs.Load(), time.Since(began), a)
			}
		}
		scrape(1, 0, true)
		scrape(1, 0, true)
		time.Sleep(reuseFor)
		scrape(2, patience, true)
		scrape(2, 0, true)
		time.Sleep(maxAge)
		scrape(2, 0, false)
		close(hung)
		synctest.Wait()
		scrape(2, 0, true)
	})
}

func TestAFailureIsLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log bytes.Buffer
		c := &collector{ctx: t.Context(), log: slog.New(slog.NewTextHandler(&log, nil)), query: func(context.Context) ([]device, error) {
			return nil, context.DeadlineExceeded
		}}
		for range 3 {
			if ok := testutil.ToFloat64(c); ok != 0 {
				t.Errorf("muster_gpu_query_ok is %v", ok)
			}
			time.Sleep(reuseFor)
		}
		if strings.Count(log.String(), "\n") != 1 {
			t.Errorf("the log is:\n%s", &log)
		}
	})
}
