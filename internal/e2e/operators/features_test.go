package operators

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/client"
	"github.com/muster/muster/internal/e2e/rig"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func TestOperatingDev(t *testing.T) {
	w := newWorld(t, rig.Dev(t, settings...), "main")
	w.StartDev()
	w.operate()
}

func (w world) operate() {
	for _, feature := range []struct {
		name string
		test func(world)
	}{
		{"announcements", announcements}, {"mail", mail}, {"grants", grants}, {"seasons", seasons}, {"silence", silence},
		{"kicks and bans", kicksAndBans}, {"maintenance", maintenance}, {"export and deletion", exportAndDeletion},
		{"schedules", schedules}, {"bad requests", badRequests},
	} {
		w.t.Run(feature.name, func(t *testing.T) { feature.test(world{w.Cluster, t, w.zones}) })
	}
}

func announcements(w world) {
	a, b := w.pair()
	const text = "<b>维护</b> at '6'; %s"
	for _, zone := range w.zones[1:] {
		w.do("elsewhere", `"announce":{"text":"not for them","zone":%q}`, zone)
	}
	w.do("news", `"announce":{"text":%q}`, text)
	w.do("news", `"announce":{"text":%q}`, text)
	w.do("more-news", `"announce":{"text":"more","zone":%q}`, w.zones[0])
	for _, p := range []player{a, b} {
		for _, want := range []string{text, "more"} {
			if got := next[*musterv1.Announcement](w, p).GetText(); got != want {
				w.t.Fatalf("got %q, want %q", got, want)
			}
		}
	}
}

func mail(w world) {
	a, b := w.pair()
	away, abroad := w.guest(), w.login(a.credential, w.zones[len(w.zones)-1])
	if away.Close(); len(w.zones) == 1 {
		a = abroad
	}
	w.do("gift", `"mail":{"players":[%q,%q,%[1]q],"subject":"A gift","text":"one\ntwo","reward":{"gold":5},"expires_after":"7d"}`, a.PlayerID(), b.PlayerID())
	for _, p := range []player{a, b} {
		m := next[*musterv1.Mail](w, p)
		if m.GetText() != "one\ntwo" || m.GetExpiresUnixMs()-m.GetSentUnixMs() != 7*24*time.Hour.Milliseconds() {
			w.t.Fatalf("got %v", m)
		}
		must(p.ClaimMail(w.ctx(), m.GetMailId()))(w.t)
		if gold := w.gold(p); gold != 5 {
			w.t.Fatalf("it has %d gold", gold)
		}
	}
	run := w.do("all", `"mail":{"zone":%q,"subject":"To all","per_second":3}`, w.zones[0]).GetRun()
	if took := run.GetEnded().AsTime().Sub(run.GetStarted().AsTime()); run.GetReached() < 5 || run.GetRefused() != 0 || took < time.Duration((run.GetReached()-1)/3)*time.Second {
		w.t.Fatalf("the run is %v", run)
	}
	want := map[*client.Session]string{a.Session: "To all,A gift", b.Session: "To all,A gift", w.login(away.credential, w.zones[0]).Session: "To all"}
	if len(w.zones) > 1 {
		want[abroad.Session] = ""
	}
	for p, subjects := range want {
		var got []string
		for _, m := range must(p.Mail(w.ctx()))(w.t) {
			got = append(got, m.GetSubject())
		}
		if strings.Join(got, ",") != subjects {
			w.t.Errorf("%s has %q, want %q", p.PlayerID(), got, subjects)
		}
	}
}

func grants(w world) {
	p := w.guest()
	for range 2 {
		w.do("refund", `"grant":{"player":%q,"change":{"gold":30},"reason":"A refund"}`, p.PlayerID())
	}
	w.do("fine", `"grant":{"player":%q,"change":{"gold":-10}}`, p.PlayerID())
	tooMuch := fmt.Sprintf(`{"id":"too-much","grant":{"player":%q,"change":{"gold":-21}}}`, p.PlayerID())
	w.request("POST /v1/tasks", tooMuch)
	w.wantCode(w.await("too-much", ended).GetRun().GetError(), musterv1.Code_CODE_INSUFFICIENT_FUNDS, "")
	if status, _ := w.request("POST /v1/tasks", tooMuch); status != http.StatusUnprocessableEntity {
		w.t.Errorf("a failed task is answered with %d", status)
	}
	if orders := must(p.Orders(w.ctx(), 0))(w.t); w.gold(p) != 20 || len(orders) != 2 || orders[1].GetReason() != "A refund" {
		w.t.Fatalf("it has %d gold from %v", w.gold(p), orders)
	}
	if got := w.audit("account=" + p.account()); got != "ann:submitted ann:done ann:submitted ann:done ann:submitted ann:failed" {
		w.t.Fatalf("its audit is %q", got)
	}
}

