package testenv

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// DeployTool returns the path of a program that `make deps-deploy` installs, such
// as helm, kubectl, docker-compose, promtool, prometheus, nginx or systemd-analyze.
func DeployTool(t T, name string) string {
	t.Helper()
	for _, candidate := range []string{filepath.Join(Root(t), ".cache", "deploy", "bin", name), name, "/usr/sbin/" + name} {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	t.Fatalf("%s is not installed: run `make deps-deploy`", name)
	return ""
}

// Kube is a Kubernetes API server on an etcd of its own. It enforces RBAC. There is
// no kubelet, so no pod ever runs.
type Kube struct {
	// Server can be stopped and started again; etcd keeps its objects.
	*Server
	// URL is https://HOST:PORT, and CAFile the certificate to trust there.
	URL, CAFile string
	// Token may do anything, and Kubeconfig is the path of a file that uses it.
	Token, Kubeconfig string
	// Client trusts the server and sends no token.
	Client *http.Client
}

// Kubernetes starts etcd and kube-apiserver, and waits for the namespace "default".
func Kubernetes(t T) *Kube {
	t.Helper()
	store, program := etcd(t), DeployTool(t, "kube-apiserver")
	k := &Kube{Token: rand.Text()}
	var cert Certificate
	k.Server = newServer(t, recipe{
		name: "kube-apiserver",
		prepare: func(s *Server) {
			cert = WriteCertificate(t, s.data())
			k.CAFile = cert.CertFile
			k.Client = &http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{TLSClientConfig: cert.Client, DisableKeepAlives: true}}
			writeFile(t, filepath.Join(s.data(), "tokens.csv"), k.Token+",admin,admin,system:masters\n")
		},
		command: func(s *Server) *exec.Cmd {
			k.URL = "https://" + s.Addr
			return exec.Command(program, "--etcd-servers=http://"+store.Addr,
				"--bind-address=127.0.0.1", "--secure-port="+strconv.Itoa(s.port),
				"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
				"--tls-cert-file="+cert.CertFile, "--tls-private-key-file="+cert.KeyFile,
				"--token-auth-file="+filepath.Join(s.data(), "tokens.csv"), "--authorization-mode=RBAC",
				"--service-account-issuer="+k.URL, "--service-account-key-file="+cert.CertFile, "--service-account-signing-key-file="+cert.KeyFile)
		},
		ready: func(*Server) error {
			if err := k.get("/readyz"); err != nil {
				return err
			}
			return k.get("/api/v1/namespaces/default")
		},
	})
	k.Kubeconfig = filepath.Join(k.dir, "kubeconfig")
	writeFile(t, k.Kubeconfig, fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: %q}}]
users: [{name: admin, user: {token: %q}}]
`, k.URL, k.CAFile, k.Token))
	return k
}

// StartControllers runs the controllers that turn Deployments and StatefulSets into
// pods, which stay Pending.
func (k *Kube) StartControllers() {
	k.t.Helper()
	Spawn(k.t, exec.Command(DeployTool(k.t, "kube-controller-manager"), "--kubeconfig="+k.Kubeconfig, "--secure-port=0", "--leader-elect=false",
		"--flex-volume-plugin-dir="+filepath.Join(k.dir, "volumes"),
		"--controllers=deployment,replicaset,statefulset,serviceaccount,disruption,garbagecollector"))
}

// Kubectl runs kubectl as the administrator, and returns what it printed on standard
// output. The error holds what it printed on standard error.
func (k *Kube) Kubectl(stdin string, args ...string) (string, error) {
	k.t.Helper()
	cmd := exec.Command(DeployTool(k.t, "kubectl"), append([]string{"--kubeconfig", k.Kubeconfig, "--cache-dir", filepath.Join(k.dir, "cache")}, args...)...)
	var complaints strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &complaints
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("kubectl %s: %w: %s", strings.Join(args, " "), err, &complaints)
	}
	return string(out), err
}

// Apply creates or updates the objects in a YAML manifest.
func (k *Kube) Apply(manifest string) {
	k.t.Helper()
	if _, err := k.Kubectl(manifest, "apply", "--filename=-"); err != nil {
		k.t.Fatalf("%v", err)
	}
}

// ServiceAccountToken returns a token like the one that a pod of this account is given.
func (k *Kube) ServiceAccountToken(namespace, name string) string {
	k.t.Helper()
	token, err := k.Kubectl("", "create", "token", name, "--namespace", namespace)
	if err != nil {
		k.t.Fatalf("%v", err)
	}
	return strings.TrimSpace(token)
}

func (k *Kube) get(path string) error {
	request, err := http.NewRequest(http.MethodGet, k.URL+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+k.Token)
	response, err := k.Client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s answered %s: %s", path, response.Status, body)
	}
	return nil
}

func etcd(t T) *Server {
	t.Helper()
	program := DeployTool(t, "etcd")
	return newServer(t, recipe{
		name: "etcd",
		command: func(s *Server) *exec.Cmd {
			clients, peers := "http://"+s.Addr, "http://"+loopback(FreePort(t))
			return exec.Command(program, "--data-dir="+s.data(), "--listen-client-urls="+clients, "--advertise-client-urls="+clients,
				"--listen-peer-urls="+peers, "--initial-advertise-peer-urls="+peers, "--initial-cluster=default="+peers)
		},
		ready: func(s *Server) error {
			return s.exchange("GET /health HTTP/1.0\r\n\r\n", `"health":"true"`, time.Second)
		},
	})
}

func writeFile(t T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatalf("%v", err)
	}
}
