package tasks

import (
	"cmp"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/muster/muster/internal/accounts"
	"github.com/muster/muster/internal/rank"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// Lengths are in characters.
const (
	maxSubject    = 100
	maxText       = 2000
	maxReason     = 100
	maxNote       = 500
	maxCaller     = 100
	maxCurrencies = 32
	maxNamed      = 1000
	defaultPace   = 200
	maxPace       = 5000
	// A time further back than this is more likely a slip than a wish to run now.
	maxLate = time.Hour
)

var (
	taskID   = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$`)
	zoneName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,32}$`)
	currency = regexp.MustCompile(`^[a-z0-9_]{1,32}$`)
)

func invalid(format string, args ...any) error {
	return musterv1.Errorf(musterv1.Code_CODE_INVALID, format, args...)
}

func need(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return invalid(format, args...)
}

// actionOf returns the name of the job's action, or "" if it has none that this build knows.
func actionOf(job *nodev1.Job) string {
	m := job.ProtoReflect()
	if field := m.WhichOneof(m.Descriptor().Oneofs().ByName("action")); field != nil {
		return string(field.Name())
	}
	return ""
}

// check returns the first fault of a job's form. It asks no store and no clock.
func check(job *nodev1.Job) error {
	if err := cmp.Or(
		need(job.GetId() == "" || taskID.MatchString(job.GetId()), "id must be up to 64 letters, digits, '.', '_' and '-', with a letter or digit first"),
		need(job.GetAt() == nil || job.GetAt().IsValid(), "at must be a time such as 2030-01-31T18:00:00Z"),
		checkText("note", job.GetNote(), 0, maxNote),
		checkAction(job),
	); err != nil || job.GetEvery() == "" {
		return err
	}
	_, ok := parsePeriod(job.GetEvery())
	return cmp.Or(
		need(ok, `every must be from "1s" to "3650d", or months such as "1mo", not %.40q`, job.GetEvery()),
		need(job.GetBan() == nil && job.GetDeleteAccount() == nil, "a task to %s cannot repeat", actionOf(job)),
	)
}

func checkTime(job *nodev1.Job, now time.Time) error {
	if job.GetAt() == nil {
		return nil
	}
	ahead := job.GetAt().AsTime().Sub(now)
	return cmp.Or(
		need(ahead.Abs() <= maxSpan, "at must be within ten years of now"),
		need(job.GetEvery() != "" || ahead >= -maxLate, "at is more than an hour ago; leave it out to run now"),
	)
}

func checkAction(job *nodev1.Job) error {
	switch a := job.GetAction().(type) {
	case *nodev1.Job_Announce_:
		return cmp.Or(checkText("text", a.Announce.GetText(), 1, maxText), optional(checkZone, a.Announce.GetZone()))
	case *nodev1.Job_Mail_:
		return checkMail(a.Mail)
	case *nodev1.Job_Rollover_:
		return cmp.Or(need(a.Rollover.GetBoard() != "", "name the board"), optional(checkZone, a.Rollover.GetZone()))
	case *nodev1.Job_Kick_:
		return cmp.Or(checkPlayer(a.Kick.GetPlayer()), accounts.CheckNotice("reason", a.Kick.GetReason()))
	case *nodev1.Job_Ban_:
		return cmp.Or(checkAccount(a.Ban.GetAccount()), accounts.CheckNotice("reason", a.Ban.GetReason()), checkLasting("for", a.Ban.GetFor()))
	case *nodev1.Job_Unban:
		return checkAccount(a.Unban.GetAccount())
	case *nodev1.Job_Silence_:
		_, ok := parseSpan(a.Silence.GetFor())
		return cmp.Or(checkPlayer(a.Silence.GetPlayer()), need(ok, `for must be a span up to "3650d", such as "10m", or "0s" to lift the silence`))
	case *nodev1.Job_Grant_:
		return cmp.Or(
			checkPlayer(a.Grant.GetPlayer()), checkText("reason", a.Grant.GetReason(), 0, maxReason),
			need(len(a.Grant.GetChange()) > 0, "change must name a currency"), checkAmounts("change", a.Grant.GetChange(), -rank.MaxScore),
		)
	case *nodev1.Job_Maintenance_:
		m := a.Maintenance
		return cmp.Or(
			checkZone(m.GetZone()), need(m.Closed != nil, "closed must be true or false"),
			need(m.GetClosed() || !m.GetKick(), "kick goes only with closing a zone"), closure(m).Check(),
		)
	case *nodev1.Job_DeleteAccount:
		return checkAccount(a.DeleteAccount.GetAccount())
	}
	return invalid("a task needs one of announce, mail, rollover, kick, ban, unban, silence, grant, maintenance and delete_account")
}

