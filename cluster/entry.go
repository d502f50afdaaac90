package cluster

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Role is the job that a node does.
type Role string

// The roles.
const (
	Login     Role = "login"
	PlayerMgr Role = "playermgr"
	Lobby     Role = "lobby"
	BattleMgr Role = "battlemgr"
	Battle    Role = "battle"
)

// Roles returns every role, in the order in which a player meets them.
func Roles() []Role { return []Role{Login, PlayerMgr, Lobby, BattleMgr, Battle} }

// State says whether a node takes new work.
type State string

// The states. Only a serving node is picked.
const (
	Serving  State = "serving"
	Draining State = "draining"
)

// Entry is what a node publishes about itself.
//
// An entry that this build cannot read still stands for a live node. It appears
// with only its ID and Incarnation, and is never picked.
type Entry struct {
	// ID is new at every boot; see NewID.
	ID string `json:"id"`
	// Incarnation counts the registrations under ID, from 1.
	Incarnation int    `json:"incarnation"`
	Role        Role   `json:"role"`
	Zone        string `json:"zone,omitempty"`
	Region      string `json:"region,omitempty"`

	// Addr is the HOST:PORT that other nodes dial.
	Addr string `json:"addr,omitempty"`
	// PublicAddr is the HOST:PORT that clients dial over TCP.
	PublicAddr   string `json:"public_addr,omitempty"`
	WebSocketURL string `json:"websocket_url,omitempty"`
	// UDPPort is on the host of PublicAddr, or 0 for none.
	UDPPort int `json:"udp_port,omitempty"`
	// TLS is whether the door at PublicAddr speaks it.
	TLS bool `json:"tls,omitempty"`
	// OpsAddr is the HOST:PORT of the health and metrics endpoints.
	OpsAddr string `json:"ops_addr,omitempty"`
	PID     int    `json:"pid,omitempty"`
	// Build and Content are the versions of the binary and of the game's data.
	Build   string `json:"build,omitempty"`
	Content string `json:"content,omitempty"`
	// Download is the digest of the clients' part of that data.
	Download string `json:"download,omitempty"`

	// Modes and Apps are the battle modes and the stream apps that the node serves.
	Modes []string `json:"modes,omitempty"`
	Apps  []string `json:"apps,omitempty"`
	// Slots is how many more battles it can take of each mode that has a limit of its own.
	Slots map[string]int `json:"slots,omitempty"`
	// Pool is the one that a worker is scaled with, and Machine names its pod or host.
	Pool    string `json:"pool,omitempty"`
	Machine string `json:"machine,omitempty"`
	// Pools are those that a BattleMgr scales.
	Pools []string `json:"pools,omitempty"`

	State State `json:"state"`
	// Standby makes a serving node the last resort of picks. A draining one that has it may serve again.
	Standby bool `json:"standby,omitempty"`
	// Ability is how much work the node has, in its role's unit, such as battles.
	Ability int `json:"ability"`
	// Capacity is the most that it takes; 0 means no limit.
	Capacity int  `json:"capacity"`
	Band     Band `json:"band"`
}

// Name is the entry's name in the registry. No name is used twice.
func (e Entry) Name() string { return e.ID + "." + strconv.Itoa(e.Incarnation) }

// NewID returns an ID for one boot of a node, such as "battle-k3f9x2qa".
func NewID(role Role) string { return string(role) + "-" + strings.ToLower(rand.Text()[:8]) }

const (
	// recordFormat changes only when older builds would misread a record. They ignore new fields.
	recordFormat  = 1
	maxRecordSize = 64 << 10
)

var validID = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// record is an entry as the registry stores it.
type record struct {
	Format int `json:"format"`
	Entry
	// Taken is the sum of all rises in Ability. It tells a manager how many picks
	// have arrived even while other work ends.
	Taken uint64 `json:"taken"`
}

func (r record) encode() []byte {
	r.Format = recordFormat
	data, _ := json.Marshal(r) // none of its fields can fail
	return data
}

func (r record) validate() error {
	switch size := len(r.encode()); {
	case !validID.MatchString(r.ID):
		return fmt.Errorf("node ID %q must be 1 to 64 letters, digits, '-' or '_'", r.ID)
	case !slices.Contains(Roles(), r.Role):
		return fmt.Errorf("role %q must be one of %v", r.Role, Roles())
	case r.Capacity < 0:
		return fmt.Errorf("capacity %d must not be negative", r.Capacity)
	case size > maxRecordSize:
		return fmt.Errorf("the node's entry is %d bytes, over the limit of %d: serve fewer modes and apps", size, maxRecordSize)
	}
	return nil
}

// parseName returns the entry that a name alone describes.
func parseName(name string) (e Entry, ok bool) {
	id, number, _ := strings.Cut(name, ".")
	incarnation, err := strconv.Atoi(number)
	e = Entry{ID: id, Incarnation: incarnation}
	return e, err == nil && e.Name() == name
}

func decodeRecord(name string, data []byte) record {
	var r record
	if err := json.Unmarshal(data, &r); err != nil || r.Format != recordFormat || r.Name() != name {
		bare, _ := parseName(name)
		return record{Entry: bare}
	}
	return r
}

// sortedEntries orders entries by role, with unknown roles last, and then by ID.
func sortedEntries(records map[string]record) []Entry {
	entries := make([]Entry, 0, len(records))
	for _, r := range records {
		entries = append(entries, r.Entry)
	}
	roles := Roles()
	rank := func(e Entry) int {
		if i := slices.Index(roles, e.Role); i >= 0 {
			return i
		}
		return len(roles)
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.ID, b.ID), a.Incarnation-b.Incarnation)
	})
	return entries
}
