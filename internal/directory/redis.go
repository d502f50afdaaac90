package directory

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Settings is the `redis` key.
type Settings struct {
	URL string `yaml:"url"`
}

func init() { logging.Disable() } // every failure also comes back as an error

// Dial returns the directory of the named cluster. It connects on first use.
func Dial(s Settings, cluster string) (*Directory, error) {
	options, err := redis.ParseURL(s.URL)
	if err != nil {
		if withURL, ok := errors.AsType[*url.Error](err); ok {
			err = withURL.Err // the URL may hold a password
		}
		return nil, fmt.Errorf("redis.url must look like redis://HOST:6379/0: %w", err)
	}
	prefix := "muster:{" + cluster + "}:directory"
	d := &Directory{addr: options.Addr, keys: []string{prefix, prefix + ":actors", prefix + ":registered"}}
	d.runID.Store(new(string))

	options.MaxRetries = -1 // a resent script would run twice
	options.DialerRetries = 1
	options.ContextTimeoutEnabled = true
	options.DialTimeout = 2 * time.Second
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	options.OnConnect = d.checkServer
	d.client = redis.NewClient(options)
	return d, nil
}

var forgetOtherRun = redis.NewScript(`
local run = redis.call('HGET', KEYS[1], 'run_id')
if run and run ~= ARGV[1] then redis.call('DEL', KEYS[1]) end
return 0`)

// checkServer runs before anything else on each connection. A server that was
// restarted or replaced may have gone back in time, so its directory is dropped:
// from then on it looks like any Redis that has forgotten.
func (d *Directory) checkServer(ctx context.Context, conn *redis.Conn) error {
	info, err := conn.Info(ctx, "server").Result()
	// The embedded server has no such section, and no past to go back to.
	if err != nil && !strings.Contains(err.Error(), "section (server) is not supported") {
		return fmt.Errorf("INFO server: %w", err)
	}
	_, rest, _ := strings.Cut(info, "run_id:")
	runID, _, _ := strings.Cut(rest, "\r")
	d.runID.Store(&runID)
	return forgetOtherRun.Eval(ctx, conn, d.keys[:1], runID).Err()
}

// Ping reports whether Redis answers.
func (d *Directory) Ping(ctx context.Context) error {
	if err := d.client.Ping(ctx).Err(); err != nil {
		return fmt.Errorf("cannot reach Redis at %s; start it, or correct redis.url: %w", d.addr, err)
	}
	return nil
}

// Redis lends the connections to another store, with the prefix that its keys must
// have. The client never resends a command by itself.
func (d *Directory) Redis() (client *redis.Client, prefix string) {
	return d.client, strings.TrimSuffix(d.keys[0], "directory")
}

// RunID names the run of the server that was last connected to. It changes when Redis
// restarts, and so whenever it may have gone back in time. It is empty for the embedded one.
func (d *Directory) RunID() string { return *d.runID.Load() }

// Close drops the connections.
func (d *Directory) Close() error { return d.client.Close() }
