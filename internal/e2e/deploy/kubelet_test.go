//go:build deploy

package deploy

import (
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

type pod struct {
	Metadata struct {
		Name, Namespace     string
		Labels, Annotations map[string]string
	}
	Spec struct {
		ServiceAccountName           string
		AutomountServiceAccountToken bool
		HostNetwork                  bool
		InitContainers, Containers   []podContainer
		Volumes                      []struct {
			Name      string
			ConfigMap *struct{ Name string }
			Secret    *struct {
				SecretName string
				Items      []struct{ Key, Path string }
			}
			Projected *struct{}
		}
	}
}

type podContainer struct {
	Image, RestartPolicy string
	Command, Args        []string
	Env                  []struct {
		Name, Value string
		ValueFrom   *struct{ FieldRef struct{ FieldPath string } }
	}
	VolumeMounts []struct{ Name, MountPath string }
	Ports        []struct {
		Name, Protocol          string
		ContainerPort, HostPort int
	}
	StartupProbe, LivenessProbe, ReadinessProbe struct{ HTTPGet struct{ Path, Port string } }
}

func (c podContainer) port(name string) int {
	for _, p := range c.Ports {
		if p.Name == name {
			return p.ContainerPort
		}
	}
	return 0
}

// kubelet runs the pods that the controllers have made, each on a new Node.
type kubelet struct {
	*site
	kube *testenv.Kube
}

// running is a pod that has started.
type running struct {
	pod
	ip, externalIP string
	main           container
	process        *rig.Process
}

func (k kubelet) kubectl(args ...string) string {
	k.t.Helper()
	return must(k.kube.Kubectl("", args...))(k.t)
}

// pods waits until a namespace has n pods that match a selector.
func (k kubelet) pods(namespace, selector string, n int) (pods []pod) {
	k.t.Helper()
	testenv.Eventually(k.t, rig.Patience, func() error {
		pods = decode[struct{ Items []pod }](k.t, k.kubectl("get", "pods", "-n", namespace, "-l", selector, "-o", "json")).Items
		if len(pods) != n {
			return fmt.Errorf("%d pods match %q, want %d", len(pods), selector, n)
		}
		return nil
	})
	return pods
}

// start runs a pod whose public ports are at externalIP, as host ports or a Service would have them.
func (k kubelet) start(p pod, externalIP string) running {
	t := k.t
	r := running{pod: p, ip: k.address(), externalIP: externalIP}
	hostIP, node := k.address(), "machine-"+strings.ReplaceAll(externalIP, ".", "-")
	if p.Spec.HostNetwork {
		r.ip = hostIP
	}
	k.kube.Apply(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q},
		"status": {"addresses": [{"type": "InternalIP", "address": %q}, {"type": "ExternalIP", "address": %q}]}}`, node, hostIP, externalIP))
	fields := map[string]string{"metadata.name": p.Metadata.Name, "spec.nodeName": node, "status.podIP": r.ip, "status.hostIP": hostIP}
	volumes := k.volumes(p)

	for _, spec := range p.Spec.InitContainers {
		command := k.container(spec, fields, volumes).command(t, nil)
		if spec.RestartPolicy == "Always" {
			command.Binary, command.Args = command.Args[0], command.Args[1:]
			command.Start(t)
		} else {
			command.Start(t).Succeed(rig.Patience)
		}
	}
	r.main = k.container(p.Spec.Containers[0], fields, volumes)
	r.main.env["MUSTER_NODE_BIND"] = externalIP
	if !p.Spec.HostNetwork { // there the chart must keep the private ports off the public address itself
		r.main.env["MUSTER_NODE_PRIVATE_BIND"] = r.ip
	}
	if p.Spec.AutomountServiceAccountToken { // at a path that only a container has
		dir := k.account(p)
		for _, pool := range []string{"DEFAULT", "SHOWROOM"} {
			prefix := "MUSTER_SCALING_POOLS_" + pool + "_KUBERNETES_"
			r.main.env[prefix+"TOKEN_FILE"], r.main.env[prefix+"CA_FILE"] = filepath.Join(dir, "token"), filepath.Join(dir, "ca.crt")
		}
	}
	command := r.main.command(t, nil)
	command.Env = append(command.Env, shortDuels)
	r.process = command.Start(t)
	return r
}

var reference = regexp.MustCompile(`\$\(\w+\)`)

func (k kubelet) container(spec podContainer, fields, volumes map[string]string) container {
	host, port, err := net.SplitHostPort(k.kube.Addr)
	check(k.t, err)
	c := container{env: map[string]string{"KUBERNETES_SERVICE_HOST": host, "KUBERNETES_SERVICE_PORT": port}, mounts: map[string]string{}}
	expand := func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(ref string) string {
			value, known := c.env[ref[2:len(ref)-1]]
			if !known {
				k.t.Fatalf("%s is used before it is set", ref)
			}
			return value
		})
	}
	for _, v := range spec.Env {
		if c.env[v.Name] = expand(v.Value); v.ValueFrom != nil {
			c.env[v.Name] = fields[v.ValueFrom.FieldRef.FieldPath]
		}
	}
	for _, arg := range slices.Concat(spec.Command, spec.Args) {
		c.args = append(c.args, expand(arg))
	}
	for _, m := range spec.VolumeMounts {
		c.mounts[m.MountPath] = volumes[m.Name]
	}
	if strings.HasPrefix(spec.Image, "showroom:") {
		c.mounts["/game"] = k.t.TempDir()
		write(k.t, filepath.Join(c.mounts["/game"], "Showroom.sh"), fmt.Sprintf("#!/bin/sh\nexec '%s' standin -LoopbackOnly \"$@\"\n", testenv.Binary(k.t)))
	}
	return c
}

// volumes returns a folder for each, filled from the API server.
func (k kubelet) volumes(p pod) map[string]string {
	t, dirs := k.t, map[string]string{}
	for _, v := range p.Spec.Volumes {
		dir := t.TempDir()
		switch {
		case v.ConfigMap != nil:
			object := k.kubectl("get", "configmap", v.ConfigMap.Name, "-n", p.Metadata.Namespace, "-o", "json")
			for name, text := range decode[struct{ Data map[string]string }](t, object).Data {
				write(t, filepath.Join(dir, name), text)
			}
		case v.Secret != nil:
			object := k.kubectl("get", "secret", v.Secret.SecretName, "-n", p.Metadata.Namespace, "-o", "json")
			for key, content := range decode[struct{ Data map[string][]byte }](t, object).Data {
				if v.Secret.Items == nil {
					write(t, filepath.Join(dir, key), string(content))
				}
				for _, item := range v.Secret.Items {
					if item.Key == key {
						write(t, filepath.Join(dir, item.Path), string(content))
					}
				}
			}
		case v.Projected != nil:
			dir = k.account(p)
		}
		dirs[v.Name] = dir
	}
	return dirs
}

func (k kubelet) account(p pod) (dir string) {
	dir = k.t.TempDir()
	write(k.t, filepath.Join(dir, "token"), k.kube.ServiceAccountToken(p.Metadata.Namespace, p.Spec.ServiceAccountName))
	write(k.t, filepath.Join(dir, "ca.crt"), read(k.t, k.kube.CAFile))
	return dir
}
