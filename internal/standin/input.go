package standin

import (
	"encoding/binary"
	"encoding/json"
	"unicode/utf16"
)

// The first byte of a data channel message from the player.
const (
	iFrameRequest = 0
	uiInteraction = 50
	keyDown       = 60
	keyUp         = 61
	keyPress      = 62
	mouseEnter    = 70
	mouseLeave    = 71
	mouseDown     = 72
	mouseUp       = 73
	mouseMove     = 74
	mouseWheel    = 75
	touchStart    = 80
	touchEnd      = 81
	touchMove     = 82
)

// responseID is the first byte of a Response to the player.
const responseID = 1

// maxEcho is the most UTF-16 units of a UI interaction that a Response repeats.
const maxEcho = 1024

// input is one decoded message.
type input struct {
	kind byte
	// x and y are fractions of the picture times 65536.
	x, y uint16
	// value is the button, key code, character, wheel delta or finger.
	value int
	text  string
}

// decodeInput reports false for a message that is cut short or of no use here.
func decodeInput(data []byte) (input, bool) {
	if len(data) == 0 {
		return input{}, false
	}
	r := fields{rest: data[1:]}
	in := input{kind: data[0]}
	switch in.kind {
	case iFrameRequest, mouseEnter, mouseLeave:
	case keyDown, keyUp:
		in.value = r.u8()
	case keyPress:
		in.value = int(r.u16())
	case mouseDown, mouseUp:
		in.value, in.x, in.y = r.u8(), r.u16(), r.u16()
	case mouseMove:
		in.x, in.y = r.u16(), r.u16()
	case mouseWheel:
		in.value, in.x, in.y = int(int16(r.u16())), r.u16(), r.u16()
	case touchStart, touchEnd, touchMove:
		_, in.x, in.y, in.value = r.u8(), r.u16(), r.u16(), r.u8()
	case uiInteraction:
		units := make([]uint16, min(r.u16(), maxEcho))
		for i := range units {
			units[i] = r.u16()
		}
		in.text = string(utf16.Decode(units))
	default:
		return input{}, false
	}
	return in, !r.short
}

// response returns the Response that describes the input, or nil for one too frequent to report.
func (in input) response() []byte {
	x, y := float64(in.x)/65536, float64(in.y)/65536
	var report map[string]any
	switch in.kind {
	case mouseDown, mouseUp:
		report = map[string]any{"button": in.value, "x": x, "y": y}
	case mouseWheel:
		report = map[string]any{"delta": in.value, "x": x, "y": y}
	case touchStart, touchEnd:
		report = map[string]any{"finger": in.value, "x": x, "y": y}
	case keyDown, keyUp:
		report = map[string]any{"key": in.value}
	case uiInteraction:
		report = map[string]any{"text": in.text}
	default:
		return nil
	}
	report["input"] = inputNames[in.kind]
	text, err := json.Marshal(report)
	if err != nil {
		panic(err) // Finite numbers and strings always encode.
	}
	out := []byte{responseID}
	for _, unit := range utf16.Encode([]rune(string(text))) {
		out = binary.LittleEndian.AppendUint16(out, unit)
	}
	return out
}

var inputNames = map[byte]string{
	mouseDown: "MouseDown", mouseUp: "MouseUp", mouseWheel: "MouseWheel",
	touchStart: "TouchStart", touchEnd: "TouchEnd",
	keyDown: "KeyDown", keyUp: "KeyUp", uiInteraction: "UIInteraction",
}

// fields reads little-endian numbers. Past the end it gives zeros and sets short.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) take(n int) []byte {
	if len(f.rest) < n {
		f.short = true
		return make([]byte, n)
	}
	taken := f.rest[:n]
	f.rest = f.rest[n:]
	return taken
}

func (f *fields) u8() int     { return int(f.take(1)[0]) }
func (f *fields) u16() uint16 { return binary.LittleEndian.Uint16(f.take(2)) }
