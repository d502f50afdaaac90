package client

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"net"
	"time"

	"google.golang.org/protobuf/proto"

	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Credential proves who a player is. Guest, Password, Register, External and
// FromToken make one.
type Credential struct {
	// A function, so that printing a Credential shows no secret.
	fill func(*musterv1.SignIn)
}

// Guest signs in with a secret that the device keeps. The name may be empty, and
// is read only when the player is created.
func Guest(deviceID, name string) Credential {
	return Credential{func(m *musterv1.SignIn) {
		m.Credential = &musterv1.SignIn_Guest{Guest: &musterv1.Guest{DeviceId: deviceID, Name: name}}
	}}
}

// Password signs in to an existing account.
func Password(name, password string) Credential { return account(name, password, false) }

// Register creates an account and signs in to it.
func Register(name, password string) Credential { return account(name, password, true) }

func account(name, password string, register bool) Credential {
	return Credential{func(m *musterv1.SignIn) {
		m.Credential = &musterv1.SignIn_Password{Password: &musterv1.Password{Name: name, Password: password, Register: register}}
	}}
}

// External signs in with a proof that the game's identity provider of that name
// accepts. The first time creates the account.
func External(provider, proof string) Credential {
	return Credential{func(m *musterv1.SignIn) {
		m.Credential = &musterv1.SignIn_External{External: &musterv1.External{Provider: provider, Proof: proof}}
	}}
}

// FromToken signs in with an earlier session's token.
func FromToken(token string) Credential {
	return Credential{func(m *musterv1.SignIn) { m.Credential = &musterv1.SignIn_Token{Token: token} }}
}

// NewDeviceID makes up a guest's secret. Keep it: it is the only key to that player.
func NewDeviceID() string { return rand.Text() }

// Option changes how Login signs in.
type Option func(*options)

type options struct {
	zone    string
	build   uint32
	relogin time.Duration
	dialer
}

func gather(addr string, opts []Option) options {
	o := options{relogin: time.Minute, dialer: dialer{web: isWebSocket(addr), dial: new(net.Dialer).DialContext}}
	for _, set := range opts {
		set(&o)
	}
	return o
}

// WithoutUDP keeps unreliable messages on the socket.
func WithoutUDP() Option { return func(o *options) { o.noUDP = true } }

// WithTLS sets how doors that speak TLS are checked. By default the system's authorities vouch for them.
func WithTLS(config *tls.Config) Option { return func(o *options) { o.tls = config } }

// WithDialer opens every "tcp" and "udp" connection of the session and its battles.
func WithDialer(dial func(ctx context.Context, network, addr string) (net.Conn, error)) Option {
	return func(o *options) { o.dial = dial }
}

// InZone signs in to that zone instead of the Login node's own.
func InZone(name string) Option { return func(o *options) { o.zone = name } }

// Zones lists the zones that the Login at addr knows.
func Zones(ctx context.Context, addr string, opts ...Option) ([]*musterv1.Zone, error) {
	var zones musterv1.Zones
	err := askLogin(ctx, addr, gather(addr, opts).dialer, &musterv1.ListZones{}, &zones)
	return zones.GetZones(), err
}

// WithRelogin sets for how long a session that has lost its Lobby tries to sign in again by
// itself. The default is a minute. With zero, it ends at once.
func WithRelogin(patience time.Duration) Option { return func(o *options) { o.relogin = patience } }

// Login signs in at addr and follows the hop to a Lobby. ctx bounds only that;
// the session lasts until Close, or until the account logs in again.
func Login(ctx context.Context, addr string, c Credential, opts ...Option) (*Session, error) {
	if c.fill == nil {
		return nil, musterv1.Errorf(musterv1.Code_CODE_INVALID, "the credential is empty; make one with Guest, Password, Register, External or FromToken")
	}
	o := gather(addr, opts)
	signIn := &musterv1.SignIn{Zone: o.zone}
	c.fill(signIn)
	s := &Session{dialer: o.dialer, settled: make(chan struct{}, 1)}
	s.conn = &tether{session: s, login: addr, options: o}
	if err := s.conn.open(ctx, signIn); err != nil {
		return nil, err
	}
	return s, nil
}

func askLogin(ctx context.Context, addr string, d dialer, m, reply proto.Message) error {
	c, err := openLogin(ctx, addr, d)
	if err != nil {
		return err
	}
	defer c.close()
	return c.call(ctx, aim{}, m, reply, nil)
}
