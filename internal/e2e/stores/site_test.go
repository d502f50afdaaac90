//go:build real

package stores

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-zookeeper/zk"
	"github.com/redis/go-redis/v9"

	"github.com/muster/muster/cluster"
	"github.com/muster/muster/cluster/zookeeper"
	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/pass"
	"github.com/muster/muster/internal/testenv"
)

// Every password holds this, so that one search finds any of them in a log.
const hush = "hunter2"

const (
	zooKeeperPassword = "zk:" + hush + " é"
	redisPassword     = "redis/" + hush + "@#%"
	sentinelPassword  = "sentinel-" + hush
	mysqlPassword     = "mysql/" + hush + "@:"
	masterName        = "game"
	tree              = "/games/prod/muster/secured"
)

// site is the stores, and a file of settings that leads to them.
type site struct {
	authority testenv.Authority
	ensemble  []testenv.Peer
	redis     []*testenv.Server
	sentinels []*testenv.Server
	mariaDB   *testenv.Server
	// secretFile and othersFile hold the cluster's secrets.
	config, secretFile, othersFile string
	secret                         string
}

func newSite(t *testing.T) *site {
	dir := t.TempDir()
	s := &site{authority: testenv.NewAuthority(t, dir), secretFile: filepath.Join(dir, "secret"), othersFile: filepath.Join(dir, "others")}
	s.startRedis(t)
	s.ensemble = testenv.Ensemble(t, s.authority)
	s.mariaDB = testenv.MariaDB(t)
	s.mariaDB.RequireTLS(s.authority)
	s.mariaDB.SQL("drop user if exists ''@localhost; create user muster@'%' identified by '" + mysqlPassword + "' require x509;" +
		"grant all on `muster\\_%`.* to muster@'%'")
	s.setSecrets(t, pass.NewSecret())

	var servers, sentinels []string
	for i := range 3 {
		servers, sentinels = append(servers, s.ensemble[i].SecureAddr), append(sentinels, s.sentinels[i].Addr)
	}
	// Each file is saved in another of the ways that editors and shells have.
	s.config = write(t, fmt.Sprintf(`
cluster: {name: secured, secret_file: %q, other_secrets_file: %q}
zookeeper:
  servers: [%s]
  session_timeout: %v
  chroot: /games/prod
  username: muster
  password_file: %q
  tls: &tls {ca_file: %q, cert_file: %q, key_file: %q}
redis:
  url: redis+sentinel://%s/1
  username: muster
  password_file: %q
  tls: *tls
  sentinel: {servers: [%s], username: muster, password_file: %q}
mysql: {shards_file: %q, password_file: %q, tls: *tls}
node: {bind: 127.0.0.1, public_host: 127.0.0.1, connect_timeout: 10m}
login: {port: 0, http_port: 0}
admin: {port: 0}
stream: {entrance_port: 0}
battle: {checkpoint: {redis: ["redis+sentinel://%[9]s/2"]}}
modes: {duel: {time_limit: 1s}}
`, s.secretFile, s.othersFile, strings.Join(servers, ", "), rig.SessionTimeout, write(t, "\uFEFF"+zooKeeperPassword+"\r\n"),
		s.authority.CAFile, s.authority.CertFile, s.authority.KeyFile,
		masterName, write(t, redisPassword+"\n"), strings.Join(sentinels, ", "), write(t, sentinelPassword),
		write(t, fmt.Sprintf("muster@tcp(%s)/muster_0\r\nmuster@tcp(%[1]s)/muster_1\r\n", s.mariaDB.Addr)), write(t, mysqlPassword+"\n\n")))
	return s
}

