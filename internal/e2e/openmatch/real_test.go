//go:build real

package openmatch

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/e2e/openmatch/outside"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
	pb "github.com/muster/muster/proto/openmatch"
)

func TestDirectorsInOtherProcessesRunAgainstTwoBattleMgrs(t *testing.T) {
	c := rig.StreamStores(t, "open-match.yaml", "admin.port=0")
	c.Binary = must(os.Executable())(t)
	var (
		managers []*rig.Process
		ways     = map[string][]outside.Addrs{}
	)
	for i := range 2 {
		set, rpc, rest := outside.Ports(t)
		managers, ways["grpc"], ways["rest"] = append(managers, c.Run(cluster.BattleMgr, set...)), append(ways["grpc"], rpc), append(ways["rest"], rest)
		must(create(patient(t), dial(t, rpc), nil, fmt.Sprint("idle", i)))(t) // so the first has the tickets
	}
	direct := func(tag string, backend, query int) *rig.Process {
		return rig.Command{Binary: c.Binary, Args: []string{"director", tag, ways[tag][backend].Backend, ways[tag][query].Query}}.Start(t)
	}

	t.Run("over gRPC and over REST at once, each ticket gets one partner", func(t *testing.T) {
		directors := []*rig.Process{direct("grpc", 0, 1), direct("rest", 1, 0)}
		var (
			ctx     = patient(t)
			clients errgroup.Group
			mu      sync.Mutex
			seats   = map[string]int{}
		)
		for tag, addrs := range ways {
			nodes := []*outside.Client{dial(t, addrs[0]), dial(t, addrs[1])}
			for i := range 2 * testenv.Size(200) {
				clients.Go(func() error {
					ticket, err := create(ctx, nodes[i%2], nil, tag)
					if err != nil {
						return err
					}
					a, err := outside.Assignment(ctx, nodes[1-i%2], ticket.GetId())
					mu.Lock()
					defer mu.Unlock()
					seats[a.GetConnection()]++
					return err
				})
			}
		}
		check(t, clients.Wait())
		for connection, players := range seats {
			if players != 2 {
				t.Errorf("%d players were sent to %q", players, connection)
			}
		}
		for _, d := range directors {
			if d.Kill(); d.Log() != "" {
				t.Errorf("a director met errors:\n%s", d.Log())
			}
		}
	})

	api := dial(t, ways["grpc"][1])
	// watch returns once its watcher has been served, and then gives how that ends.
	watch := func(t *testing.T, id string) <-chan error {
		must(outside.Call[*pb.AssignTicketsResponse](patient(t), api, &pb.AssignTicketsRequest{
			Assignments: []*pb.AssignmentGroup{{TicketIds: []string{id}, Assignment: &pb.Assignment{Connection: "first"}}},
		}))(t)
		ctx, events := patient(t), make(chan error, 3)
		go func() {
			events <- outside.Stream(ctx, api, &pb.WatchAssignmentsRequest{TicketId: id}, func(*pb.WatchAssignmentsResponse) bool {
				events <- nil
				return true
			})
		}()
		check(t, <-events)
		return events
	}
	retry := func(t *testing.T, tag string) (ticket *pb.Ticket) {
		testenv.Eventually(t, rig.Patience, func() (err error) {
			if ticket, err = create(patient(t), api, nil, tag); err != nil && status.Code(err) != codes.Unavailable {
				t.Fatal(err)
			}
			return err
		})
		return ticket
	}

	t.Run("tickets and watches outlive the BattleMgr that had them", func(t *testing.T) {
		early, watched := retry(t, "grpc"), retry(t, "idle")
		events := watch(t, watched.GetId())
		managers[0].Kill()
		retry(t, "idle")
		direct("grpc", 1, 1)
		retry(t, "grpc")
		must(outside.Assignment(patient(t), api, early.GetId()))(t)
		must(outside.Call[*pb.AssignTicketsResponse](patient(t), api, &pb.AssignTicketsRequest{
			Assignments: []*pb.AssignmentGroup{{TicketIds: []string{watched.GetId()}, Assignment: &pb.Assignment{Connection: "second"}}},
		}))(t)
		check(t, <-events)
	})

	t.Run("they do not outlive Redis, and new ones are matched", func(t *testing.T) {
		events := watch(t, retry(t, "idle").GetId())
		c.Redis.Wipe()
		if err := <-events; status.Code(err) != codes.NotFound {
			t.Fatal(errors.Join(errors.New("the watcher was not told"), err))
		}
		retry(t, "grpc")
		must(outside.Assignment(patient(t), api, retry(t, "grpc").GetId()))(t)
	})
	managers[1].Stop()
}
