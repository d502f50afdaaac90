package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	"github.com/muster/muster/internal/rules"
	"github.com/muster/muster/nodes/battlemgr/internal/rulebook"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	listedTickets    = 100
	maxListedTickets = 1000
)

// matchmaking answers for the queues of every zone, and for the rules of each mode.
type matchmaking struct {
	node  *node.Node
	books map[string]*rulebook.Book
}

func (m matchmaking) routes() Routes {
	routes := Routes{}
	for pattern, answer := range map[string]func(context.Context, *http.Request) (any, error){
		"GET /v1/queues": m.queues, "GET /v1/queues/{mode}": m.queue, "GET /v1/queues/{mode}/tickets/{ticket}": m.ticket,
		"GET /v1/queues/{mode}/rules": m.rules, "PUT /v1/queues/{mode}/rules": m.rules, "DELETE /v1/queues/{mode}/rules": m.rules,
	} {
		routes[pattern] = func(w http.ResponseWriter, r *http.Request) {
			ctx, cancel := context.WithTimeout(m.node.Actors.Context(r.Context()), askTimeout)
			defer cancel()
			if body, err := answer(ctx, r); musterv1.CodeOf(err) == musterv1.Code_CODE_INVALID {
				node.WriteError(w, http.StatusBadRequest, err)
			} else if !failed(w, err) {
				writeJSON(w, body)
			}
		}
	}
	return routes
}

func (m matchmaking) book(r *http.Request) (*rulebook.Book, error) {
	if book := m.books[r.PathValue("mode")]; book != nil {
		return book, nil
	}
	return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no queue for %.64q; there are: %s",
		r.PathValue("mode"), strings.Join(slices.Sorted(maps.Keys(m.books)), ", "))
}

func (m matchmaking) rules(ctx context.Context, r *http.Request) (any, error) {
	book, err := m.book(r)
	if err != nil {
		return nil, err
	}
	switch r.Method {
	case http.MethodPut:
		text, err := io.ReadAll(io.LimitReader(r.Body, rules.MaxJSON+1))
		if err != nil {
			return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "cannot read the request: %v", err)
		}
		return book.Publish(ctx, text)
	case http.MethodDelete:
		return book.Withdraw(ctx)
	}
	return book.Read(ctx)
}

// queueIDs lists the queues that the cluster's BattleMgrs keep.
func (m matchmaking) queueIDs() (ids []string) {
	for _, e := range m.node.Member.Nodes() {
		for _, mode := range e.Modes {
			if e.Role == cluster.BattleMgr {
				ids = append(ids, kinds.InZone(mode, e.Zone))
			}
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func reportJSON(m proto.Message) (json.RawMessage, error) {
	return protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true}.Marshal(m)
}

// queues lists a queue that does not answer with its error, so that the others are still seen.
func (m matchmaking) queues(ctx context.Context, _ *http.Request) (any, error) {
	ids := m.queueIDs()
	queues := make([]any, len(ids))
	var asking sync.WaitGroup
	for i, id := range ids {
		asking.Go(func() {
			report, err := kinds.QueueInspect.Ask(ctx, id, &nodev1.InspectQueue{})
			if err == nil {
				queues[i], err = reportJSON(report)
			}
			if mode, zone, _ := strings.Cut(id, "@"); err != nil {
				queues[i] = map[string]string{"mode": mode, "zone": zone, "error": musterv1.Public(err).GetMessage()}
			}
		})
	}
	asking.Wait()
	return map[string]any{"queues": queues}, nil
}

func (m matchmaking) inspect(ctx context.Context, r *http.Request, what *nodev1.InspectQueue) (*nodev1.QueueReport, error) {
	id := kinds.InZone(r.PathValue("mode"), cmp.Or(r.URL.Query().Get("zone"), m.node.Entry.Zone))
	if ids := m.queueIDs(); !slices.Contains(ids, id) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no queue %.100q; there are: %s", id, strings.Join(ids, ", "))
	}
	return kinds.QueueInspect.Ask(ctx, id, what)
}

func (m matchmaking) queue(ctx context.Context, r *http.Request) (any, error) {
	offset, badOffset := strconv.ParseUint(cmp.Or(r.URL.Query().Get("offset"), "0"), 10, 31)
	limit, badLimit := strconv.ParseUint(cmp.Or(r.URL.Query().Get("limit"), strconv.Itoa(listedTickets)), 10, 31)
	if badOffset != nil || badLimit != nil || limit > maxListedTickets {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "offset is a whole number, and limit one from 0 to %d", maxListedTickets)
	}
	report, err := m.inspect(ctx, r, &nodev1.InspectQueue{Offset: uint32(offset), Limit: uint32(limit)})
	if err != nil {
		return nil, err
	}
	return reportJSON(report)
}

func (m matchmaking) ticket(ctx context.Context, r *http.Request) (any, error) {
	report, err := m.inspect(ctx, r, &nodev1.InspectQueue{Ticket: strings.ToValidUTF8(r.PathValue("ticket"), "?")})
	if err != nil {
		return nil, err
	}
	return reportJSON(report.GetTickets()[0])
}
