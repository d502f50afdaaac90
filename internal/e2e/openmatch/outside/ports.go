package outside

import (
	"fmt"

	"github.com/muster/muster/internal/testenv"
)

// Ports returns settings that put one BattleMgr's API on free ports, and the ways there.
func Ports(t testenv.T) (set []string, rpc, rest Addrs) {
	port := func(key string) string {
		p := testenv.FreePort(t)
		set = append(set, fmt.Sprintf("openmatch.ports.%s=%d", key, p))
		return fmt.Sprint("127.0.0.1:", p)
	}
	rpc = Addrs{port("frontend"), port("backend"), port("query"), false}
	rest = Addrs{port("frontend_http"), port("backend_http"), port("query_http"), true}
	return set, rpc, rest
}
