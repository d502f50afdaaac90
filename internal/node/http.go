package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"google.golang.org/protobuf/encoding/protojson"

	"github.com/muster/muster/internal/gate/front"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// HTTPPort is a bound port that closes with its node.
type HTTPPort struct {
	// Addr is the HOST:PORT at which its users reach it.
	Addr string
	// URL is Addr with its scheme.
	URL      string
	front    *front.Front
	listener net.Listener
	server   *http.Server
}

// ListenPublic binds a port for clients, behind n.Front. key is its setting, for errors.
func (n *Node) ListenPublic(key string, port Port) (*HTTPPort, error) {
	if err := n.needPublicHost(); err != nil {
		return nil, err
	}
	return n.listen(n.Front, key, n.Settings.Bind, n.Settings.PublicHost, port)
}

// ListenPrivate binds a port for operators.
func (n *Node) ListenPrivate(key string, port Port) (*HTTPPort, error) {
	return n.listen(new(front.Front), key, n.Settings.privateBind(), n.Settings.privateHost(), port)
}

func (n *Node) needPublicHost() error {
	if n.Settings.PublicHost == "" {
		return errors.New("clients are sent to this node by name; set node.public_host to this machine's name or address as they see it")
	}
	return nil
}

func (n *Node) listen(f *front.Front, key, bind, host string, port Port) (*HTTPPort, error) {
	listener, err := net.Listen("tcp", hostPort(bind, int(port)))
	if err != nil {
		return nil, errListen(key, err)
	}
	p := &HTTPPort{Addr: hostPort(host, listener.Addr().(*net.TCPAddr).Port), listener: f.Listener(listener), front: f}
	p.URL = f.Scheme("http") + "://" + p.Addr
	p.server = &http.Server{
		ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: front.MaxHeaderBytes,
		ErrorLog: slog.NewLogLogger(n.Log.Handler(), slog.LevelDebug),
	}
	n.OnClose(func(context.Context) { p.Close() })
	return p, nil
}

func errListen(key string, err error) error {
	return fmt.Errorf("cannot listen on %s: %w; stop what holds that port, or choose another with --set %[1]s=PORT", key, err)
}

// Serve starts answering and returns.
func (p *HTTPPort) Serve(h http.Handler) {
	p.server.Handler = p.front.Handler(h)
	go func() { _ = p.server.Serve(p.listener) }() // it ends with Close
}

// Close frees the port, after a moment for the requests under way.
func (p *HTTPPort) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = p.server.Shutdown(ctx)
	_ = p.server.Close()
	_ = p.listener.Close() // in case it was never served
}

const (
	healthRoute  = "GET /healthz"
	readyRoute   = "GET /readyz"
	metricsRoute = "GET /metrics"
)

// HandleOps adds /healthz, /readyz and /metrics.
func (n *Node) HandleOps(mux *Mux, ready func() error) {
	probe := func(check func() error) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if err := check(); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
			_, _ = fmt.Fprintln(w, "ok")
		}
	}
	mux.Handle(healthRoute, probe(func() error { return nil }))
	mux.Handle(readyRoute, probe(ready))
	mux.Handle(metricsRoute, promhttp.HandlerFor(n.Metrics, promhttp.HandlerOpts{}))
}

// WriteError answers with the JSON form of what a client may be told about err.
func WriteError(w http.ResponseWriter, status int, err error) {
	body, _ := protojson.Marshal(musterv1.Public(err)) // its text is valid UTF-8
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
