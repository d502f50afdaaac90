package signal

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
	"unicode/utf8"
)

// Message is one JSON object of the protocol. Fields that are unknown here keep
// their bytes and are relayed.
type Message struct {
	kind   string
	fields map[string]json.RawMessage
}

// Parse decodes a message. It reports false for anything but a JSON object
// with a type, which this dialect ignores.
func Parse(data []byte) (Message, bool) {
	var m Message
	if !utf8.Valid(data) || json.Unmarshal(data, &m.fields) != nil {
		return Message{}, false
	}
	// An engine matches keys in any letter case, so another spelling of a
	// routing field could overrule the one that was checked.
	maps.DeleteFunc(m.fields, func(key string, _ json.RawMessage) bool {
		return key != "type" && strings.EqualFold(key, "type") || key != "playerId" && strings.EqualFold(key, "playerId")
	})
	m.kind = m.text("type")
	return m, m.kind != ""
}

// text returns a string field, or "" if there is none.
func (m Message) text(key string) string {
	var s string
	if json.Unmarshal(m.fields[key], &s) != nil {
		return ""
	}
	return s
}

// player returns playerId, which some engines send as a number.
func (m Message) player() string {
	if id := m.text("playerId"); id != "" {
		return id
	}
	return string(m.fields["playerId"])
}

// withPlayer encodes the message with this playerId, or with none for "".
func (m Message) withPlayer(id string) []byte {
	out := make(object, len(m.fields)+1)
	for key, value := range m.fields {
		out[key] = value
	}
	delete(out, "playerId")
	if id != "" {
		out["playerId"] = id
	}
	return out.encode()
}

func (m Message) pong() []byte {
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