func checkMail(m *nodev1.Job_Mail) error {
	return cmp.Or(
		need((len(m.GetPlayers()) == 0) != (m.GetZone() == ""), "a mail goes either to players or to a zone"),
		optional(checkZone, m.GetZone()),
		checkPlayers(m.GetPlayers()),
		checkText("subject", m.GetSubject(), 1, maxSubject),
		checkText("text", m.GetText(), 0, maxText),
		checkAmounts("reward", m.GetReward(), 1),
		checkLasting("expires_after", m.GetExpiresAfter()),
		need(m.GetPerSecond() <= maxPace, "per_second may be at most %d", maxPace),
	)
}

func optional(check func(string) error, text string) error {
	if text == "" {
		return nil
	}
	return check(text)
}

func checkPlayers(ids []string) error {
	err := need(len(ids) <= maxNamed, "players may list at most %d, not %d", maxNamed, len(ids))
	for _, id := range ids {
		err = cmp.Or(err, checkPlayer(id))
	}
	return err
}

// checkText lets only a field named text have line breaks and tabs.
func checkText(field, text string, least, most int) error {
	count := utf8.RuneCountInString(text)
	control := strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && (field != "text" || r != '\n' && r != '\t') })
	return cmp.Or(
		need(count >= least && count <= most, "%s must have %d to %d characters, not %d", field, least, most, count),
		need(!control, "%s must be plain text, without control characters", field),
	)
}

func checkLasting(field, text string) error {
	span, ok := parseSpan(text)
	return need(text == "" || ok && span >= time.Second, `%s must be from "1s" to "3650d", or left out to last for ever`, field)
}

func checkAmounts(field string, amounts map[string]int64, least int64) error {
	err := need(len(amounts) <= maxCurrencies, "%s may name at most %d currencies", field, maxCurrencies)
	for name, amount := range amounts {
		err = cmp.Or(err,
			need(currency.MatchString(name), "a currency is 1 to 32 lower-case letters, digits and underscores, not %.40q", name),
			need(amount != 0 && amount >= least && amount <= rank.MaxScore, "an amount in %s must be from %d to 2^53 - 1, and not zero", field, least),
		)
	}
	return err
}

func checkZone(zone string) error {
	return need(zoneName.MatchString(zone), "a zone is 1 to 32 letters, digits, - and _, not %.40q", zone)
}

func checkAccount(id string) error {
	return need(accounts.IsID(id), "%.80q is not an account's id, which is the part of a player's id before the @", id)
}

func checkPlayer(id string) error {
	account, zone, _ := strings.Cut(id, "@")
	return need(accounts.IsID(account) && zoneName.MatchString(zone), "%.80q is not a player's id, which has the form ACCOUNT@ZONE", id)
}

func checkCaller(by *nodev1.Caller) error {
	return checkText("the operator's name", by.GetName(), 0, maxCaller)
}

// playersOf returns the players that a job names.
func playersOf(job *nodev1.Job) []string {
	if id := cmp.Or(job.GetKick().GetPlayer(), job.GetSilence().GetPlayer(), job.GetGrant().GetPlayer()); id != "" {
		return []string{id}
	}
	return job.GetMail().GetPlayers()
}

// accountOf returns the account that a job is about, if it is about one.
func accountOf(job *nodev1.Job) string {
	if players := playersOf(job); len(players) == 1 {
		return accountIn(players[0])
	}
	return cmp.Or(job.GetBan().GetAccount(), job.GetUnban().GetAccount(), job.GetDeleteAccount().GetAccount())
}

func accountIn(player string) string {
	account, _, _ := strings.Cut(player, "@")
	return account
}

func zoneOf(job *nodev1.Job) string {
	return cmp.Or(job.GetAnnounce().GetZone(), job.GetMail().GetZone(), job.GetRollover().GetZone(), job.GetMaintenance().GetZone())
}
