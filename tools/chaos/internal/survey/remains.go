package survey

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/node"
	nodev1 "github.com/muster/muster/proto/node/v1"
	"github.com/muster/muster/tools/chaos/internal/check"
	"github.com/muster/muster/tools/chaos/internal/site"
)

// Remains looks at a site that runs.
func Remains(s *site.Site) (check.Remains, error) {
	r := check.Remains{Actors: map[string][]string{}, Directory: map[string]string{}, Goroutines: map[string]map[string]int{}, Engines: s.Engines()}
	errs := []error{addActors(&r, s.Pick(cluster.BattleMgr)), addKeys(&r, s)}
	for _, n := range s.Running() {
		profile, err := n.Ops("/debug/pprof/goroutine?debug=1")
		if errs, r.Goroutines[n.Name] = append(errs, err), stacks(profile); n.Role == cluster.Battle {
			r.Workers = append(r.Workers, n.PID())
		}
	}
	return r, errors.Join(errs...)
}

func addActors(r *check.Remains, manager *site.Node) error {
	var (
		status node.Status
		actors nodev1.Actors
	)
	text, err := manager.Admin("/v1/nodes")
	if err != nil {
		return err
	}
	if err := json.Unmarshal([]byte(text), &status); err != nil {
		return err
	}
	for _, n := range status.Nodes {
		r.Listed = append(r.Listed, n.ID)
	}
	if text, err = manager.Admin("/v1/actors?limit=100"); err != nil {
		return err
	}
	if err := protojson.Unmarshal([]byte(text), &actors); err != nil {
		return err
	}
	if len(actors.GetSilent()) > 0 || int(actors.GetTotal()) > len(actors.GetActors()) {
		return fmt.Errorf("%d of %d actors are listed, and these nodes are silent: %v", len(actors.GetActors()), actors.GetTotal(), actors.GetSilent())
	}
	for _, a := range actors.GetActors() {
		key := a.GetKind() + "/" + a.GetId()
		r.Actors[key] = append(r.Actors[key], a.GetNode())
	}
	return nil
}

func addKeys(r *check.Remains, s *site.Site) error {
	ctx := context.Background()
	entries, err := s.Keys.HGetAll(ctx, site.Prefix+"directory:actors").Result()
	if err != nil || len(entries) == 0 { // the queues at least are there
		return errors.Join(errors.New("found no actor directory"), err)
	}
	for actor, entry := range entries {
		incarnation := entry[strings.LastIndexByte(entry, ' ')+1:]
		r.Directory[actor], _, _ = strings.Cut(incarnation, ".")
	}
	names, err := s.Keys.Keys(ctx, "*").Result()
	for _, name := range names {
		const never = -1
		life, failure := s.Keys.TTL(ctx, name).Result()
		err = errors.Join(err, failure)
		r.Keys = append(r.Keys, check.Key{Name: strings.TrimPrefix(name, site.Prefix), Expires: life != never, Fields: s.Keys.HKeys(ctx, name).Val()})
	}
	return err
}

// stacks counts the goroutines of a profile by the functions that they are in.
func stacks(profile string) map[string]int {
	counts := map[string]int{}
	_, profile, _ = strings.Cut(profile, "\n")
	for record := range strings.SplitSeq(profile, "\n\n") {
		head, frames, _ := strings.Cut(record, "\n")
		number, _, _ := strings.Cut(head, " ")
		count, _ := strconv.Atoi(number)
		var functions []string
		for frame := range strings.Lines(frames) {
			if fields := strings.Fields(frame); len(fields) > 2 {
				function, _, _ := strings.Cut(fields[2][strings.LastIndexByte(fields[2], '/')+1:], "+")
				functions = append(functions, function)
			}
		}
		counts[strings.Join(functions, " < ")] += count
	}
	return counts
}

// Sample reads a node's metrics. The heap is what was live at the last collection, which
// is half of what sets off the next.
func Sample(n *site.Node) (s check.Sample, err error) {
	text, err := n.Ops("/metrics")
	value := func(series string) float64 {
		_, rest, _ := strings.Cut(text, "\n"+series+" ")
		number, _, _ := strings.Cut(rest, "\n")
		v, failure := strconv.ParseFloat(number, 64)
		err = errors.Join(err, failure)
		return v
	}
	s.Heap, s.Goroutines = value("go_memstats_next_gc_bytes")/2, value("go_goroutines")
	return s, err
}
