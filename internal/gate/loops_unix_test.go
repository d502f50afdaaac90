//go:build unix

package gate

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/muster/muster/internal/testenv"
)

func TestIdleTCPLinksCostNoGoroutines(t *testing.T) {
	f := newFixture(t)
	f.serve()
	const links = 100
	before := runtime.NumGoroutine()
	for range links {
		p, _ := f.join()
		p.wantEcho()
	}
	testenv.Eventually(t, patience, func() error {
		if more := runtime.NumGoroutine() - before; more > links/10 {
			return fmt.Errorf("%d idle links keep %d goroutines", links, more)
		}
		return nil
	})
}
