//go:build real

package ts_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/muster/muster/client/ts"
	"github.com/muster/muster/internal/gate/gatetest"
	"github.com/muster/muster/internal/testenv"
)

func TestTheEmbeddedSDKPassesItsTestsInNode(t *testing.T) {
	// The scripts run beside the embedded files, which are what pages get.
	dir := t.TempDir()
	for to, files := range map[string]fs.FS{"/dist": ts.Files(), "/test": os.DirFS("test")} {
		if err := os.CopyFS(dir+to, files); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(dir+"/package.json", []byte(`{"type":"module"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	nowhere := fmt.Sprintf("127.0.0.1:%d", testenv.FreePort(t))
	for _, script := range []string{"journey.mjs", "link.mjs", "resume.mjs", "tether.mjs", "content.mjs"} {
		t.Run(script, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			node := exec.CommandContext(ctx, "node", "--experimental-websocket", dir+"/test/"+script)
			node.Env = append(os.Environ(),
				"TEST_PROTOCOL=../../docs/protocol.md",
				"TEST_LOGIN="+gatetest.Start(t, gatetest.Faults{}).WebSocket,
				"TEST_LOGIN_WITH_LOST_LOBBY="+gatetest.Start(t, gatetest.Faults{LobbyAddr: nowhere}).WebSocket)
			output, err := node.CombinedOutput()
			t.Logf("%s", output)
			if err != nil {
				t.Fatalf("node: %v", err)
			}
		})
	}
}
