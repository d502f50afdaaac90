package driver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/muster/muster/nodes/battlemgr/internal/scale/policy"
)

const (
	costKey    = "controller.kubernetes.io/pod-deletion-cost"
	lowestCost = "-2147483647"
	// maxMarks bounds the pods that one order annotates.
	maxMarks = 50
)

// Kubernetes sets the replicas of a Deployment or a StatefulSet. Kubernetes chooses which
// pods go when that number falls, so it is lowered only when the choice is certain.
type Kubernetes struct {
	api     *kubeAPI
	ordered bool
}

// NewKubernetes takes settings that have been checked, and the pod's environment.
func NewKubernetes(s KubernetesSettings, getenv func(string) string) (*Kubernetes, error) {
	api, err := dialKube(s, getenv)
	return &Kubernetes{api, s.Kind == StatefulSet}, err
}

// replica is a live pod with its workers, of which it has none until it has started.
type replica struct {
	pod
	workers []policy.Worker
}

// unborn is false for a pod that runs: its worker may be busy, and only cut off from ZooKeeper.
func (r replica) unborn() bool { return len(r.workers) == 0 && r.Status.Phase == "Pending" }

func (r replica) draining() bool {
	return len(r.workers) > 0 && !slices.ContainsFunc(r.workers, policy.Worker.Serves)
}

func (r replica) removable() bool {
	return len(r.workers) > 0 && !slices.ContainsFunc(r.workers, func(w policy.Worker) bool { return !w.Removable() })
}

func (r replica) ready() bool {
	return slices.Contains(r.Status.Conditions, condition{"Ready", "True"})
}
func (r replica) marked() bool { return r.Metadata.Annotations[costKey] == lowestCost }

func only(replicas []replica, keep func(replica) bool) []replica {
	return slices.DeleteFunc(slices.Clone(replicas), func(r replica) bool { return !keep(r) })
}

// cut is how far the replicas can fall now.
type cut struct {
	by      int
	victims []replica // those among them that have workers
	note    string
}

// Apply implements Driver.
func (k *Kubernetes) Apply(ctx context.Context, o Order) (Outcome, error) {
	outcome, err := k.apply(ctx, o)
	if errors.Is(err, errChanged) {
		return Outcome{Again: true, Unproven: true}, nil
	}
	return outcome, err
}

func (k *Kubernetes) apply(ctx context.Context, o Order) (outcome Outcome, _ error) {
	s, err := k.api.scale(ctx)
	if err != nil {
		return outcome, err
	}
	pods, err := k.api.pods(ctx, s.Status.Selector)
	if err != nil {
		return outcome, err
	}
	live, stranger := match(pods, o.Workers)
	// A pod that drains holds a replica, and so needs another in its place, unless the last cut is about to take it.
	replicas, draining := s.Spec.Replicas, only(live, replica.draining)
	keep := o.Wanted + len(draining) - min(len(only(draining, replica.marked)), max(0, len(live)-replicas))

	var c cut
	if k.ordered {
		c = cutFromTop(live, replicas, replicas-keep)
	} else {
		c = cutByCost(live, replicas, replicas-keep)
	}
	outcome.Note = cmp.Or(c.note, stranger)
	outcome.Again = replicas != o.Wanted || keep != o.Wanted
	switch {
	case c.by > 0:
		if err = k.api.resize(ctx, s, replicas-c.by); err == nil {
			for _, r := range c.victims {
				for _, w := range r.workers {
					outcome.Drain = append(outcome.Drain, w.ID)
				}
			}
		}
		return outcome, err
	case k.ordered && len(live) > replicas:
		// To grow now would keep a pod that has been drained for good.
	case min(keep, o.Max) > replicas:
		err = k.api.resize(ctx, s, min(keep, o.Max))
	}
	if err == nil && !k.ordered {
		err = k.mark(ctx, live, &outcome)
	}
	return outcome, err
}

