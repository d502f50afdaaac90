package seat

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // TURN's shared-secret scheme is defined on HMAC-SHA-1.
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var iceURL = regexp.MustCompile(`^(stuns?:[^\s/@?]+|turns?:[^\s/@?]+(\?transport=(udp|tcp))?)$`)

// ICE is the `stream.ice` key.
type ICE struct {
	// URLs are the servers, such as `stun:turn.example.com:3478` or `turn:turn.example.com:3478?transport=tcp`. TURN needs
	// either `secret`, or `username` and `credential`.
	URLs []string `yaml:"urls"`
	// Secret is what coturn has as `static-auth-secret`, with `use-auth-secret`. Each socket gets a credential
	// of its own from it.
	Secret string `yaml:"secret"`
	// TTL is how long a credential made from `secret` opens new connections, at least 1m. An engine whose credential is half
	// spent gets a new `config` ahead of its next viewer.
	TTL time.Duration `yaml:"ttl"`
	// Username is a fixed account on the TURN server, in place of `secret`.
	Username string `yaml:"username"`
	// Credential is the password of `username`.
	Credential string `yaml:"credential"`
	// RelayOnly is whether browsers use nothing but TURN. It needs a TURN server in `urls`.
	RelayOnly bool `yaml:"relay_only"`
}

// ICEServer is an RTCIceServer.
type ICEServer struct {
	URLs       []string `json:"urls"`
	Username   string   `json:"username,omitempty"`
	Credential string   `json:"credential,omitempty"`
}

// PeerOptions is an RTCConfiguration.
type PeerOptions struct {
	Servers []ICEServer `json:"iceServers,omitempty"`
	Policy  string      `json:"iceTransportPolicy,omitempty"`
}

// Defaults sets what holds when nothing is configured.
func (c *ICE) Defaults() { c.TTL = time.Hour }

// Validate refuses what would make a browser throw.
func (c ICE) Validate() error {
	for i, u := range c.URLs {
		if !iceURL.MatchString(u) {
			return fmt.Errorf("item %d of urls must look like stun:HOST:3478 or turn:HOST:3478?transport=tcp", i+1)
		}
	}
	switch turn := slices.ContainsFunc(c.URLs, isTURN); {
	case c.TTL < time.Minute:
		return errors.New("ttl must be at least 1m")
	case turn && (c.Secret != "") == (c.Username != "" && c.Credential != ""):
		return errors.New("a TURN server needs either secret, or username and credential")
	case c.RelayOnly && !turn:
		return errors.New("relay_only needs a turn: or turns: server in urls")
	}
	return nil
}

// For returns one peer's options. The name shows in the TURN server's log and quotas.
func (c ICE) For(name string, now time.Time) (options PeerOptions) {
	stun, turn := ICEServer{}, ICEServer{Username: c.Username, Credential: c.Credential}
	if c.Secret != "" {
		turn.Username = fmt.Sprintf("%d:%s", now.Add(c.TTL).Unix(), name)
		mac := hmac.New(sha1.New, []byte(c.Secret))
		mac.Write([]byte(turn.Username))
		turn.Credential = base64.StdEncoding.EncodeToString(mac.Sum(nil))
	}
	for _, u := range c.URLs {
		if isTURN(u) {
			turn.URLs = append(turn.URLs, u)
		} else {
			stun.URLs = append(stun.URLs, u)
		}
	}
	options.Servers = slices.DeleteFunc([]ICEServer{stun, turn}, func(s ICEServer) bool { return len(s.URLs) == 0 })
	if c.RelayOnly {
		options.Policy = "relay"
	}
	return options
}

func isTURN(url string) bool { return strings.HasPrefix(url, "turn") }
