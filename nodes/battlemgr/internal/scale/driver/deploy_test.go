//go:build deploy

package driver

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/internal/testenv"
	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

// workloadYAML takes the kind, the name, more of the spec and the verbs for pods. Its Role is the one in docs/scaling.md.
const workloadYAML = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: %[2]s}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: %[2]s}
rules:
  - {apiGroups: [apps], resources: [%[2]ss/scale], resourceNames: [%[2]s], verbs: [get, update]}
  - {apiGroups: [""], resources: [pods], verbs: [%[4]s]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: %[2]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[2]s}
subjects: [{kind: ServiceAccount, name: %[2]s, namespace: default}]
---
apiVersion: apps/v1
kind: %[1]s
metadata: {name: %[2]s}
spec:
  %[3]s
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec: {containers: [{name: battle, image: muster}]}
`

// workload has real controllers. The test plays the kubelet.
type workload struct {
	*testing.T
	kube   *testenv.Kube
	driver *Kubernetes
	name   string
}

func newWorkload(t *testing.T, kube *testenv.Kube, kind, spec, verbs string) workload {
	name := strings.ToLower(kind)
	kube.Apply(fmt.Sprintf(workloadYAML, kind, name, spec, verbs))
	token := write(t, filepath.Join(t.TempDir(), "token"), kube.ServiceAccountToken("default", name))
	return workload{t, kube, mustDial(t, KubernetesSettings{Kind: kind, Name: name, Namespace: "default", Server: kube.URL, CAFile: kube.CAFile, TokenFile: token}), name}
}

func (w workload) kubectl(args ...string) string {
	w.Helper()
	out, err := w.kube.Kubectl("", args...)
	if err != nil {
		w.Fatal(err)
	}
	return out
}

func (w workload) run(ready string, pods ...string) {
	for _, pod := range pods {
		w.kubectl("patch", "pod", pod, "--subresource=status", "--type=merge", "--patch", `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"`+ready+`"}]}}`)
	}
}

// reach repeats the order until there are so many pods and its note holds, and returns the pods.
func (w workload) reach(o Order, count int, note string) (pods []string) {
	w.Helper()
	testenv.Eventually(w, 2*time.Minute, func() error {
		outcome, err := w.driver.Apply(w.Context(), o)
		o.Workers = slices.Clone(o.Workers)
		for i, worker := range o.Workers {
			if slices.Contains(outcome.Drain, worker.ID) {
				o.Workers[i].Stance = policy.Leaving
			}
		}
		pods = strings.Fields(w.kubectl("get", "pods", "--selector=app="+w.name, "--output=jsonpath={.items[*].metadata.name}"))
		if replicas := w.kubectl("get", w.name, w.name, "--output=jsonpath={.spec.replicas}"); err != nil || len(pods) != count || replicas != fmt.Sprint(count) || !strings.Contains(outcome.Note, note) {
			return fmt.Errorf("%s replicas and pods %v, after %+v and %w", replicas, pods, outcome, err)
		}
		return nil
	})
	return pods
}

func (w workload) leaves(got []string, want ...string) {
	w.Helper()
	if !slices.Equal(got, want) {
		w.Fatalf("pods %v are left, want %v", got, want)
	}
}

func TestDeployKubernetesRemovesTheDrainedPod(t *testing.T) {
	kube := testenv.Kubernetes(t)
	kube.StartControllers()
	busy := func(pod string) policy.Worker { return worker(pod, policy.Open, 1) }
	closed := func(pod string) policy.Worker { return worker(pod, policy.Closed, 0) }

	t.Run(Deployment, func(t *testing.T) {
		w := newWorkload(t, kube, Deployment, "", "list, patch")
		// Left to itself, Kubernetes takes the newest pod.
		oldest := w.reach(order(1), 1, "")[0]
		w.run("True", oldest)
		rest := slices.DeleteFunc(w.reach(order(3, busy(oldest)), 3, ""), func(pod string) bool { return pod == oldest })
		w.run("True", rest...)
		w.reach(order(5, busy(oldest), busy(rest[0]), busy(rest[1])), 5, "")
		w.leaves(w.reach(order(3, busy(oldest), busy(rest[0]), busy(rest[1])), 3, ""), slices.Sorted(slices.Values(append(rest[:2:2], oldest)))...)
		w.leaves(w.reach(order(2, closed(oldest), busy(rest[0]), busy(rest[1])), 2, ""), rest...)

		w.run("False", rest[0])
		o := order(1, busy(rest[0]), closed(rest[1]))
		w.reach(o, 2, "is not ready")
		w.run("False", rest[1])
		w.leaves(w.reach(o, 1, ""), rest[0])
		w.reach(order(0, closed(rest[0])), 0, "")
		w.reach(order(2), 2, "")
	})

	t.Run(StatefulSet, func(t *testing.T) {
		w := newWorkload(t, kube, StatefulSet, "podManagementPolicy: Parallel", "list")
		pods := w.reach(order(4), 4, "")
		w.run("True", pods...)
		w.reach(order(3, busy(pods[0]), closed(pods[1]), busy(pods[2]), busy(pods[3])), 4, "higher ordinal")
		w.run("False", pods[2:]...)
		w.leaves(w.reach(order(2, busy(pods[0]), busy(pods[1]), closed(pods[2]), closed(pods[3])), 2, ""), pods[:2]...)

		w.kubectl("delete", "rolebinding", w.name)
		testenv.Eventually(t, time.Minute, func() error {
			if _, err := w.driver.Apply(t.Context(), order(2)); err == nil || !strings.Contains(err.Error(), `cannot get resource "statefulsets/scale"`) {
				return fmt.Errorf("without its role: %w", err)
			}
			return nil
		})
	})
}
