//go:build real

package stores

import (
	"errors"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/testenv"
)

// The site's nodes wait ten minutes for a store, so one that exits here has not waited.
func (s *site) refusals(t *testing.T) {
	c := rig.Configured(t, s.config)
	c.Run("battlemgr").Stop() // so that the tree exists

	stranger := s.stranger(t)
	for _, path := range []string{"/games", tree, tree + "/nodes", tree + "/generation"} {
		_, _, readErr := stranger.Get(path)
		_, createErr := stranger.Create(path+"/x", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
		if !errors.Is(readErr, zk.ErrNoAuth) || !errors.Is(createErr, zk.ErrNoAuth) {
			t.Errorf("without credentials, %s gives %v and %v", path, readErr, createErr)
		}
	}

	other := testenv.NewAuthority(t, t.TempDir())
	const wrong = "wrong-" + hush
	direct := "redis.sentinel.servers= redis.url=rediss://" + s.redis[0].Addr
	ownCertificate := func(key string) string {
		return key + ".cert_file=" + other.CertFile + " " + key + ".key_file=" + other.KeyFile
	}
	for name, row := range map[string]struct{ set, want string }{
		"ZooKeeper's password":  {"zookeeper.password=" + wrong, "refuses access to " + tree + "; correct zookeeper.username and zookeeper.password"},
		"no ZooKeeper user":     {"zookeeper.username= zookeeper.password=", "set zookeeper.username and zookeeper.password"},
		"ZooKeeper's authority": {"zookeeper.tls.ca_file=" + other.CAFile, "set zookeeper.tls.ca_file"},
		"Sentinel's password":   {"redis.sentinel.password=" + wrong, "correct redis.sentinel.username and redis.sentinel.password"},
		"Sentinel's authority":  {"redis.tls.ca_file=" + other.CAFile, "set redis.tls.ca_file"},
		"the master's name":     {"redis.url=redis+sentinel://nobody", "correct the master's name"},
		"Redis's password":      {"redis.password=" + wrong, "correct redis.username and redis.password"},
		"no Redis password":     {direct + " redis.username= redis.password=", "correct redis.username and redis.password"},
		"Redis's rules":         {"redis.username=deaf", "give the user these rules"},
		"Redis's name":          {direct + " redis.tls.server_name=elsewhere.invalid", "set redis.tls.server_name"},
		"checkpoints' password": {"battle.checkpoint.redis=rediss://muster:" + wrong + "@" + s.redis[0].Addr, "entry 1 of battle.checkpoint.redis: cannot use Redis"},
		"MySQL's password":      {"mysql.password=" + wrong, "check the user and the password"},
		"MySQL's authority":     {"mysql.tls.ca_file=" + other.CAFile, "set mysql.tls.ca_file"},
		"MySQL without TLS":     {"mysql.tls.ca_file= mysql.tls.cert_file= mysql.tls.key_file=", "set mysql.tls"},
		"a key for a CA":        {"mysql.tls.ca_file=" + other.KeyFile, "mysql.tls.ca_file: the file holds no PEM certificate"},
		"another's key":         {"redis.tls.key_file=" + other.KeyFile, "redis.tls: cert_file and key_file are not"},
		// A server may hang up before its alert is read, which looks like an outage.
		"our certificate for ZooKeeper": {ownCertificate("zookeeper.tls") + " node.connect_timeout=2s", "zookeeper.tls"},
		"our certificate for Redis":     {ownCertificate("redis.tls") + " node.connect_timeout=2s", "redis.tls"},
		"our certificate for MySQL":     {ownCertificate("mysql.tls") + " node.connect_timeout=2s", "mysql.tls"},
	} {
		t.Run(name, func(t *testing.T) {
			p := rig.Configured(t, s.config).Launch("battle", strings.Fields(row.set)...)
			code := p.Wait(rig.Patience)
			_, last, _ := strings.Cut(p.Log(), "muster: ")
			if t.Log(last); code != 1 || !strings.Contains(last, row.want) {
				t.Errorf("the node exited with %d, and did not say %q", code, row.want)
			}
			wantNoSecret(t, p.Log(), s.secret)
		})
	}
}
