package login

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/muster/muster/actor"
	"github.com/muster/muster/cluster"
	"github.com/muster/muster/internal/accounts"
	"github.com/muster/muster/internal/busy"
	"github.com/muster/muster/internal/kinds"
	"github.com/muster/muster/nodes/login/internal/zones"
	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

func (r *Role) answer(ctx context.Context, by accounts.Caller, request *musterv1.Request) (proto.Message, error) {
	if name := request.GetMessage().MessageName(); !slices.Contains(requestNames(), name) {
		return nil, errUnknown(name) // undecoded, since some types expand greatly
	}
	m, err := request.GetMessage().UnmarshalNew()
	if err != nil {
		return nil, err // the gate has decoded it before
	}
	switch m := m.(type) {
	case *musterv1.ListZones:
		closed, err := r.closures.Get()
		return &musterv1.Zones{Zones: zones.List(r.node.Member.Nodes(), closed)}, err
	case *musterv1.SignIn:
		return r.signIn(ctx, by, m)
	case *musterv1.RefreshToken:
		account, err := r.tokens.Check(ctx, m.GetToken())
		if err != nil {
			return nil, err
		}
		return r.tokens.Issue(account), nil
	case *musterv1.SignOut:
		return nil, r.signOut(ctx, m)
	case *musterv1.LinkAccount:
		return r.link(ctx, by, m)
	case *musterv1.GetAccount:
		account, err := r.tokens.Check(ctx, m.GetToken())
		if err != nil {
			return nil, err
		}
		return r.accounts.Get(ctx, account.ID)
	}
	return nil, errUnknown(proto.MessageName(m))
}

func (r *Role) signIn(ctx context.Context, by accounts.Caller, m *musterv1.SignIn) (in *musterv1.SignedIn, failure error) {
	began := time.Now()
	if len(m.GetAfterSession()) > 64 {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "after_session is the id of a session")
	}
	if m.GetBuild() < uint32(r.settings.MinBuild) {
		return nil, musterv1.Errorf(musterv1.Code_CODE_VERSION_MISMATCH, "this is build %d of the game, and the server needs %d or later; update it", m.GetBuild(), r.settings.MinBuild)
	}
	zone := cmp.Or(m.GetZone(), r.node.Entry.Zone)
	closed, err := r.closures.Get()
	if err != nil {
		return nil, err
	}
	// The zone comes before the account, so that a registration does not half succeed in a closed one.
	maintenance, offline := closed[zone], zones.Check(r.node.Member.Nodes(), zone)
	switch {
	case maintenance != nil && (offline != nil || len(maintenance.Allow) == 0):
		return nil, maintenance.Refusal()
	case maintenance != nil:
		by.NoNew = maintenance.Refusal()
	case offline != nil && m.GetAfterSession() != "": // the zone was there, and its last Lobby may be restarting
		return nil, musterv1.Errorf(musterv1.Code_CODE_UNAVAILABLE, "no lobby node is serving in zone %.64s", zone)
	case offline != nil:
		return nil, offline
	case zones.Full(r.node.Member.Nodes(), zone): // so that a crowd of newcomers costs a read each, and no writes
		by.NoNew = busy.Errorf("every lobby node in zone %s is full; try again later, or start another with `muster run lobby`", zone)
	}
	account, leave, err := r.enter(ctx, by, m)
	if err != nil {
		return nil, err
	}
	defer leave()
	defer func() { r.noteSignIn(kinds.InZone(account.ID, zone), began, in, failure) }()
	if maintenance != nil && !slices.Contains(maintenance.Allow, account.ID) {
		return nil, maintenance.Refusal()
	}
	signedIn, err := kinds.Admit.Call(ctx, r.node.Actors, &nodev1.Admit{AccountId: account.ID, Name: account.Name, Zone: zone, AfterSession: m.GetAfterSession()})
	if err != nil {
		return nil, err
	}
	if err := r.stillWelcome(ctx, m, zone, account.ID); err != nil {
		return nil, err // without its pass, the session lapses
	}
	signedIn.Token, signedIn.Content = r.tokens.Issue(account), r.node.Shelf.Current().Offer(r.node.Entry.WebSocketURL)
	return signedIn, nil
}

