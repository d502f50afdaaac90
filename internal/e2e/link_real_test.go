//go:build real

package e2e

import (
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
)

func TestLinksOnRealStores(t *testing.T) {
	c := rig.Stores(t, linkSettings...)
	second := c.Launch(cluster.Login, "login.port=0", "login.http_port=0")
	c.RunAll(cluster.Roles()...)
	links(t, c, c.Ready(second).PublicAddr)
}
