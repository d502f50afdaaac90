//go:build real

package migrate

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/muster/muster/internal/e2e/rig"
	"github.com/muster/muster/internal/shard"
	"github.com/muster/muster/internal/testenv"
)

func TestAThirdShardKeepsEveryPlayerWalletAndResult(t *testing.T) {
	eachSite(t, func(s *site) {
		t, nodes := s.t, s.start()
		h := s.live(max(testenv.Size(40), 10))
		if said := s.command("migrate").Succeed(rig.Patience); !strings.Contains(said, "The schema is current") {
			t.Errorf("an upgrade beside running nodes said %q", said)
		}
		two, three := s.Shards, s.Shards
		migrate := []string{"migrate", "--json", "--shards", "3"}
		if s.data == "" {
			migrate, three = migrate[:2], append(slices.Clone(two), fmt.Sprintf("root@tcp(%s)/muster_2", s.MariaDB.Addr))
		}
		s.Shards = three
		s.wantFailure(s.command(migrate...), "running")
		nodes.Stop()
		s.Shards = two
		before := s.census()

		if s.Shards = three; s.data == "" {
			s.wantFailure(s.command("run", "login"), "run `muster migrate`")
			s.killWhileRemoving(migrate)
			s.wantFailure(s.command("run", "login"), "run it again if it was cut short")
		}
		var report shard.Report
		check(t, json.Unmarshal([]byte(s.command(migrate...).Succeed(rig.Patience)), &report))
		after := s.census()
		if !maps.EqualFunc(report.Rows, after, slices.Equal) || report.ShardsWas != 2 || report.Shards != 3 {
			t.Errorf("it reports %+v, and there are %v", report, after)
		}
		for table, was := range before {
			if is := after[table]; is[0]+is[1]+is[2] != was[0]+was[1] {
				t.Errorf("%s had %v rows and has %v", table, was, is)
			}
		}
		if after["muster_actors"][2] == 0 {
			t.Errorf("the new shard has no actor: %v", after)
		}
		s.start()
		s.remember(h)
	})
}

func (s *site) wantFailure(p *rig.Process, words string) {
	s.t.Helper()
	if code := p.Wait(rig.Patience); code != 1 || !strings.Contains(p.Log(), words) {
		s.t.Fatalf("%s exited with %d, and did not say %q:\n%s", p, code, words, p.Log())
	}
}

// killWhileRemoving kills a migration when some tables have lost their originals and others have not.
func (s *site) killWhileRemoving(migrate []string) {
	t := s.t
	server := must(sql.Open("mysql", fmt.Sprintf("root@tcp(%s)/", s.MariaDB.Addr)))(t)
	defer server.Close()
	blocker := must(server.Conn(s.ctx()))(t)
	defer blocker.Close()
	must(blocker.ExecContext(s.ctx(), "LOCK TABLES muster_1.muster_ledger READ"))(t)
	p := s.command(migrate...)
	testenv.Eventually(t, rig.Patience, func() error {
		var waiting bool
		const query = "SELECT COUNT(*) > 0 FROM information_schema.PROCESSLIST WHERE DB = 'muster_1' AND INFO LIKE 'DELETE%muster_ledger%'"
		if check(t, server.QueryRowContext(t.Context(), query).Scan(&waiting)); !waiting {
			return errors.New("the migration has not come to the locked table:\n" + p.Log())
		}
		return nil
	})
	p.Kill()
}
