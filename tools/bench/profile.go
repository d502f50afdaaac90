package main

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
)

// profile has the nodes record their processor time until stop, if --profiles asks for that.
// It saves a file for each node and few seconds, and pprof adds up those that it is given.
func (r *run) profile(name string, c *rig.Cluster, nodes ...*rig.Process) (stop func()) {
	if r.profiles == "" {
		return func() {}
	}
	keys, err := pass.NewKeys([]string{c.Secret})
	r.check(err)
	r.check(os.MkdirAll(r.profiles, 0o755))
	ctx, cancel := context.WithCancel(context.Background())
	var recording sync.WaitGroup
	for _, p := range nodes {
		n := c.Ready(p)
		recording.Go(func() {
			for i := 0; ctx.Err() == nil; i++ {
				status, body := rig.Get(r, "http://"+n.OpsAddr+"/debug/pprof/profile?seconds=2", "Authorization", "Bearer "+keys.AdminToken())
				if status != http.StatusOK {
					r.Fatalf("%s has no profile: %s", n.ID, body)
				}
				r.check(os.WriteFile(filepath.Join(r.profiles, fmt.Sprintf("%s-%s-%03d.pprof", name, n.Role, i)), []byte(body), 0o600))
			}
		})
	}
	return func() {
		cancel()
		recording.Wait()
	}
}
