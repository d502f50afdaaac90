//go:build deploy

package deploy

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
)

func TestDeployTheChartMakesACluster(t *testing.T) {
	k := kubelet{newSite(t), testenv.Kubernetes(t)}
	k.kube.StartControllers()
	var machines []net.IP // few enough to list in one certificate
	for range 16 {
		machines = append(machines, net.ParseIP(k.address()))
	}
	cert := testenv.WriteCertificate(t, t.TempDir(), machines...)
	machine := func() (ip string) {
		ip, machines = machines[0].String(), machines[1:]
		return ip
	}
	services := map[string]string{"login": machine(), "battlemgr": machine()}

	k.grant("muster_0", "muster", "sesame")
	k.kubectl("create", "namespace", "game")
	k.kubectl("create", "secret", "tls", "tls", "-n", "game", "--cert", cert.CertFile, "--key", cert.KeyFile)
	k.kubectl("create", "secret", "generic", "muster", "-n", "game", "--from-literal=cluster.secret="+pass.NewSecret(),
		"--from-literal=mysql.shards=muster:sesame@tcp("+k.mariaDB.Addr+")/muster_0")
	values := "muster muster -n game" + everyExample + "--set " + strings.Join([]string{
		"config.zookeeper.servers={" + k.zooKeeper.Addr + "}", "config.redis.url=redis://" + k.redis.Addr, "config.stream.default_app=showroom",
		"login.publicHost=" + services["login"], "battlemgr.publicHost=" + services["battlemgr"], "tlsSecret=tls", "replicas=1",
	}, ",")
	must(helm(t, k.kube.Kubeconfig, "install "+values))(t)

	var workers []*rig.Process
	started := map[string]running{}
	startNew := func(pods []pod) {
		var fresh []running
		for _, p := range pods {
			if _, known := started[p.Metadata.Name]; !known {
				ip := services[p.Metadata.Labels["muster/role"]]
				if ip == "" {
					ip = machine()
				}
				started[p.Metadata.Name] = k.start(p, ip)
				fresh = append(fresh, started[p.Metadata.Name])
			}
		}
		for _, r := range fresh {
			if entry := k.checkPod(r); entry.Role == cluster.Battle && len(entry.Modes) > 0 {
				workers = append(workers, r.process)
			}
		}
	}
	// A Deployment without replicas begins with one, and BattleMgr raises that to the pool's minimum.
	startNew(k.pods("game", "", 7))
	startNew(k.pods("game", "app.kubernetes.io/component=battle-default", 2))
	if len(workers) != 2 {
		t.Fatalf("%d workers take Go battles, want those of the default pool", len(workers))
	}

	t.Run("accounts may do only their job", func(t *testing.T) { checkRBAC(t, k.kube) })
	t.Run("pods are restricted but for their ports", func(t *testing.T) { checkPodSecurity(t, k.kube) })
	t.Run("kube-address says what is wrong", func(t *testing.T) { checkKubeAddress(t, k) })
	t.Run("budgets and Services find their pods", func(t *testing.T) { checkSelectors(t, k) })
	t.Run("both kinds of engine stream", func(t *testing.T) {
		for _, app := range []string{"showroom", "tour"} {
			watch(t, browser(t, cert.Client), "https://"+services["battlemgr"]+":8090/?app="+app)
		}
	})
	k.drainDuringPlay("tls://"+services["login"]+":7100", workers, "SSL_CERT_FILE="+cert.CertFile)

	t.Run("an upgrade rolls what changed and keeps the scale", func(t *testing.T) {
		generations := func() string {
			return k.kubectl("get", "deployments", "muster-battle-default", "muster-lobby", "-n", "game", "-o", "jsonpath={.items[*].metadata.generation}")
		}
		before := strings.Fields(generations())
		must(helm(t, k.kube.Kubeconfig, "upgrade "+values+",lobby.config.lobby.capacity=2000000"))(t)
		if after := strings.Fields(generations()); after[0] != before[0] || after[1] == before[1] {
			t.Errorf("the generations of the workers and the Lobby went from %v to %v", before, after)
		}
		if config := k.kubectl("get", "configmap", "muster-lobby", "-n", "game", "-o", "yaml"); !strings.Contains(config, "capacity: 2000000") {
			t.Errorf("the Lobby's settings are:\n%s", config)
		}
	})
}

// checkPod waits for a pod's node, and compares what it has registered with what the pod declares.
func (k kubelet) checkPod(r running) cluster.Entry {
	t, spec, entry := k.t, r.Spec.Containers[0], k.ready(r.process)
	for _, probe := range []struct{ Path, Port string }{spec.StartupProbe.HTTPGet, spec.LivenessProbe.HTTPGet, spec.ReadinessProbe.HTTPGet} {
		if code, _ := rig.Get(t, fmt.Sprintf("http://%s:%d%s", r.ip, spec.port(probe.Port), probe.Path)); code != 200 {
			t.Errorf("%s: %s answers %d", r.Metadata.Name, probe.Path, code)
		}
	}
	if entry.Addr != fmt.Sprint(r.ip, ":", spec.port("node")) || entry.PublicAddr != "" && !strings.HasPrefix(entry.PublicAddr, r.externalIP+":") {
		t.Errorf("%s is at %s and %s, and has registered %s and %s", r.Metadata.Name, r.ip, r.externalIP, entry.Addr, entry.PublicAddr)
	}
	var open []string
	for _, p := range spec.Ports {
		if p.HostPort == p.ContainerPort || entry.Role == cluster.Login || entry.Role == cluster.BattleMgr { // those two are behind a Service
			open = append(open, fmt.Sprint(p.ContainerPort, "/", strings.ToLower(p.Protocol)))
		}
	}
	for _, door := range doors(t, entry) {
		if !slices.Contains(open, door) {
			t.Errorf("%s sends clients to %s, and has only %v", r.Metadata.Name, door, open)
		}
	}
	return entry
}

