//go:build real && accept

package newgame

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

const (
	module  = "github.com/muster/muster"
	version = "0.9.9"
)

// publish puts the tree as it is now into a repository of its own, under a release's tag.
func publish(t *testing.T) shell {
	checkout := newShell(t, testenv.Root(t))
	repository := newShell(t, t.TempDir()).with("GIT_CONFIG_GLOBAL=" + os.DevNull)
	for name := range strings.SplitSeq(checkout.run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"), "\x00") {
		if info, err := os.Stat(filepath.Join(checkout.dir, name)); err == nil && !info.IsDir() {
			check(t, os.MkdirAll(filepath.Join(repository.dir, filepath.Dir(name)), 0o700))
			repository.write(name, checkout.read(name))
		}
	}
	for _, line := range []string{"init -q", "add -A", "-c user.name=Test -c user.email=test@example.com commit -qm Release", "tag v" + version} {
		repository.run(strings.Fields("git " + line)...)
	}
	return repository
}

// wantWorking runs the installed command far from any checkout, with nothing on its path.
func wantWorking(t *testing.T, binary string) *rig.Cluster {
	wantText(t, newShell(t, t.TempDir()).run(binary, "version"), "muster v"+version+" (Muster v"+version)
	c := rig.Dev(t, "modes.duel.time_limit=4s", "stream.apps.standin.connect_timeout=30s", "stream.apps.standin.parameters=car")
	c.Binary, c.Dir, c.Env = binary, t.TempDir(), []string{"PATH="}
	c.StartDev()
	if report := c.Report(c.StartBots(4, "duel")); report.Journeys != 4 || report.Decided != 2 {
		t.Errorf("the bots report %+v", report)
	}
	browse(t, "nodes/battle/internal/fleet/testdata/player.mjs", c.Entrance+"/?car=%3Cb%3Egt%3C%2Fb%3E", "connected")
	return c
}

func TestInstalls(t *testing.T) {
	repository, home := publish(t), newShell(t, t.TempDir())
	// Go is led from the module's path to the local repository, and takes the other modules from its own cache.
	cache := strings.TrimSpace(home.run("go", "env", "GOMODCACHE"))
	user := home.with("GOBIN="+home.dir, "GOMODCACHE="+t.TempDir(), "GOFLAGS=-trimpath -modcacherw",
		"GOPROXY=file://"+filepath.ToSlash(cache)+"/cache/download,"+strings.TrimSpace(home.run("go", "env", "GOPROXY")), "GOPRIVATE="+filepath.Dir(module),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository.dir+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module)

	t.Run("from an archive, with the packed SDK", func(t *testing.T) {
		dist := newShell(t, t.TempDir())
		newShell(t, repository.dir).run("go", "run", "./tools/dist", "--out", dist.dir, "--platforms", runtime.GOOS+"/"+runtime.GOARCH)
		name, sdk := strings.Join([]string{"muster", version, runtime.GOOS, runtime.GOARCH}, "_"), "muster-client-"+version+".tgz"
		wantText(t, dist.run("sha256sum", "--check", "SHA256SUMS"), name+".tar.gz: OK", sdk+": OK")
		dist.run("tar", "-xzf", name+".tar.gz")
		binary := filepath.Join(dist.dir, name, "muster")
		c := wantWorking(t, binary)

		project := newShell(t, t.TempDir())
		project.write("package.json", "{}")
		project.write("duel.mjs", newShell(t, ".").read("testdata/duel.mjs"))
		project.run("npm", "install", "--offline", "--no-audit", filepath.Join(dist.dir, sdk))
		wantText(t, project.run("node", "--experimental-websocket", "duel.mjs", c.Page), "finished with 1 winner")

		games := shell{t, t.TempDir(), user.env}
		wantText(t, games.run(binary, "new", "mygame"), "Building on Muster v"+version)
	})

	t.Run("by go install, and a game on that release", func(t *testing.T) {
		user := shell{t, user.dir, user.env}
		user.run("go", "install", module+"/cmd/muster@v"+version)
		binary := filepath.Join(user.dir, "muster")
		wantWorking(t, binary)

		user.run(binary, "new", "mygame")
		game := user.in("mygame")
		if goMod := game.read("go.mod"); !strings.Contains(goMod, module+" v"+version) || strings.Contains(goMod, "replace") {
			t.Errorf("go.mod is:\n%s", goMod)
		}
		wantText(t, game.run("go", "run", ".", "version"), "(Muster v"+version)
		wantText(t, game.run("go", "tool", "muster", "gen", "--check"), "up to date")
		game.run("go", "test", "./...")
	})
}