// enter identifies the caller and takes a place at the turnstile. A password or a provider
// is slow and has a line of its own, so it holds no place meanwhile.
func (r *Role) enter(ctx context.Context, by accounts.Caller, m *musterv1.SignIn) (account accounts.Account, leave func(), err error) {
	if m.GetPassword() == nil && m.GetExternal() == nil {
		if leave, err = r.stile.Enter(ctx); err == nil {
			if account, err = r.identify(ctx, by, m); err != nil {
				leave()
			}
		}
	} else if err = r.stile.Check(); err == nil {
		if account, err = r.identify(ctx, by, m); err == nil {
			leave, err = r.stile.Enter(ctx)
		}
	}
	return account, leave, err
}

// stillWelcome looks again once the session is open. Whoever revokes a token or closes a
// zone does that first and ends sessions second, so one of the two sees the other's work.
func (r *Role) stillWelcome(ctx context.Context, m *musterv1.SignIn, zone, account string) error {
	closed, err := r.closures.Get()
	if maintenance := closed[zone]; maintenance != nil && !slices.Contains(maintenance.Allow, account) {
		return maintenance.Refusal()
	}
	if err == nil && m.GetToken() != "" {
		_, err = r.tokens.Check(ctx, m.GetToken())
	}
	return err
}

func (r *Role) identify(ctx context.Context, by accounts.Caller, m *musterv1.SignIn) (none accounts.Account, _ error) {
	switch credential := m.GetCredential().(type) {
	case *musterv1.SignIn_Guest:
		if !r.settings.Guests {
			return none, errOff("guests")
		}
		return r.accounts.Guest(ctx, by, credential.Guest)
	case *musterv1.SignIn_Password:
		if !r.settings.Passwords {
			return none, errOff("passwords")
		}
		return r.accounts.Password(ctx, by, credential.Password)
	case *musterv1.SignIn_External:
		who, err := r.providers.Verify(ctx, credential.External)
		if err != nil {
			return none, err
		}
		return r.accounts.External(ctx, by, who)
	case *musterv1.SignIn_Token:
		return r.tokens.Check(ctx, credential.Token)
	}
	return none, musterv1.Errorf(musterv1.Code_CODE_INVALID, "SignIn needs a guest, a password, an external identity or a token")
}

func (r *Role) link(ctx context.Context, by accounts.Caller, m *musterv1.LinkAccount) (*musterv1.Account, error) {
	account, err := r.tokens.Check(ctx, m.GetToken())
	if err != nil {
		return nil, err
	}
	switch credential := m.GetCredential().(type) {
	case *musterv1.LinkAccount_Password:
		if !r.settings.Passwords {
			return nil, errOff("passwords")
		}
		err = r.accounts.LinkPassword(ctx, by, account.ID, credential.Password)
	case *musterv1.LinkAccount_External:
		var who accounts.Identity
		if who, err = r.providers.Verify(ctx, credential.External); err == nil {
			err = r.accounts.LinkExternal(ctx, account.ID, who)
		}
	default:
		err = musterv1.Errorf(musterv1.Code_CODE_INVALID, "LinkAccount needs a password or an external identity")
	}
	if err != nil {
		return nil, err
	}
	return r.accounts.Get(ctx, account.ID)
}

func (r *Role) signOut(ctx context.Context, m *musterv1.SignOut) error {
	if !m.GetEverywhere() {
		return r.tokens.Revoke(ctx, m.GetToken())
	}
	id, err := r.tokens.RevokeAll(ctx, m.GetToken())
	if err != nil {
		return err
	}
	// The token is spent, so the client could not repeat what it cut short.
	ctx = context.WithoutCancel(ctx)
	account, failure := r.accounts.Get(ctx, id)
	for _, zone := range account.GetZones() {
		if !slices.ContainsFunc(r.node.Member.Nodes(), func(e cluster.Entry) bool { return e.Role == cluster.Lobby && e.Zone == zone }) {
			continue
		}
		kick := &nodev1.Kick{Reason: musterv1.Errorf(musterv1.Code_CODE_TOKEN_INVALID, "the account has been signed out everywhere")}
		if _, err := kinds.PlayerKick.Ask(ctx, kinds.InZone(id, zone), kick); !errors.Is(err, actor.ErrNotFound) {
			failure = errors.Join(failure, err)
		}
	}
	if failure != nil {
		unsure := musterv1.Errorf(musterv1.Code_CODE_OUTCOME_UNKNOWN, "the tokens are revoked, but a session may remain; sign in and repeat this")
		return fmt.Errorf("%w: %w", unsure, failure)
	}
	return nil
}

func errOff(method string) error {
	return musterv1.Errorf(musterv1.Code_CODE_FORBIDDEN, "this game takes no %s (login.%[1]s is off); sign in another way", method)
}