// startRedis starts a master, two replicas and three Sentinels. The users named muster
// have the rules that docs/stores.md gives.
func (s *site) startRedis(t *testing.T) {
	users := []string{
		"user default on >root ~* &* +@all", "masterauth root", "user sentinel on >sentinel ~* &* +@all",
		"user muster on >" + redisPassword + " ~muster:* &muster:* +@all -@dangerous +info",
		"user deaf on >" + redisPassword + " ~muster:* resetchannels +@all",
	}
	s.redis = []*testenv.Server{testenv.SecureRedis(t, s.authority, users...)}
	master := strings.Replace(s.redis[0].Addr, ":", " ", 1)
	for range 2 {
		s.redis = append(s.redis, testenv.SecureRedis(t, s.authority, append(users, "replicaof "+master)...))
	}
	// A Sentinel looks for replicas when it starts, and then only every 10 s.
	testenv.Eventually(t, rig.Patience, func() error {
		if info := s.asRoot(t, s.redis[0].Addr).Info(t.Context(), "replication").Val(); strings.Count(info, "state=online") < 2 {
			return fmt.Errorf("the master says %s", info)
		}
		return nil
	})
	for range 3 {
		s.sentinels = append(s.sentinels, testenv.SecureRedis(t, s.authority,
			"user default on >root ~* &* +@all", "sentinel sentinel-pass root",
			"user muster on >"+sentinelPassword+" +sentinel|master +sentinel|get-master-addr-by-name",
			"sentinel monitor "+masterName+" "+master+" 2", "sentinel failover-timeout "+masterName+" 5000",
			"sentinel auth-user "+masterName+" sentinel", "sentinel auth-pass "+masterName+" sentinel"))
	}
}

func (s *site) asRoot(t *testing.T, addr string) *redis.Client {
	c := redis.NewClient(&redis.Options{Addr: addr, Password: "root", TLSConfig: s.authority.Client, Protocol: 2})
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// setSecrets is for the nodes that start from now on.
func (s *site) setSecrets(t *testing.T, secret string, others ...string) {
	s.secret = secret
	check(t, os.WriteFile(s.secretFile, []byte(secret+"\n"), 0o600))
	check(t, os.WriteFile(s.othersFile, []byte(strings.Join(others, "\n")), 0o600))
}

// nodes lists the cluster through the plain ports of the ensemble.
func (s *site) nodes(ctx context.Context) ([]cluster.Entry, error) {
	settings := zookeeper.Settings{Chroot: "/games/prod/", Username: "muster", Password: zooKeeperPassword}
	for _, p := range s.ensemble {
		settings.Servers = append(settings.Servers, p.Addr)
	}
	ctx, cancel := context.WithTimeout(ctx, rig.Patience)
	defer cancel()
	return cluster.List(ctx, zookeeper.New(settings, "secured", nil))
}

// stranger is a client of the ensemble that has no credentials.
func (s *site) stranger(t *testing.T) *zk.Conn {
	conn, _, err := zk.Connect([]string{s.ensemble[0].Addr}, rig.Patience, zk.WithLogInfo(false))
	check(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// machine is one process with a node of every role.
type machine struct {
	*rig.Process
	admin string
}

func (s *site) startMachine(t *testing.T, set ...string) machine {
	port := testenv.FreePort(t)
	args := []string{"run", "login", "playermgr", "lobby", "battlemgr", "battle"}
	m := machine{rig.Configured(t, s.config).Command(args, append(set, fmt.Sprint("admin.port=", port))...).Start(t), fmt.Sprint("http://127.0.0.1:", port)}
	t.Cleanup(func() { wantNoSecret(t, m.Log(), s.secret) })
	testenv.Eventually(t, rig.Patience, func() error {
		if !m.Running() {
			t.Fatalf("%s has exited:\n%s", m, m.Log())
		}
		if strings.Count(m.Log(), "msg=serving") < len(args)-1 {
			return fmt.Errorf("%s is not serving", m)
		}
		return wantReady(t, m.admin)
	})
	return m
}

func wantReady(t *testing.T, url string) error {
	if code, body := rig.Get(t, url+"/readyz"); code != 200 {
		return fmt.Errorf("%s is not ready: %s", url, body)
	}
	return nil
}

func wantNoSecret(t *testing.T, log, secret string) {
	t.Helper()
	if strings.Contains(log, hush) || strings.Contains(log, secret) {
		t.Errorf("the log shows a secret:\n%s", log)
	}
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The stores take long to start, so the parts share them. Those that break one come last.
func TestOnSecuredStores(t *testing.T) {
	s := newSite(t)
	t.Run("the cluster secret is rotated under playing bots", s.rotate)
	t.Run("wrong settings are named at once", s.refusals)
	t.Run("the cluster outlives its stores' leaders", s.outlive)
}
