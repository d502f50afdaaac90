package standin

import (
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"
	"unicode/utf16"
)

func unhex(t *testing.T, text string) []byte {
	t.Helper()
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// responseText is what a page's Response listener gets, or "" for another message.
func responseText(message []byte) string {
	if len(message) == 0 || message[0] != 1 {
		return ""
	}
	var units []uint16
	for i := 1; i < len(message); i += 2 {
		units = append(units, binary.LittleEndian.Uint16(message[i:]))
	}
	return string(utf16.Decode(units))
}

// The bytes are those that Epic's frontend library sends.
func TestInputIsDecodedAndReported(t *testing.T) {
	for _, c := range []struct {
		bytes    string
		want     input
		response string
	}{
		{"46", input{kind: mouseEnter}, ""},
		{"4a 00 80 00 40 00 00 00 00", input{kind: mouseMove, x: 32768, y: 16384}, ""},
		{"48 00 00 80 00 40", input{kind: mouseDown, x: 32768, y: 16384}, `{"button":0,"input":"MouseDown","x":0.5,"y":0.25}`},
		{"49 00 00 80 00 40", input{kind: mouseUp, x: 32768, y: 16384}, `{"button":0,"input":"MouseUp","x":0.5,"y":0.25}`},
		{"4b 88 ff 00 80 00 40", input{kind: mouseWheel, value: -120, x: 32768, y: 16384}, `{"delta":-120,"input":"MouseWheel","x":0.5,"y":0.25}`},
		{"3c 41 00", input{kind: keyDown, value: 'A'}, `{"input":"KeyDown","key":65}`},
		{"3e 61 00", input{kind: keyPress, value: 'a'}, ""},
		{"3d 41", input{kind: keyUp, value: 'A'}, `{"input":"KeyUp","key":65}`},
		{"50 01 00 40 00 80 00 ff 01", input{kind: touchStart, x: 16384, y: 32768}, `{"finger":0,"input":"TouchStart","x":0.25,"y":0.5}`},
		{"51 01 00 40 00 80 00 ff 01", input{kind: touchEnd, x: 16384, y: 32768}, `{"finger":0,"input":"TouchEnd","x":0.25,"y":0.5}`},
		{"32 07 00 7b 00 22 00 61 00 22 00 3a 00 31 00 7d 00", input{kind: uiInteraction, text: `{"a":1}`}, `{"input":"UIInteraction","text":"{\"a\":1}"}`},
	} {
		got, ok := decodeInput(unhex(t, c.bytes))
		if response := responseText(got.response()); !ok || got != c.want || response != c.response {
			t.Errorf("%s: got %+v, %v, %s; want %+v, %s", c.bytes, got, ok, response, c.want, c.response)
		}
	}
}

func TestShortOrUnknownInputIsIgnored(t *testing.T) {
	for _, text := range []string{"", "48 00 00 80 00", "3c", "32 ff ff 7b 00", "50 01", "c8 01"} {
		if got, ok := decodeInput(unhex(t, text)); ok {
			t.Errorf("%q gave %+v", text, got)
		}
	}
}
