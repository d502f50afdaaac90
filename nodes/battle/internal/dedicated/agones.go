package dedicated

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// This file answers the REST form of the Agones SDK, as sdks/swagger/sdk.swagger.json in
// github.com/googleforgames/agones describes it.

const (
	// sdkPrefix goes before the key of each label and annotation that a server sets.
	sdkPrefix = "agones.dev/sdk-"
	// These limit the labels, and the annotations.
	maxEntries = 256
	maxKey     = 256
	maxValue   = 16 << 10

	watchWriteTimeout = 10 * time.Second
)

// The gRPC codes that the SDK's errors carry.
const (
	grpcInvalid       = 3
	grpcDenied        = 7
	grpcExhausted     = 8
	grpcUnimplemented = 12
)

type metadata struct{ labels, annotations map[string]string }

func newMetadata() metadata { return metadata{map[string]string{}, map[string]string{}} }

func newName(m *Mode) string { return m.Name() + "-" + strings.ToLower(rand.Text()[:10]) }

func (s *Server) agonesHandler() http.Handler {
	mux := http.NewServeMux()
	call := func(pattern string, act func()) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			act()
			writeJSON(w, http.StatusOK, empty{})
		})
	}
	call("POST /ready", s.becomeReady)
	call("POST /health", s.beat)
	mux.HandleFunc("POST /shutdown", s.shutdown)
	mux.HandleFunc("GET /gameserver", func(w http.ResponseWriter, _ *http.Request) {
		now, _ := s.gameServer()
		writeJSON(w, http.StatusOK, now)
	})
	mux.HandleFunc("GET /watch/gameserver", s.watch)
	mux.HandleFunc("PUT /metadata/label", s.setter(s.metadata.labels))
	mux.HandleFunc("PUT /metadata/annotation", s.setter(s.metadata.annotations))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		refuse(w, http.StatusNotImplemented, grpcUnimplemented, "of Agones's calls, Muster answers ready, health, gameserver, watch, labels, annotations and shutdown")
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !s.mode.Agones:
			refuse(w, http.StatusForbidden, grpcDenied, "Muster's own calls start with /v1/; those of Agones need modes."+s.mode.Name()+".server.agones")
		case fromWebPage(r):
			refuse(w, http.StatusForbidden, grpcDenied, "these calls are for the server's own process, at localhost")
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// fromWebPage spots a request that a page has had a browser on this machine make. Unreal's
// WebSocket sends an origin too, but a local one.
func fromWebPage(r *http.Request) bool {
	local := func(u *url.URL) bool {
		addr, err := netip.ParseAddr(u.Hostname())
		return u.Hostname() == "localhost" || err == nil && addr.IsLoopback()
	}
	origin := r.Header.Get("Origin")
	page, err := url.Parse(origin)
	return !local(&url.URL{Host: r.Host}) || origin == "null" || err == nil && page.Host != "" && !local(page)
}

func refuse(w http.ResponseWriter, status, code int, message string) {
	writeJSON(w, status, map[string]any{"code": code, "message": message, "details": []empty{}})
}

func (s *Server) shutdown(w http.ResponseWriter, _ *http.Request) {
	played := false
	s.change(func(time.Time) {
		if s.stopped, played = true, s.battle != nil; played {
			s.battle.end(musterv1.Ending_ENDING_ABANDONED, reasonShutdown)
		}
	})
	// The answer goes first, since what follows ends the process.
	writeJSON(w, http.StatusOK, empty{})
	_ = http.NewResponseController(w).Flush()
	if played {
		s.slot.Done()
	} else {
		s.slot.Fail("it shut down before it had a battle")
	}
}

