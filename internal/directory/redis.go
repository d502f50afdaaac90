package directory

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/muster/muster/internal/config"
)

// ErrRefused matches an error of Ping that waiting will not cure, such as a wrong
// password or certificate.
var ErrRefused = errors.New("the settings for Redis are refused")

var errReplica = errors.New("it is a replica")

func init() { logging.Disable() } // every failure also comes back as an error

// Dial returns the directory of the named cluster. It connects to Redis on first use.
func Dial(s Settings, cluster string) (*Directory, error) {
	options, master, err := optionsOf(s)
	if err != nil {
		return nil, err
	}
	prefix := "muster:{" + cluster + "}:directory"
	d := &Directory{settings: s, cluster: cluster, wires: &wires{tls: options.TLSConfig}, keys: []string{prefix, prefix + ":actors", prefix + ":registered"}}
	d.runID.Store(new(string))
	if master == "" {
		d.wires.redirect(options.Addr)
	} else {
		d.sentinels = follow(*s.Sentinel, master, options.TLSConfig, d.wires.redirect)
	}
	options.Dialer, options.OnConnect = d.dial, func(ctx context.Context, conn *redis.Conn) error { return checkServer(ctx, d, conn) }
	d.client = newClient(options)
	return d, nil
}

// Beside returns the cluster's directory on another server, with the credentials,
// authorities and Sentinels of this one. It fails if that server refuses them, and not
// if it is down.
func (d *Directory) Beside(ctx context.Context, url string) (*Directory, error) {
	if _, _, err := parseURL(url); err != nil {
		return nil, fmt.Errorf("the URL %w", err)
	}
	other, err := Dial(d.settings.At(url), d.cluster)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if err := other.Ping(ctx); errors.Is(err, ErrRefused) {
		_ = other.Close()
		return nil, err
	}
	return other, nil
}

func newClient(options *redis.Options) *redis.Client {
	options.MaxRetries = -1 // a resent script would run twice
	options.DialerRetries = 1
	options.ContextTimeoutEnabled = true
	options.DialTimeout = dialTimeout
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return redis.NewClient(options)
}

func (d *Directory) dial(ctx context.Context, network, _ string) (net.Conn, error) {
	if d.sentinels != nil {
		if err := d.sentinels.await(ctx); err != nil {
			return nil, err
		}
	}
	return d.wires.dial(ctx, network)
}

// A run is ID/EPOCH to those who follow Sentinels, and ID to those who name the master itself.
var forgetOtherRun = redis.NewScript(`
local run = redis.call('HGET', KEYS[1], 'run_id')
if not run then return 0 end
local was, wasEpoch = string.match(run, '^([^/]*)(.*)$')
local id, epoch = string.match(ARGV[1], '^([^/]*)(.*)$')
if was ~= id or wasEpoch ~= '' and epoch ~= '' and wasEpoch ~= epoch then
  redis.call('DEL', KEYS[1])
elseif wasEpoch == '' and epoch ~= '' then
  redis.call('HSET', KEYS[1], 'run_id', ARGV[1])
end
return 0`)

// checkServer runs before anything else on each connection. A server that was
// restarted, replaced or promoted may have gone back in time, so its directory is
// dropped: from then on it looks like any Redis that has forgotten.
func checkServer(ctx context.Context, d *Directory, conn *redis.Conn) error {
	info, err := conn.Info(ctx, "server").Result()
	if err == nil {
		var replication string
		if replication, err = conn.Info(ctx, "replication").Result(); strings.Contains(replication, "role:slave") {
			return errReplica
		}
	}
	// The embedded server has no such sections, and no past to go back to.
	if err != nil && !strings.Contains(err.Error(), "is not supported") {
		return fmt.Errorf("INFO: %w", err)
	}
	_, rest, _ := strings.Cut(info, "run_id:")
	runID, _, _ := strings.Cut(rest, "\r")
	if d.sentinels != nil { // one process can be demoted, lose writes, and be promoted again
		runID += fmt.Sprint("/", d.sentinels.last.Load().master.epoch)
	}
	d.runID.Store(&runID)
	return forgetOtherRun.Eval(ctx, conn, d.keys[:1], runID).Err()
}

// Ping reports whether Redis answers and lets this user work, and if not, what to change.
func (d *Directory) Ping(ctx context.Context) error {
	// Connecting tries INFO, scripts and our keys. An ACL grants channels apart from those.
	err := Client(d).Publish(ctx, d.keys[0], "").Err()
	if err == nil {
		return nil
	}
	if ofSentinels, ok := errors.AsType[*explained](err); ok {
		return ofSentinels
	}
	addr, _ := d.wires.target()
	advice := refusal(err, "redis")
	switch {
	case addr == "":
		return fmt.Errorf("cannot find Redis; start the Sentinels, or correct redis.sentinel.servers and redis.tls: %w", err)
	case advice != "":
		return &explained{fmt.Sprintf("cannot use Redis at %s: %v; %s", addr, err, advice), err, true}
	case errors.Is(err, errReplica):
		advice = "point redis.url at the master, or at its Sentinels"
	default:
		advice = "start it, or correct redis.url"
		if op, ok := errors.AsType[*net.OpError](err); !ok || op.Op != "dial" {
			advice += ", and use TLS if and only if that port does"
		}
	}
	return fmt.Errorf("cannot reach Redis at %s; %s: %w", addr, advice, err)
}

// refusal says what to change, if waiting will not cure err. key holds the credentials.
func refusal(err error, key string) (advice string) {
	switch {
	case redis.IsAuthError(err), strings.Contains(err.Error(), "without any password configured"):
		return "correct " + key + ".username and " + key + ".password"
	case redis.IsPermissionError(err):
		return "give the user these rules: ~muster:* &muster:* +@all -@dangerous +info"
	}
	return config.TLSAdvice(err, "redis.tls")
}

// explained is an error whose text says what to change.
type explained struct {
	text    string
	cause   error
	refused bool
}

func (e *explained) Error() string { return e.text }
func (e *explained) Is(target error) bool {
	return e.refused && target == ErrRefused || errors.Is(e.cause, target)
}

// FailsOver reports whether Sentinels will replace a master that does not answer.
func (d *Directory) FailsOver() bool { return d.sentinels != nil }

// Confirmed is false while fewer than most of the Sentinels name the server in use. It may
// then be an old master, which the rest of the cluster has left. Without Sentinel it is true.
func (d *Directory) Confirmed() bool { return d.sentinels == nil || d.sentinels.last.Load().confirmed }

// Client lends the connections to another store. It never resends a command by itself.
//
// Keep the library's types out of fields and methods. Each package that can reach its Client
// through a type compiles some 3,000 wrappers of that one's methods, which takes seconds.
func Client(d *Directory) *redis.Client { return d.client.(*redis.Client) }

// Prefix is what the keys of another store must begin with.
func (d *Directory) Prefix() string { return strings.TrimSuffix(d.keys[0], "directory") }

// RunID names the run of the server that was last connected to. It changes when Redis
// restarts or fails over, and so whenever it may have gone back in time. It is empty for
// the embedded one.
func (d *Directory) RunID() string { return *d.runID.Load() }

// Close drops the connections.
func (d *Directory) Close() error {
	if d.sentinels != nil {
		d.sentinels.stop()
	}
	return Client(d).Close()
}