// match also says what is wrong if a serving worker is in none of the pods.
func match(pods []pod, workers []policy.Worker) (live []replica, stranger string) {
	index := map[string]int{}
	for i, p := range pods {
		live, index[p.Metadata.Name] = append(live, replica{pod: p}), i
	}
	for _, w := range workers {
		if i, found := index[w.Machine]; found {
			live[i].workers = append(live[i].workers, w)
		} else if w.Stance != policy.Leaving {
			stranger = fmt.Sprintf("worker %s is in no pod of the workload, and cannot be removed; its battle.machine is %q, and must be its pod's name", w.ID, w.Machine)
		}
	}
	return live, stranger
}

// cutFromTop follows a StatefulSet, which removes its highest ordinals. surplus is how
// many pods that have not started are unwanted.
func cutFromTop(live []replica, replicas, surplus int) (c cut) {
	byOrdinal := map[int]replica{}
	for _, r := range live {
		ordinal := policy.Ordinal(r.Metadata.Name)
		if byOrdinal[ordinal] = r; ordinal >= replicas {
			return cut{note: fmt.Sprintf("pod %s is yet to go; a StatefulSet needs podManagementPolicy: Parallel, and ordinals from 0", r.Metadata.Name)}
		}
	}
	for ; c.by < replicas; c.by++ {
		r, exists := byOrdinal[replicas-c.by-1]
		if r.removable() {
			c.victims = append(c.victims, r)
		} else if surplus--; surplus < 0 || exists && !r.unborn() {
			break
		}
	}
	if stuck := only(live, replica.removable); c.by == 0 && len(stuck) > 0 {
		c.note = fmt.Sprintf("pod %s is drained, but a higher ordinal stays; delete the pod to have it replaced", stuck[0].Metadata.Name)
	}
	return c
}

// cutByCost follows a ReplicaSet. That removes the pods that have not started, then the
// unready ones, and only then looks at the cost of deletion.
func cutByCost(live []replica, replicas, surplus int) cut {
	victims := only(live, replica.removable)
	unborn := len(only(live, replica.unborn)) + max(0, replicas-len(live))
	if len(victims) == 0 && min(unborn, surplus) <= 0 {
		return cut{}
	}
	const template = "pod-template-hash"
	outsiders := only(live, func(r replica) bool { return !r.removable() && !r.ready() })
	switch {
	case len(live) > replicas || slices.ContainsFunc(live, func(r replica) bool { return r.Metadata.Labels[template] != live[0].Metadata.Labels[template] }):
		return cut{note: "no pod is removed until the Deployment has finished its rollout or its last change"}
	case min(unborn, surplus) > 0:
		return cut{by: min(unborn, surplus)}
	case unborn > 0:
		return cut{note: "no pod is removed while others are starting, since Kubernetes would take those first"}
	case slices.ContainsFunc(live, func(r replica) bool { return r.marked() != r.removable() }):
		// The controller learns of pods and of replicas by two roads, so the marks go a round ahead.
		return cut{}
	}
	for _, r := range outsiders {
		if r.Status.Phase != "Running" || slices.ContainsFunc(victims, replica.ready) {
			return cut{note: fmt.Sprintf("pod %s is not ready, so Kubernetes would take it before the drained one", r.Metadata.Name)}
		}
	}
	return cut{by: len(victims), victims: victims}
}

// mark gives the lowest cost to the pods that are to go, and takes it from those that have opened again.
func (k *Kubernetes) mark(ctx context.Context, live []replica, outcome *Outcome) error {
	wrong := only(live, func(r replica) bool { return r.marked() != r.removable() })
	for _, r := range wrong[:min(len(wrong), maxMarks)] {
		var cost any
		if outcome.Again = true; r.removable() {
			cost = lowestCost
		}
		if err := k.api.annotate(ctx, r.Metadata.Name, costKey, cost); err != nil {
			return err
		}
	}
	return nil
}