func (w world) score(p player, score int64) {
	w.t.Helper()
	check(w.t, p.Call(w.ctx(), wrapperspb.Int64(score), nil))
}

func seasons(w world) {
	a, b := w.pair()
	w.score(a, 100)
	w.score(b, 100)
	w.score(a, 50)
	if own := must(b.Ranking(w.ctx(), &musterv1.GetRanking{Board: "best", AroundMe: true}))(w.t).GetOwn(); own.GetScore() != 100 {
		w.t.Fatalf("its own entry is %v", own)
	}
	w.wantRanking(b, 0, a.PlayerID(), 100, b.PlayerID(), 100)
	for range 2 {
		w.do("season-2", `"rollover":{"board":"best"}`)
	}
	w.score(a, 1)
	w.score(b, 2)
	for _, p := range []player{a, b} {
		if boards := must(p.Boards(w.ctx()))(w.t); boards[0].GetSeason() != 2 || boards[1].GetSeason() != 1 {
			w.t.Fatalf("the boards are %v", boards)
		}
		w.wantRanking(p, 0, b.PlayerID(), 2, a.PlayerID(), 1)
		w.wantRanking(p, 1, a.PlayerID(), 100, b.PlayerID(), 100)
	}
	path := "GET /v1/zones/" + w.zones[0] + "/boards"
	boards, r := ask(w, &musterv1.Boards{}, path, ""), ask(w, &musterv1.Ranking{}, path+"/best?season=1&limit=1&around="+b.PlayerID(), "")
	if boards.GetBoards()[0].GetSeason() != 2 || len(r.GetEntries()) != 1 || r.GetEntries()[0].GetRank() != 2 {
		w.t.Fatalf("an operator sees %v and %v", boards, r)
	}
}

func silence(w world) {
	a, b := w.pair()
	must(a.JoinWorld(w.ctx()))(w.t)
	must(b.JoinWorld(w.ctx()))(w.t)
	w.do("hush", `"silence":{"player":%q,"for":"1h"}`, a.PlayerID())
	_, err := a.Say(w.ctx(), client.WorldChat(), "spam")
	w.wantCode(err, musterv1.Code_CODE_FORBIDDEN, "")
	w.do("speak", `"silence":{"player":%q,"for":"0s"}`, a.PlayerID())
	must(a.Say(w.ctx(), client.WorldChat(), "sorry"))(w.t)
	if line := next[*musterv1.ChatLine](w, b); line.GetText() != "sorry" {
		w.t.Fatalf("the other hears %v", line)
	}
}

// everywhere signs an account in to every zone.
func (w world) everywhere(c client.Credential) (characters []player) {
	for _, zone := range w.zones {
		characters = append(characters, w.login(c, zone))
	}
	return characters
}

func kicksAndBans(w world) {
	a, b := w.pair()
	w.do("kick-a", `"kick":{"player":%q,"reason":"Take a break"}`, a.PlayerID())
	w.wantClosed(a, musterv1.Code_CODE_KICKED, "Take a break")
	characters := w.everywhere(a.credential)
	w.do("kick-b", `"kick":{"player":%q}`, b.PlayerID())
	w.wantClosed(b, musterv1.Code_CODE_KICKED, "operator")
	w.gold(characters[0])

	w.do("ban", `"ban":{"account":%q,"reason":"Cheating","for":"1d"}`, a.account())
	for _, p := range characters {
		w.wantClosed(p, musterv1.Code_CODE_BANNED, "Cheating")
	}
	w.wantRefused(a.credential, musterv1.Code_CODE_BANNED, "Cheating")
	if ban := ask(w, &musterv1.Account{}, "GET /v1/accounts/"+a.account(), "").GetBan(); time.Until(time.UnixMilli(ban.GetUntilUnixMs())).Round(time.Hour) != 24*time.Hour {
		w.t.Fatalf("the ban is %v", ban)
	}
	w.do("unban", `"unban":{"account":%q}`, a.account())
	w.wantRefused(client.FromToken(a.Token().GetToken()), musterv1.Code_CODE_TOKEN_INVALID, "")
	if again := w.login(a.credential, w.zones[0]); again.PlayerID() != a.PlayerID() {
		w.t.Fatalf("%s came back as %s", a.PlayerID(), again.PlayerID())
	}
}

