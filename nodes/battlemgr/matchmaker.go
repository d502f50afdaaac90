package battlemgr

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/muster/muster/internal/gate/front"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/nodes/battlemgr/internal/admin"
	"github.com/muster/muster/nodes/battlemgr/internal/app"
	"github.com/muster/muster/nodes/battlemgr/internal/cirrus"
	"github.com/muster/muster/nodes/battlemgr/internal/entrance"
)

// MatchmakerApp is the name of a Matchmaker's one app.
const MatchmakerApp = "default"

// MatchmakerSettings are those of `muster matchmaker`. A port of 0 is any free one.
type MatchmakerSettings struct {
	Bind                string
	HTTPPort, HTTPSPort int
	// Front has a certificate if visitors are to use HTTPSPort.
	Front    front.Settings
	Entrance seat.Entrance
	// App.Servers.Port is the Matchmaker port.
	App seat.App

	AdminBind string
	Admin     AdminSettings
	// AnyAdminPort takes a free port if Admin.Port is taken.
	AnyAdminPort bool
}

// Matchmaker is an entrance and a Matchmaker port that need no other service.
type Matchmaker struct {
	// Where it listens. HTTPS is nil without a certificate.
	HTTP, HTTPS, Reports, Admin net.Addr
	// Token opens the admin port.
	Token string

	log     *slog.Logger
	closers []func()
}

// StartMatchmaker returns once every port answers.
func StartMatchmaker(s MatchmakerSettings, log *slog.Logger) (*Matchmaker, error) {
	m := &Matchmaker{Token: cmp.Or(s.Admin.Token, rand.Text()), log: log}
	if err := m.start(s); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Matchmaker) start(s MatchmakerSettings) error {
	desks := []*app.Desk{app.Local(MatchmakerApp, s.App)}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(app.Metrics(desks), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	door, err := entrance.New(entrance.Options{
		Settings: s.Entrance, Desks: desks, Default: MatchmakerApp, OnlyDefault: true,
		Secret: cmp.Or(s.Entrance.LinkSecret, rand.Text()), Metrics: metrics,
	})
	if err != nil {
		return err
	}
	m.closers = append(m.closers, door.Close)

	reports, err := m.listen("MatchmakerPort", s.Bind, s.App.Servers.Port)
	if err != nil {
		return err
	}
	port := cirrus.Serve(reports, cirrus.Options{Settings: s.App.Servers, Report: desks[0].Report, Log: m.log, Metrics: metrics})
	m.Reports, m.closers = reports.Addr(), append(m.closers, port.Close)
	if err := m.serveVisitors(s, door); err != nil {
		return err
	}

	operators, err := m.listen("AdminPort", s.AdminBind, int(s.Admin.Port))
	if err != nil && s.AnyAdminPort {
		operators, err = m.listen("AdminPort", s.AdminBind, 0)
	}
	if err != nil {
		return err
	}
	mux := admin.Streams(m.Token, "the matchmaker prints the token as it starts", desks)
	mux.Handle("GET /{$}", http.RedirectHandler("hosts", http.StatusFound))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	for _, probe := range []string{"GET /healthz", "GET /readyz"} {
		mux.HandleFunc(probe, func(w http.ResponseWriter, _ *http.Request) { w.Write([]byte("ok\n")) })
	}
	m.Admin = m.serve(operators, mux)
	return nil
}

func (m *Matchmaker) serveVisitors(s MatchmakerSettings, door http.Handler) error {
	f, err := front.New(s.Front, m.log)
	if cause := errors.Unwrap(err); cause != nil {
		return fmt.Errorf("UseHTTPS needs a certificate and its key; name them with --HTTPSCertFile and --HTTPSKeyFile: %w", cause)
	} else if err != nil {
		return err
	}
	plain, err := m.listen("HttpPort", s.Bind, s.HTTPPort)
	if err != nil {
		return err
	}
	if !f.Secure() {
		m.HTTP = m.serve(plain, f.Handler(door))
		return nil
	}
	secure, err := m.listen("HttpsPort", s.Bind, s.HTTPSPort)
	if err != nil {
		return err
	}
	m.HTTPS = m.serve(f.Listener(secure), f.Handler(door))
	m.HTTP = m.serve(plain, toHTTPS(m.HTTPS.(*net.TCPAddr).Port))
	return nil
}

func toHTTPS(port int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		to := url.URL{Scheme: "https", Host: r.Host, Path: r.URL.Path, RawQuery: r.URL.RawQuery}
		to.Host = net.JoinHostPort(to.Hostname(), strconv.Itoa(port))
		http.Redirect(w, r, to.String(), http.StatusFound)
	}
}

func (m *Matchmaker) listen(key, host string, port int) (net.Listener, error) {
	listener, err := listen(host, port)
	if err != nil {
		return nil, fmt.Errorf("%w; stop what holds that port, or choose another with --%s PORT", err, key)
	}
	m.closers = append(m.closers, func() { _ = listener.Close() })
	return listener, nil
}

func (m *Matchmaker) serve(listener net.Listener, h http.Handler) net.Addr {
	server := &http.Server{
		Handler: h, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second, IdleTimeout: time.Minute, MaxHeaderBytes: front.MaxHeaderBytes,
		ErrorLog: slog.NewLogLogger(m.log.Handler(), slog.LevelDebug),
	}
	go func() { _ = server.Serve(listener) }() // it ends with Close
	m.closers = append(m.closers, func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
	})
	return listener.Addr()
}

// Close frees the ports. Streams go on, since they never pass through here.
func (m *Matchmaker) Close() {
	for i := len(m.closers) - 1; i >= 0; i-- {
		m.closers[i]()
	}
}
