package cirrus

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/muster/muster/internal/seat"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

const (
	// maxReport bounds one JSON object. Real ones take under 200 bytes.
	maxReport = 16 << 10
	maxSeats  = 1000
)

var errTooLarge = fmt.Errorf("a report may have at most %d bytes", maxReport)

// Both go into URLs, headers and pages, so they hold nothing that means anything there.
var (
	hostName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,252}$`)
	serverID = regexp.MustCompile(`^[A-Za-z0-9_{\[][^\x00-\x1f\x7f]{0,127}$`)
)

// number is a whole number, which a server's configuration may have left in quotes.
type number struct {
	value int64
	given bool
}

func (n *number) UnmarshalJSON(text []byte) error {
	if string(text) == "null" {
		return nil
	}
	f, err := strconv.ParseFloat(string(bytes.Trim(text, `" `)), 64)
	if *n = (number{int64(f), true}); err != nil || float64(n.value) != f {
		return fmt.Errorf("%.32q is not a whole number", text)
	}
	return nil
}

// flag counts only true as true. Older servers send null for false.
type flag bool

func (f *flag) UnmarshalJSON(text []byte) error {
	*f = flag(strings.EqualFold(string(bytes.Trim(text, `"`)), "true"))
	return nil
}

// locate checks a server's address, and returns its HOST:PORT and its public URL.
func locate(template string, https flag, host string, port number, id string) (address, url string, err error) {
	if addr, err := netip.ParseAddr(strings.TrimSuffix(strings.TrimPrefix(host, "["), "]")); err == nil && addr.Zone() == "" && !addr.IsUnspecified() {
		host = addr.String()
	} else if err == nil || !hostName.MatchString(host) {
		return "", "", fmt.Errorf("the address is %.64q; give the host name or IP address that viewers reach, with no scheme or port", host)
	}
	if port.value < 1 || port.value > 65535 {
		return "", "", errors.New("the player port must be given, from 1 to 65535")
	}
	scheme, digits := "http", strconv.FormatInt(port.value, 10)
	if https {
		scheme = "https"
	}
	if id == "" {
		id = strings.NewReplacer(".", "-", ":", "-").Replace(host) + "-" + digits
	}
	if strings.Contains(template, "{id}") && !hostName.MatchString(id) {
		return "", "", fmt.Errorf("the id %.64q goes into a URL, so it may hold only letters, digits, and _ . -", id)
	}
	return net.JoinHostPort(host, digits), seat.ServerURL(template, scheme, host, digits, id), nil
}

// decoder cuts a stream without framing into JSON objects, however it was split or joined.
type decoder struct {
	json   *json.Decoder
	source io.Reader
	read   int64
}

func newDecoder(source io.Reader) *decoder {
	d := &decoder{source: source}
	d.json = json.NewDecoder(d)
	return d
}

// Read stops an object that never ends.
func (d *decoder) Read(p []byte) (int, error) {
	room := maxReport - (d.read - d.json.InputOffset())
	if room <= 0 {
		return 0, errTooLarge
	}
	n, err := d.source.Read(p[:min(int64(len(p)), room)])
	d.read += int64(n)
	return n, err
}

// event is one message of a cirrus.
type event struct {
	Type            string `json:"type"`
	Address         string `json:"address"`
	Port            number `json:"port"`
	HTTPS           flag   `json:"https"`
	Ready           flag   `json:"ready"`
	PlayerConnected flag   `json:"playerConnected"`
}

func (d *decoder) next() (e event, err error) {
	err = d.json.Decode(&e)
	return e, err
}

// tally follows the events of one cirrus.
type tally struct {
	settings  seat.Servers
	name, url string
	// From 5.2 a cirrus can have several engines.
	streamers, viewers uint32
}

// apply returns whether the event says anything new. After an error the link is to be closed.
func (t *tally) apply(e event) (changed bool, err error) {
	if e.Type == "" {
		return false, errors.New("a report must be a JSON object with a type")
	}
	if e.Type == "connect" {
		name, url, err := locate(t.settings.PublicURL, e.HTTPS, e.Address, e.Port, "")
		if err != nil {
			return false, err
		}
		if t.url != "" && t.url != url {
			return false, errors.New("one connection speaks for one server")
		}
		t.name, t.url, t.streamers, t.viewers = name, url, one(e.Ready), one(e.PlayerConnected)
		return true, nil
	}
	if t.url == "" {
		return false, fmt.Errorf("%.32q came before connect", e.Type)
	}
	// A cirrus that redials reports one viewer however many it has, so more may leave than came.
	switch e.Type {
	case "streamerConnected":
		t.streamers = min(t.streamers+1, maxSeats)
	case "streamerDisconnected":
		t.streamers = max(t.streamers, 1) - 1
	case "clientConnected":
		t.viewers = min(t.viewers+1, maxSeats)
	case "clientDisconnected":
		t.viewers = max(t.viewers, 1) - 1
	default: // a ping, or something that a fork has added
		return false, nil
	}
	return true, nil
}

func one(f flag) uint32 {
	if f {
		return 1
	}
	return 0
}

func (t *tally) server(link int64) *nodev1.Server {
	state := seat.Idle
	if t.streamers == 0 {
		state = seat.Starting
	} else if t.viewers > 0 {
		state = seat.Active
	}
	return &nodev1.Server{Name: t.name, Url: t.url, State: state.String(), Viewers: t.viewers, Seats: 1, Link: link, ValidMs: vouchFor.Milliseconds()}
}

var states = []seat.State{seat.Starting, seat.Idle, seat.Connecting, seat.Active, seat.Draining, seat.Unhealthy}

// heartbeat reads the body of a POST.
func heartbeat(body []byte, settings seat.Servers) (*nodev1.Server, error) {
	var m struct {
		ServerID           string `json:"serverId"`
		PublicIP           string `json:"publicIp"`
		HTTPPort           number `json:"httpPort"`
		HTTPS              flag   `json:"https"`
		Status             string `json:"status"`
		CurrentConnections number `json:"currentConnections"`
		MaxConnections     number `json:"maxConnections"`
		Timestamp          any    `json:"timestamp"`
	}
	if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &m); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return nil, fmt.Errorf("%s must be a string", wrong.Field)
		}
		return nil, fmt.Errorf("the body must be one JSON object: %w", err)
	}
	if !serverID.MatchString(m.ServerID) {
		return nil, errors.New("serverId must be given: up to 128 characters on one line, starting with a letter or digit")
	}
	_, url, err := locate(settings.PublicURL, m.HTTPS, m.PublicIP, m.HTTPPort, m.ServerID)
	if err != nil {
		return nil, fmt.Errorf("publicIp and httpPort: %w", err)
	}
	if !m.MaxConnections.given {
		m.MaxConnections.value = 1
	}
	if min(m.CurrentConnections.value, m.MaxConnections.value) < 0 {
		return nil, errors.New("currentConnections and maxConnections cannot be below zero")
	}
	sent, _ := m.Timestamp.(float64) // it only informs, so no form of it is an error
	for _, state := range states {
		if strings.EqualFold(m.Status, state.String()) {
			return &nodev1.Server{
				Name: m.ServerID, Url: url, Page: "player.html", State: state.String(),
				Viewers: uint32(min(m.CurrentConnections.value, maxSeats)), Seats: uint32(min(m.MaxConnections.value, maxSeats)),
				ValidMs: settings.HeartbeatTimeout.Milliseconds(), TimestampUnixMs: int64(sent),
			}, nil
		}
	}
	return nil, fmt.Errorf("status is %.32q; give one of %v", m.Status, states)
}