func maintenance(w world) {
	a, b := w.pair()
	tester := w.guest()
	const closing = `"maintenance":{"zone":%q,"closed":true,"message":"Back at six","allow":[%q],"kick":%t}`
	w.do("close", closing, w.zones[0], tester.account(), false)
	w.wantRefused(a.credential, musterv1.Code_CODE_MAINTENANCE, "Back at six")
	w.gold(a)
	tester = w.login(tester.credential, w.zones[0])
	w.do("empty", closing, w.zones[0], tester.account(), true)
	w.wantClosed(a, musterv1.Code_CODE_MAINTENANCE, "Back at six")
	w.wantClosed(b, musterv1.Code_CODE_MAINTENANCE, "Back at six")
	w.gold(tester)
	w.do("open", `"maintenance":{"zone":%q,"closed":false}`, w.zones[0])
	must(client.Login(w.ctx(), w.Login, a.credential))(w.t).Close()
}

func exportAndDeletion(w world) {
	for name, remove := range map[string]func(player){
		"Ånna": func(p player) { w.do("delete", `"delete_account":{"account":%q}`, p.account()) },
		"小明":   func(p player) { check(w.t, p.DeleteAccount(w.ctx())) },
	} {
		w.login(client.Register(name, "a long password"), w.zones[0])
		characters := w.everywhere(client.Password(name, "a long password"))
		p := characters[0]
		for _, c := range characters {
			w.score(c, 7777)
			w.do("gold-"+strings.Replace(c.PlayerID(), "@", ".", 1), `"grant":{"player":%q,"change":{"gold":1}}`, c.PlayerID())
		}
		if account := ask(w, &musterv1.Account{}, "GET /v1/accounts?name="+url.QueryEscape(name), ""); account.GetAccountId() != p.account() || !slices.Equal(account.GetZones(), w.zones) {
			w.t.Fatalf("its account is %v", account)
		}
		export := ask(w, &musterv1.Export{}, "GET /v1/players/"+p.PlayerID()+"/export", "")
		if export.GetProfile().GetName() != name || len(export.GetOrders()) != 1 || len(export.GetScores()) != 1 || export.GetNext() != "" || !strings.HasSuffix(w.audit("account="+p.account()), "done ann:exported") {
			w.t.Fatalf("its export is %v, and its audit %q", export, w.audit("account="+p.account()))
		}

		remove(p)
		w.wantRefused(p.credential, musterv1.Code_CODE_WRONG_PASSWORD, "")
		w.eventually(func() error {
			if last := ask(w, &nodev1.Audit{}, "GET /v1/audit?account="+p.account(), "").GetRows()[0]; last.GetAction() != "delete_account" || last.GetEvent() != "done" {
				return fmt.Errorf("its audit ends with %v", last)
			}
			return nil
		})
		for i, c := range characters {
			w.wantClosed(c, musterv1.Code_CODE_DELETED, "")
			if status, answer := w.request("GET /v1/players/"+c.PlayerID()+"/export", ""); status != http.StatusNotFound {
				w.t.Fatalf("what is left: %d %s", status, answer)
			}
			w.eventually(func() error {
				if r := ask(w, &musterv1.Ranking{}, "GET /v1/zones/"+w.zones[i]+"/boards/best", ""); strings.Contains(r.String(), p.account()) {
					return errors.New("it is still ranked")
				}
				return nil
			})
		}
		if heir := w.login(client.Register(name, "another password"), w.zones[0]); heir.PlayerID() == p.PlayerID() || w.gold(heir) != 0 {
			w.t.Fatalf("the name's next owner is %s", heir.PlayerID())
		}
	}
}

