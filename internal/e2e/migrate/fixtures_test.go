//go:build real

package migrate

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// A version's folder in testdata has one for each kind of database, which holds:
const (
	historyFile = "history.json"
	dumpFile    = "dump.sql" // for MariaDB
)

var sqliteFiles = []string{"shard_0.db", "shard_1.db"}

func TestDatabasesOfEveryVersionOpen(t *testing.T) {
	if version := os.Getenv("TEST_KEEP_DATABASES"); version != "" {
		t.Run("write", func(t *testing.T) {
			eachSite(t, func(s *site) { s.keep(filepath.Join("testdata", version, s.kind())) })
		})
	}
	versions := must(os.ReadDir("testdata"))(t)
	if len(versions) == 0 {
		t.Fatal("no databases are kept")
	}
	for _, version := range versions {
		t.Run(version.Name(), func(t *testing.T) {
			eachSite(t, func(s *site) {
				h := s.restore(filepath.Join("testdata", version.Name(), s.kind()))
				s.start()
				s.remember(h)
			})
		})
	}
}

func (s *site) keep(dir string) {
	t, nodes := s.t, s.start()
	h := s.live(2)
	nodes.Stop()
	if s.census(); t.Failed() {
		return
	}
	check(t, os.MkdirAll(dir, 0o750))
	write := func(name string, content []byte) { check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600)) }
	write(historyFile, append(must(json.MarshalIndent(h, "", " "))(t), '\n'))
	if s.data == "" {
		write(dumpFile, s.client("mariadb-dump", nil, "--hex-blob", "--skip-comments", "--databases", "muster_0", "muster_1"))
		return
	}
	for _, name := range sqliteFiles { // closing them has emptied their logs into them
		write(name, must(os.ReadFile(filepath.Join(s.data, name)))(t))
	}
}

func (s *site) restore(dir string) *history {
	t, h := s.t, new(history)
	read := func(name string) []byte { return must(os.ReadFile(filepath.Join(dir, name)))(t) }
	check(t, json.Unmarshal(read(historyFile), h))
	if s.data == "" {
		s.client("mariadb", read(dumpFile))
		return h
	}
	for _, name := range sqliteFiles {
		check(t, os.WriteFile(filepath.Join(s.data, name), read(name), 0o600))
	}
	return h
}

// client runs one of MariaDB's programs on the site's server.
func (s *site) client(program string, input []byte, args ...string) []byte {
	host, port, err := net.SplitHostPort(s.MariaDB.Addr)
	check(s.t, err)
	var complaints bytes.Buffer
	cmd := exec.CommandContext(s.ctx(), program, append([]string{"--no-defaults", "-uroot", "-h", host, "-P", port}, args...)...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &complaints
	output, err := cmd.Output()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", program, err, &complaints)
	}
	return output
}
