package admin

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	maxJob = 256 << 10
	// An export that passes either of these ends with a cursor for the rest.
	exportBytes = 8 << 20
	exportFor   = 10 * time.Second
)

// operator passes operators' requests to a PlayerMgr, which has the databases.
type operator struct{ node *node.Node }

// operations returns the routes by which operators act on players, by pattern.
func operations(n *node.Node) Routes {
	o := operator{n}
	return Routes{
		"POST /v1/tasks": o.submit,
		"GET /v1/tasks": relay(o, kinds.ListTasks, func(r *http.Request) (*nodev1.ListTasks, error) {
			m := &nodev1.ListTasks{}
			return m, readQuery(r, parameters{"state": &m.State, "cursor": &m.Cursor, "limit": &m.Limit})
		}),
		"GET /v1/tasks/{id}": relay(o, kinds.GetTask, func(r *http.Request) (*nodev1.GetTask, error) {
			return &nodev1.GetTask{Id: segment(r, "id")}, readQuery(r, nil)
		}),
		"DELETE /v1/tasks/{id}": relay(o, kinds.CancelTask, func(r *http.Request) (*nodev1.CancelTask, error) {
			return &nodev1.CancelTask{Id: segment(r, "id"), By: callerOf(r)}, readQuery(r, nil)
		}),
		"GET /v1/audit": relay(o, kinds.ListAudit, func(r *http.Request) (*nodev1.ListAudit, error) {
			m := &nodev1.ListAudit{}
			return m, readQuery(r, parameters{"task_id": &m.TaskId, "account": &m.Account, "cursor": &m.Cursor, "limit": &m.Limit})
		}),
		"GET /v1/accounts": relay(o, kinds.FindAccount, func(r *http.Request) (*nodev1.FindAccount, error) {
			m := &nodev1.FindAccount{}
			return m, readQuery(r, parameters{"name": &m.Name})
		}),
		"GET /v1/accounts/{id}": relay(o, kinds.FindAccount, func(r *http.Request) (*nodev1.FindAccount, error) {
			return &nodev1.FindAccount{Id: segment(r, "id")}, readQuery(r, nil)
		}),
		"GET /v1/players/{id}/export": o.export,
		"GET /v1/zones/{zone}/boards": relay(o, kinds.ReadBoards, func(r *http.Request) (*nodev1.ReadBoards, error) {
			return &nodev1.ReadBoards{Zone: segment(r, "zone")}, readQuery(r, nil)
		}),
		"GET /v1/zones/{zone}/boards/{board}": relay(o, kinds.ReadRanking, func(r *http.Request) (*nodev1.ReadRanking, error) {
			q := &musterv1.GetRanking{Board: segment(r, "board")}
			m := &nodev1.ReadRanking{Zone: segment(r, "zone"), Query: q}
			err := readQuery(r, parameters{"season": &q.Season, "limit": &q.Limit, "offset": &q.Offset, "around": &m.Player})
			q.AroundMe = m.Player != ""
			return m, err
		}),
	}
}

func callPlayerMgr[M, R proto.Message](o operator, r *http.Request, service actorsys.Service[M, R], m M) (R, error) {
	ctx, cancel := context.WithCancel(o.node.Context())
	defer cancel()
	defer context.AfterFunc(r.Context(), cancel)()
	return service.Call(ctx, o.node.Actors, m)
}

// relay answers with the service's reply to the message that read makes of the request.
func relay[M, R proto.Message](o operator, service actorsys.Service[M, R], read func(*http.Request) (M, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var reply R
		m, err := read(r)
		if err == nil {
			reply, err = callPlayerMgr(o, r, service, m)
		}
		o.answer(w, http.StatusOK, reply, err)
	}
}

func (o operator) submit(w http.ResponseWriter, r *http.Request) {
	var task *nodev1.Task
	job, err := readJob(w, r)
	if err == nil {
		task, err = callPlayerMgr(o, r, kinds.SubmitTask, &nodev1.SubmitTask{Job: job, By: callerOf(r)})
	}
	status := http.StatusOK
	switch task.GetState() {
	case "scheduled", "running":
		status = http.StatusAccepted
	case "failed":
		status = http.StatusUnprocessableEntity
	}
	o.answer(w, status, task, err)
}

func readJob(w http.ResponseWriter, r *http.Request) (*nodev1.Job, error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxJob))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, musterv1.Errorf(musterv1.Code_CODE_TOO_LARGE, "a task may have at most %d bytes", maxJob)
	}
	job := &nodev1.Job{}
	if err == nil {
		err = protojson.Unmarshal(body, job)
	}
	if err != nil {
		// The library varies the space after its prefix.
		problem := strings.TrimSpace(strings.TrimPrefix(err.Error(), "proto:"))
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "the body is not the JSON of a task: %.200s", problem)
	}
	return job, readQuery(r, nil)
}

func (o operator) export(w http.ResponseWriter, r *http.Request) {
	all, began := &musterv1.Export{}, time.Now()
	err := readQuery(r, parameters{"cursor": &all.Next})
	for pages, size := 0, 0; err == nil && (pages == 0 || all.Next != "" && size < exportBytes && time.Since(began) < exportFor); pages++ {
		var page *musterv1.Export
		m := &nodev1.ExportFor{Player: segment(r, "id"), Page: &musterv1.ExportPlayer{Cursor: all.Next}, By: callerOf(r), Audited: pages > 0}
		if page, err = callPlayerMgr(o, r, kinds.ExportFor, m); err == nil {
			proto.Merge(all, page)
			all.Next, size = page.GetNext(), size+proto.Size(page)
		}
	}
	o.answer(w, http.StatusOK, all, err)
}