func checkRBAC(t *testing.T, kube *testenv.Kube) {
	allowed := map[string][]string{
		"muster":         nil,
		"muster-address": {"get nodes/a"},
		"muster-scaler":  {"update deployments/muster-battle-default --subresource=scale", "list pods", "patch pods/a"},
	}
	questions := slices.Concat(allowed["muster-address"], allowed["muster-scaler"], []string{
		"list nodes", "get secrets/muster", "create pods", "delete pods/a", "create pods/a --subresource=exec", "list pods -n default",
		"patch deployments/muster-battle-default", "update deployments/muster-lobby --subresource=scale",
		"update deployments/muster-battle-tour --subresource=scale",
	})
	for account, may := range allowed {
		token := kube.ServiceAccountToken("game", account)
		for _, question := range questions {
			want := map[bool]string{true: "yes", false: "no"}[slices.Contains(may, question)]
			if answer, err := kube.Kubectl("", strings.Fields("auth can-i -n game --token "+token+" "+question)...); strings.TrimSpace(answer) != want {
				t.Errorf("may %s %s? %q, want %s (%v)", account, question, answer, want, err)
			}
		}
	}
}

func checkPodSecurity(t *testing.T, kube *testenv.Kube) {
	complaints := func(level string) []string {
		_, err := kube.Kubectl("", "label", "namespace", "game", "pod-security.kubernetes.io/enforce="+level, "--dry-run=server", "--warnings-as-errors")
		return regexp.MustCompile(`Warning: muster-.*`).FindAllString(fmt.Sprint(err), -1)
	}
	found := complaints("restricted")
	if len(found) == 0 {
		t.Error("the server sees no host port")
	}
	for _, complaint := range found {
		if !regexp.MustCompile(`^Warning: muster-(battle|lobby)-[^:]*: (host namespaces, )?hostPort$`).MatchString(complaint) {
			t.Error(complaint)
		}
	}
}

func checkKubeAddress(t *testing.T, k kubelet) {
	k.kube.Apply(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "private", "annotations": {"example.com/name": "a.example.com"}},
		"status": {"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}}`)
	host, port, err := net.SplitHostPort(k.kube.Addr)
	check(t, err)
	for _, c := range []struct {
		account, args, want string
		code                int
	}{
		{"muster-address", "private --from example.com/name", "a.example.com\n", 0},
		{"muster-address", "private", "of the types [InternalIP]", 1},
		{"muster-address", "gone", "404", 1},
		{"muster", "private", `cannot get resource "nodes"`, 1},
	} {
		dir := t.TempDir()
		write(t, filepath.Join(dir, "token"), k.kube.ServiceAccountToken("game", c.account))
		write(t, filepath.Join(dir, "ca.crt"), read(t, k.kube.CAFile))
		p := rig.Command{
			Args: append([]string{"kube-address", "--account", dir}, strings.Fields(c.args)...),
			Env:  []string{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port},
		}.Start(t)
		if code := p.Wait(rig.Patience); code != c.code || !strings.Contains(p.Output()+p.Log(), c.want) {
			t.Errorf("%+v: exit %d: %s%s", c, code, p.Output(), p.Log())
		}
	}
}

func checkSelectors(t *testing.T, k kubelet) {
	testenv.Eventually(t, rig.Patience, func() error {
		const each = `jsonpath={range .items[*]}{.metadata.name}=`
		budgets := k.kubectl("get", "poddisruptionbudgets", "-n", "game", "-o", each+"{.status.expectedPods} {end}")
		if deployments := k.kubectl("get", "deployments", "-n", "game", "-o", each+"{.spec.replicas} {end}"); budgets != deployments {
			return fmt.Errorf("the budgets cover %s of %s", budgets, deployments)
		}
		return nil
	})
	for name, role := range map[string]string{"muster-login": "login", "muster-entrance": "battlemgr", "muster-admin": "battlemgr"} {
		spec := decode[struct {
			Spec struct {
				Selector map[string]string
				Ports    []struct {
					Port       int
					TargetPort string
				}
			}
		}](t, k.kubectl("get", "service", name, "-n", "game", "-o", "json")).Spec
		var selector []string
		for key, value := range spec.Selector {
			selector = append(selector, key+"="+value)
		}
		behind := k.pods("game", strings.Join(selector, ","), 1)[0]
		for _, p := range spec.Ports {
			if behind.Metadata.Labels["muster/role"] != role || behind.Spec.Containers[0].port(p.TargetPort) != p.Port {
				t.Errorf("%s:%d leads to the port %q of %s", name, p.Port, p.TargetPort, behind.Metadata.Name)
			}
		}
	}
}
