//go:build deploy

package deploy

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// helm runs in deploy/helm. With no kubeconfig it is given one that does not exist.
func helm(t *testing.T, kubeconfig, args string) (string, error) {
	home := t.TempDir()
	if kubeconfig == "" {
		kubeconfig = filepath.Join(home, "none")
	}
	cmd := exec.Command(testenv.DeployTool(t, "helm"), strings.Fields(args)...)
	cmd.Dir, cmd.Env = rig.Config(t, "helm"), []string{"HOME=" + home, "KUBECONFIG=" + kubeconfig}
	return run(cmd)
}

const everyExample = " -f examples/game.yaml -f examples/gpu-supervised.yaml -f examples/gpu-sidecar.yaml "

func TestDeployHelmLintsTheChart(t *testing.T) {
	for _, values := range []string{" -f examples/game.yaml", everyExample + "--set podMonitor.enabled=true,tlsSecret=tls"} {
		must(helm(t, "", "lint --strict muster"+values))(t)
	}
}

func TestDeployTheChartRefusesBadValuesByName(t *testing.T) {
	for set, want := range map[string]string{
		"replica=3":                                   "replica",
		"workers.default.autoscal.max=3":              "autoscal",
		"workers.Big_Pool.replicas=1":                 "Big_Pool",
		"lobby.ports.tcp=80":                          "lobby/ports/tcp",
		"config.cluster.secret=not-in-a-configmap":    "cluster/secret",
		"config.node.public_host=a.example.com":       "node/public_host",
		"secret.keys={mysql.shards}":                  "secret/keys",
		"login.publicHost=":                           "set login.publicHost",
		"login.publicHost=https://a.example.com":      "login/publicHost",
		"battlemgr.publicHost=":                       "set battlemgr.publicHost",
		"config.zookeeper.servers=":                   "set config.zookeeper.servers",
		"config.redis.url=":                           "set config.redis.url",
		"workers.tour.apps.tour.streamer_port=0":      "needs a streamer_port",
		"workers.tour.autoscale.min=1":                "max",
		"workers.showroom.sidecar.command={/bin/app}": "image",
	} {
		if _, err := helm(t, "", "template muster muster"+everyExample+"--set "+set); err == nil || !strings.Contains(strings.SplitN(err.Error(), "\n", 2)[1], want) {
			t.Errorf("%s: got %v, want %q", set, err, want)
		}
	}
}

func TestDeployTheChartMakesOnlyWhatIsAskedFor(t *testing.T) {
	for set, absent := range map[string]string{
		"nodeAddress.template=$(NODE_NAME).example.com":                                `ClusterRole|kube-address|projected`,
		"workers.default.autoscale.driver=none,workers.showroom.autoscale.driver=none": `-scaler|automountServiceAccountToken: true`,
		"login.enabled=false,playermgr.enabled=false,lobby.enabled=false":              `muster-(login|playermgr|lobby)`,
		"workers.default=null": `battle-default`,
	} {
		pattern := regexp.MustCompile(absent)
		if !pattern.MatchString(must(helm(t, "", "template muster muster"+everyExample))(t)) {
			t.Errorf("%s is never there", absent)
		}
		if found := pattern.FindString(must(helm(t, "", "template muster muster"+everyExample+"--set "+set))(t)); found != "" {
			t.Errorf("%s leaves %s", set, found)
		}
	}
}
