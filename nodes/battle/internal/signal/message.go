package signal

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// Message is one JSON object of the protocol. Fields that are unknown here keep
// their bytes and are relayed.
type Message struct {
	kind   string
	fields map[string]json.RawMessage
}

// checked are the fields on which the worker acts.
var checked = []string{"type", "playerId", "sdp"}

// Parse decodes a message. Anything but a JSON object with a type has the Type "".
func Parse(data []byte) (m Message) {
	if !utf8.Valid(data) || json.Unmarshal(data, &m.fields) != nil {
		return Message{}
	}
	// An engine matches keys in any letter case, so another spelling of a field
	// could overrule the one that was checked.
	maps.DeleteFunc(m.fields, func(key string, _ json.RawMessage) bool {
		return slices.ContainsFunc(checked, func(name string) bool { return key != name && strings.EqualFold(key, name) })
	})
	m.kind = m.Text("type")
	return m
}

// Type tells what the message is.
func (m Message) Type() string { return m.kind }

// Text returns a string field, or "" if there is none.
func (m Message) Text(key string) (s string) {
	m.Field(key, &s)
	return s
}

// Field decodes a field, and reports whether it is there and fits.
func (m Message) Field(key string, into any) bool { return json.Unmarshal(m.fields[key], into) == nil }

// player returns playerId, which some engines send as a number.
func (m Message) player() string {
	if id := m.Text("playerId"); id != "" {
		return id
	}
	return string(m.fields["playerId"])
}

// withPlayer returns the message with this playerId, or with none for "".
func (m Message) withPlayer(id string) object {
	out := make(object, len(m.fields)+1)
	for key, value := range m.fields {
		out[key] = value
	}
	delete(out, "playerId")
	if id != "" {
		out["playerId"] = id
	}
	return out
}

// Pong returns the answer to a ping.
func (m Message) Pong() []byte {
	pong := object{"type": "pong"}
	if time, ok := m.fields["time"]; ok {
		pong["time"] = time
	}
	return pong.encode()
}

type object map[string]any

func (o object) encode() []byte {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(o); err != nil {
		panic(err) // Values are our own, or JSON that has been parsed once.
	}
	return bytes.TrimSuffix(b.Bytes(), []byte("\n"))
}