func (s *Server) setter(entries map[string]string) http.HandlerFunc {
	set := func(key, value string) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		was, known := entries[sdkPrefix+key]
		if key == "" || len(key) > maxKey || len(value) > maxValue || !known && len(entries) == maxEntries {
			return invalid("there may be %d keys of 1 to %d bytes, with values of up to %d KiB", maxEntries, maxKey, maxValue>>10)
		}
		if entries[sdkPrefix+key] = value; !known || was != value { // a watcher may set what it has just seen
			s.reviseLocked()
		}
		return nil
	}
	return func(w http.ResponseWriter, r *http.Request) {
		var entry struct{ Key, Value string }
		err := read(r, &entry)
		if err == nil {
			err = set(entry.Key, entry.Value)
		}
		if err != nil {
			refuse(w, http.StatusBadRequest, grpcInvalid, musterv1.Public(err).GetMessage())
			return
		}
		writeJSON(w, http.StatusOK, empty{})
	}
}

func (s *Server) stateLocked() string {
	switch {
	case s.stopped:
		return "Shutdown"
	case s.battle != nil:
		return "Allocated"
	case s.ready:
		return "Ready"
	default:
		return "Scheduled"
	}
}

type object = map[string]any

// gameServer returns the SDK's GameServer, and what closes when that changes. The Unity
// plug-in needs even the fields that are zero, and 64-bit numbers as strings.
func (s *Server) gameServer() (object, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	labels, annotations := maps.Clone(s.metadata.labels), maps.Clone(s.metadata.annotations)
	if labels["muster/mode"] = s.mode.Name(); s.battle != nil {
		text, _ := json.Marshal(s.briefing) // it always encodes
		labels["muster/battle-id"], annotations["muster/battle"] = s.briefing.BattleID, string(text)
	}
	const threshold = 3
	health := object{"period_seconds": max(1, int(s.mode.HealthTimeout/time.Second)/threshold), "failure_threshold": threshold, "initial_delay_seconds": 0}
	if s.mode.HealthTimeout == 0 { // older Unity plug-ins throw at this field, even if it is false
		health["disabled"] = true
	}
	return object{
		"object_meta": object{
			"name": s.name, "namespace": "default", "uid": s.name, "resource_version": strconv.Itoa(s.revision), "generation": "1",
			"creation_timestamp": strconv.FormatInt(s.born.Unix(), 10), "deletion_timestamp": "0", "labels": labels, "annotations": annotations,
		},
		"spec": object{"health": health},
		"status": object{
			"state": s.stateLocked(), "address": s.launch.Host, "addresses": []object{{"type": "ExternalIP", "address": s.launch.Host}},
			"ports": []object{{"name": "default", "port": s.launch.Port}}, "counters": empty{}, "lists": empty{},
		},
	}, s.changed
}

// watch sends {"result": GameServer} now and after each change: as lines, which Unity
// reads, or as the messages of a WebSocket, which Unreal opens. It lasts as long as the
// process, since Unity's plug-in asks again the moment that it ends.
func (s *Server) watch(w http.ResponseWriter, r *http.Request) {
	done, err := s.wait()
	if err != nil {
		refuse(w, http.StatusTooManyRequests, grpcExhausted, musterv1.Public(err).GetMessage())
		return
	}
	defer done()
	ctx, send := r.Context(), func(message []byte) error {
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Now().Add(watchWriteTimeout))
		_, _ = w.Write(append(message, '\n')) // Flush fails too
		return control.Flush()
	}
	if strings.EqualFold(r.Header.Get("Upgrade"), "websocket") {
		socket, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true}) // fromWebPage has seen the origin
		if err != nil {
			return
		}
		defer func() { _ = socket.CloseNow() }()
		ctx, send = socket.CloseRead(ctx), func(message []byte) error {
			ctx, cancel := context.WithTimeout(r.Context(), watchWriteTimeout)
			defer cancel()
			return socket.Write(ctx, websocket.MessageText, message)
		}
	} else {
		_, _ = io.Copy(io.Discard, r.Body) // or a hang-up would go unnoticed
		w.Header().Set("Content-Type", "application/json")
	}
	for {
		now, changed := s.gameServer()
		if message, _ := json.Marshal(object{"result": now}); send(message) != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		case <-s.exited:
			return
		}
	}
}
