package cirrus

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/muster/muster/internal/node"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// post takes a heartbeat on any path. When it has answered 200, the heartbeat is in effect.
func (p *Port) post(w http.ResponseWriter, r *http.Request) {
	server, status, err := p.read(w, r)
	if err != nil {
		p.refuse("invalid", r.RemoteAddr, err)
		w.Header().Set("Connection", "close")
		node.WriteError(w, status, musterv1.Errorf(musterv1.Code_CODE_INVALID, "%v", err))
		return
	}
	ctx, cancel := context.WithTimeout(r.Context(), reportTimeout)
	defer cancel()
	if err := p.opts.Report(ctx, server); err != nil {
		p.refuse("unavailable", r.RemoteAddr, err)
		node.WriteError(w, http.StatusServiceUnavailable, err)
		return
	}
	p.reports.WithLabelValues("accepted").Inc()
	w.Header().Set("Content-Type", "application/json")
	w.Write([]byte(`{"status":"ok"}`))
}

func (p *Port) read(w http.ResponseWriter, r *http.Request) (_ *nodev1.Server, status int, _ error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return nil, http.StatusMethodNotAllowed, errors.New("this is the port on which servers POST their reports; visitors use the entrance's")
	}
	// Any site could have a browser inside the allowed network send one.
	if r.Header.Get("Origin") != "" {
		return nil, http.StatusForbidden, errors.New("a web page cannot report a server")
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxReport))
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return nil, http.StatusRequestEntityTooLarge, errTooLarge
	} else if err != nil {
		return nil, http.StatusBadRequest, err
	}
	server, err := heartbeat(body, p.opts.Settings)
	return server, http.StatusBadRequest, err
}
