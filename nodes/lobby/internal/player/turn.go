package player

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/internal/actorsys"
	"github.com/muster/muster/internal/kinds"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// turn is the handling of one message. As a context, it holds Tells back until the save.
type turn struct {
	*actor.Context
	*lobby
	p *nodev1.Player

	data           proto.Message     // the game's, once a hook has needed it
	orders         []*musterv1.Order // that this turn has booked
	profileChanged bool
	// fault fails the turn, even if the game's hook has ignored it.
	fault error
}

func asked[M, R proto.Message](l *lobby, method actor.Method[M, R, *nodev1.Player], handle func(*turn, M) (R, error)) actor.Part {
	return method.Handle(func(c *actor.Context, p *nodev1.Player, m M) (none R, _ error) {
		if p.GetProfile() == nil { // mail that waited behind its erasure
			return none, errNoPlayer(c.ID())
		}
		t := &turn{Context: c, lobby: l, p: p}
		reply, err := handle(t, m)
		if err != nil || t.fault != nil {
			return none, cmp.Or(t.fault, err)
		}
		return reply, t.finish()
	})
}

func told[M proto.Message](l *lobby, method actor.Method[M, actor.None, *nodev1.Player], handle func(*turn, M) error) actor.Part {
	return asked(l, method, func(t *turn, m M) (actor.None, error) { return nil, handle(t, m) })
}

// finish follows a handler that has succeeded.
func (t *turn) finish() error {
	t.equipForGroup()
	if err := t.encodeData(); err != nil {
		return err
	}
	if t.profileChanged {
		t.eventOnceSaved(proto.CloneOf(t.p.GetProfile()))
	}
	if t.Online() {
		t.showPresence()
		t.showFellow()
	}
	return nil
}

func (t *turn) own() actorsys.Own { return actorsys.Of(t.Context) }

// now sends without waiting for the save.
func (t *turn) now() context.Context { return t.Node.Context() }

// sent logs the failure of a Tell that the cluster makes up for in time.
func (t *turn) sent(err error) { t.Node.Report("tell another actor", err) }

func (t *turn) session() *nodev1.Session { return t.p.GetSession() }

func (t *turn) member() *musterv1.Member {
	return &musterv1.Member{PlayerId: t.ID(), Name: t.p.GetProfile().GetName()}
}

func (t *turn) zone() string { return t.Node.Entry.Zone }

func (t *turn) inZone(name string) string { return kinds.InZone(name, t.zone()) }

// event sends m to the client, if it is there.
func (t *turn) event(m proto.Message) {
	if o, ok := t.own().Local().(*online); ok {
		o.link.Event(m)
	}
}

func (t *turn) eventOnceSaved(m proto.Message) { t.own().AfterSave(func() { t.event(m) }) }

var accountID = regexp.MustCompile(`^[\w-]{1,32}$`)

// checkOther refuses an id that cannot be that of another player in the zone.
func (t *turn) checkOther(id string) error {
	if id == t.ID() {
		return invalid("that is your own id")
	}
	if account, zone, _ := strings.Cut(id, "@"); zone != t.zone() || !accountID.MatchString(account) {
		return errNoPlayer(id)
	}
	return nil
}

func errNoPlayer(id string) error {
	return musterv1.Errorf(musterv1.Code_CODE_NOT_FOUND, "there is no player %.80q in this zone", id)
}

func invalid(format string, args ...any) error {
	return musterv1.Errorf(musterv1.Code_CODE_INVALID, format, args...)
}

func conflict(format string, args ...any) error {
	return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, format, args...)
}

func full(format string, args ...any) error {
	return musterv1.Errorf(musterv1.Code_CODE_FULL, format, args...)
}

func notFound(err error) bool { return musterv1.CodeOf(err) == musterv1.Code_CODE_NOT_FOUND }
