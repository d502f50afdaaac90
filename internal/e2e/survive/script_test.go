//go:build real

package survive

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// script is client/ts/test/survive.mjs, a player like ours in the TypeScript SDK.
type script struct {
	t      *testing.T
	orders io.WriteCloser
	said   *bufio.Scanner
}

func startScript(t *testing.T, c *rig.Cluster) *script {
	t.Helper()
	node := exec.CommandContext(patient(t), "node", "--experimental-websocket", "--no-warnings", "client/ts/test/survive.mjs", webLogin(c))
	node.Dir, node.Stderr = testenv.Root(t), os.Stderr
	orders, err := node.StdinPipe()
	check(t, err)
	output, err := node.StdoutPipe()
	check(t, errors.Join(err, node.Start()))
	t.Cleanup(func() { _, _ = orders.Close(), node.Wait() })
	s := &script{t: t, orders: orders, said: bufio.NewScanner(output)}
	s.do("play")
	return s
}

// do has the script take one of its steps, and returns its worker.
func (s *script) do(step string) string {
	s.t.Helper()
	if _, _ = fmt.Fprintln(s.orders, step); !s.said.Scan() {
		s.t.Fatalf("the script failed at %q", step)
	}
	return s.said.Text()
}
