//go:build deploy

package deploy

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

func TestDeployTheImagesBuildLineMakesAStaticBinary(t *testing.T) {
	dockerfile, out := read(t, rig.Config(t, "image/Dockerfile")), t.TempDir()
	find := func(pattern string) string {
		found := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(dockerfile)
		if found == nil {
			t.Fatalf("the Dockerfile has nothing like %s", pattern)
		}
		return found[1]
	}
	if goMod := read(t, filepath.Join(testenv.Root(t), "go.mod")); !strings.Contains(goMod, "\ngo "+find(`golang:(\S+)`)) {
		t.Errorf("the image's Go is %s, and go.mod asks for another", find(`golang:(\S+)`))
	}
	build := exec.Command("sh", "-c", strings.ReplaceAll(find(`^ +(\S.* go build .*)$`), "/out/", out+"/"))
	build.Dir, build.Env = testenv.Root(t), append(os.Environ(), "CGO_ENABLED=1", "PACKAGE="+find(`^ARG PACKAGE=(.*)$`))
	must(run(build))(t)

	program := filepath.Join(out, decode[[]string](t, find(`^ENTRYPOINT (.*)$`))[0])
	binary := must(elf.Open(program))(t)
	defer func() { _ = binary.Close() }()
	if binary.Section(".interp") != nil {
		t.Error("the binary needs a loader, and the image has none")
	}
	rig.Command{Binary: program, Args: decode[[]string](t, find(`^CMD (.*)$`))}.Start(t).Succeed(rig.Patience)
	t.Logf("the binary has %d MB", must(os.Stat(program))(t).Size()/1e6)
}