func schedules(w world) {
	p, at := w.guest(), time.Now().Add(time.Second)
	w.post("never", `"at":%q,"ban":{"account":%q}`, at.Add(time.Hour).Format(time.RFC3339), p.account())
	w.post("drip", `"at":%q,"every":"1s","grant":{"player":%q,"change":{"gold":1}}`, at.Format(time.RFC3339Nano), p.PlayerID())
	if run := w.do("later", `"at":%q,"announce":{"text":"now"}`, at.Format(time.RFC3339Nano)).GetRun(); run.GetStarted().AsTime().Before(at) {
		w.t.Fatalf("due at %v, it ran %v", at, run)
	}
	if list := ask(w, &nodev1.Tasks{}, "GET /v1/tasks?state=scheduled", "").GetTasks(); len(list) == 0 || list[len(list)-1].GetId() != "never" {
		w.t.Fatalf("the scheduled tasks are %v", list)
	}
	w.await("drip", func(task *nodev1.Task) bool { return task.GetRun().GetNumber() >= 3 })
	ask(w, &nodev1.Task{}, "DELETE /v1/tasks/never", "")
	runs := int64(ask(w, &nodev1.Task{}, "DELETE /v1/tasks/drip", "").GetRun().GetNumber())
	w.do("afterwards", `"at":%q,"announce":{"text":"now"}`, time.Now().Add(2*time.Second).Format(time.RFC3339Nano))
	if w.gold(p) != runs || w.task("drip").GetState() != "cancelled" || w.audit("task_id=never") != "ann:submitted ann:cancelled" {
		w.t.Fatalf("it has %d gold from %v", w.gold(p), w.task("drip"))
	}
}

func badRequests(w world) {
	w.do("taken", `"announce":{"text":"one"}`)
	before := w.audit("")
	for _, c := range []struct {
		line, body string
		status     int
		words      string
	}{
		{"POST /v1/tasks", "", 400, "not the JSON"},
		{"POST /v1/tasks", strings.Repeat("[", 100_000), 400, "not the JSON"},
		{"POST /v1/tasks", `{"anounce":{}}`, 400, "anounce"},
		{"POST /v1/tasks", `{"announce":{"text":"x"},"kick":{}}`, 400, "already set"},
		{"POST /v1/tasks", `{"announce":{"text":"` + "\xff" + `"}}`, 400, "UTF-8"},
		{"POST /v1/tasks", `{"announce":{"text":"` + strings.Repeat("x", 2001) + `"}}`, 400, "2000"},
		{"POST /v1/tasks", `{"note":"` + strings.Repeat("x", 300<<10) + `"}`, 413, "at most"},
		{"POST /v1/tasks", `{"announce":{"text":"x","zone":"mars"}}`, 404, "mars"},
		{"POST /v1/tasks", `{"rollover":{"board":"nope"}}`, 404, "nope"},
		{"POST /v1/tasks", `{"kick":{"player":"abcdefghijklmnop@mars"}}`, 404, "no player"},
		{"POST /v1/tasks", `{"ban":{"account":"abcdefghijklmnop"}}`, 404, "account"},
		{"POST /v1/tasks", `{"id":"taken","announce":{"text":"two"}}`, 409, "another task"},
		{"DELETE /v1/tasks/taken", "", 409, "ended"},
		{"GET /v1/tasks/%ff'", "", 404, "no task"},
		{"GET /v1/tasks?state=lost", "", 400, "state must"},
		{"GET /v1/tasks?limit=-1", "", 400, "whole number"},
		{"GET /v1/audit?limit=201", "", 400, "at most 200"},
		{"GET /v1/audit?task=taken", "", 400, "task_id"},
		{"GET /v1/accounts", "", 400, "name"},
		{"GET /v1/players/nobody/export", "", 400, "ACCOUNT@ZONE"},
		{"GET /v1/zones/main/boards/best?season=99", "", 404, "season"},
	} {
		if status, answer := w.request(c.line, c.body); status != c.status || !strings.Contains(answer, c.words) {
			w.t.Errorf("%s %.60s: %d %s", c.line, c.body, status, answer)
		}
	}
	if status, _ := rig.Get(w.t, w.Admin+"/v1/audit"); status != http.StatusUnauthorized || w.audit("") != before {
		w.t.Errorf("without the token it is %d, and the audit ends with %q", status, strings.TrimPrefix(w.audit(""), before))
	}
}
