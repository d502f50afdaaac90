package node

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"gorm.io/gorm"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/seat"
	"github.com/muster/muster/internal/trace"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

const (
	// MaxTestPlayers is how many accounts `muster doctor` may have.
	MaxTestPlayers = 128
	// The most that a node waits for its stores on behalf of `muster doctor` and `muster trace`.
	maxDiagnosisWait = 20 * time.Second
)

// Diagnosis is what a node tells `muster doctor` about itself, behind the admin token.
type Diagnosis struct {
	Entry cluster.Entry `json:"entry"`
	// Binary is the stamped version, which battle.build may hide in the entry.
	Binary string `json:"binary"`
	// Received and Sent are when the request came and the answer left, by the node's clock.
	Received time.Time `json:"received"`
	Sent     time.Time `json:"sent"`
	NotReady string    `json:"not_ready,omitempty"`
	// Stores holds, for each store that the node uses, what went wrong on asking it, or "".
	Stores map[string]string `json:"stores"`

	// ExpiredPass opens nothing, but only this node's door calls it expired and not invalid.
	ExpiredPass string `json:"expired_pass"`
	// UDPProbe begins a datagram that a worker's UDP port will return.
	UDPProbe uint64 `json:"udp_probe,omitempty,string"`
	// Entrance is the URL at which visitors ask a BattleMgr for a stream.
	Entrance string `json:"entrance,omitempty"`
	// OnDemand names the modes and apps for which a BattleMgr starts a worker only when somebody waits.
	OnDemand []string `json:"on_demand,omitempty"`
	// Apps are the node's stream apps, and ICE what a worker gives their viewers.
	Apps []AppDiagnosis   `json:"apps,omitempty"`
	ICE  []seat.ICEServer `json:"ice,omitempty"`
	// Servers are a worker's modes with dedicated servers.
	Servers []ServerDiagnosis `json:"servers,omitempty"`
}

// ServerDiagnosis counts the slots of one mode that have no battle.
type ServerDiagnosis struct {
	Mode  string `json:"mode"`
	Ready int    `json:"ready"`
	// Startable ones are empty, or their server is starting or stopping.
	Startable int `json:"startable"`
	// Failed ones wait out their back-off.
	Failed int `json:"failed"`
}

// AppDiagnosis is one stream app as a worker or a BattleMgr knows it.
type AppDiagnosis struct {
	Name string `json:"name"`
	// Free counts the viewers who could be seated: on this worker, or on a BattleMgr's external servers.
	Free int `json:"free"`
	// Page is the URL of a worker's player page.
	Page string `json:"page,omitempty"`
	// External says that a BattleMgr takes servers for it that are no workers.
	External bool `json:"external,omitempty"`
	// Link lets `muster doctor` through the entrance, if that wants links.
	Link string `json:"link,omitempty"`
}

// Diagnosed is a Role with a part of its own in the Diagnosis.
type Diagnosed interface {
	Diagnose(ctx context.Context, n *Node, d *Diagnosis)
}

// Tested is a Role that keeps accounts for `muster doctor`.
type Tested interface {
	// TestTokens returns a token for each of the first count accounts, which it makes if need be.
	TestTokens(ctx context.Context, count int) ([]string, error)
}

// startTrace has the node's log feed `muster trace`, until every later step of closing is done.
func (n *Node) startTrace() (err error) {
	n.Recorder, err = trace.Start(trace.Options{
		Settings: n.Trace, Cluster: n.Cluster.Name, Entry: n.Entry, Directory: n.Directory, Log: n.Log, Metrics: n.Metrics,
	})
	if err == nil {
		n.Log = n.Recorder.Logger(n.Log)
		n.OnClose(func(context.Context) { n.Recorder.Close() })
	}
	return err
}

func (n *Node) handleDiagnosis(mux *Mux) {
	mux.Handle("GET /trace/{id}", n.forOperator(func(ctx context.Context, r *http.Request) (any, error) {
		return n.Recorder.Timeline(ctx, r.PathValue("id"))
	}))
	mux.Handle("GET /diagnosis", n.forOperator(func(ctx context.Context, _ *http.Request) (any, error) { return n.diagnose(ctx), nil }))
	if role, ok := n.role.(Tested); ok {
		mux.Handle("POST /diagnosis/players", n.forOperator(func(ctx context.Context, r *http.Request) (any, error) {
			count, _ := strconv.Atoi(r.URL.Query().Get("count"))
			if count < 1 || count > MaxTestPlayers {
				return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "count is 1 to %d", MaxTestPlayers)
			}
			return role.TestTokens(ctx, count)
		}))
	}
}

// forOperator answers in JSON to those who have the admin token. ?wait= shortens the time for that.
func (n *Node) forOperator(answer func(context.Context, *http.Request) (any, error)) http.Handler {
	return n.guarded(func(w http.ResponseWriter, r *http.Request) {
		wait, err := time.ParseDuration(r.URL.Query().Get("wait"))
		if err != nil || wait <= 0 || wait > maxDiagnosisWait {
			wait = maxDiagnosisWait
		}
		ctx, cancel := context.WithTimeout(n.Actors.Context(r.Context()), wait)
		defer cancel()
		switch body, err := answer(ctx, r); {
		case err == nil:
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has gone
		case musterv1.CodeOf(err) == musterv1.Code_CODE_INVALID:
			WriteError(w, http.StatusBadRequest, err)
		case musterv1.CodeOf(err) == musterv1.Code_CODE_NOT_FOUND:
			WriteError(w, http.StatusNotFound, err)
		default:
			WriteError(w, http.StatusServiceUnavailable, err)
		}
	})
}

func (n *Node) diagnose(ctx context.Context) *Diagnosis {
	d := &Diagnosis{Received: time.Now(), Entry: n.Member.Self(), Binary: build(), Stores: map[string]string{}}
	d.ExpiredPass = n.Keys.Sign(pass.Claims{Door: n.Entry.ID, Expires: time.Unix(1, 0)})
	if err := n.Ready(); err != nil {
		d.NotReady = err.Error()
	}
	var (
		asking sync.WaitGroup
		mu     sync.Mutex // guards d.Stores
	)
	ask := func(store string, ping func() error) {
		asking.Go(func() {
			failure := ""
			if err := ping(); err != nil {
				failure = err.Error()
			}
			mu.Lock()
			defer mu.Unlock()
			d.Stores[store] = failure
		})
	}
	ask("Redis", func() error { return n.Directory.Ping(ctx) })
	if n.Shards != nil {
		for i := range n.Shards.All() {
			ask(fmt.Sprintf("shard %d", i), func() error {
				return n.Shards.DoOn(ctx, i, func(db *gorm.DB) error { return db.Exec("SELECT 1").Error })
			})
		}
	}
	if role, ok := n.role.(Diagnosed); ok {
		role.Diagnose(ctx, n, d)
	}
	asking.Wait()
	d.Sent = time.Now()
	return d
}
