package standin

import (
	"bytes"
	"image"
	"testing"
)

func TestOnlyChangedMacroblocksAreSent(t *testing.T) {
	var coder encoder
	picture := newScene().background
	if key := coder.encode(&picture, true); len(key) < len(picture)*len(picture[0]) || bytes.Count(key, []byte{0, 0, 0, 1}) != 3 {
		t.Errorf("a key frame of %d bytes lacks samples or units", len(key))
	}
	if still := coder.encode(&picture, false); len(still) > 12 {
		t.Errorf("an unchanged frame has %d bytes", len(still))
	}
	picture.fill(image.Rect(16, 16, 20, 20), orange)
	if changed := coder.encode(&picture, false); !bytes.Contains(changed, picture[columns+1][:]) || len(changed) > 400 {
		t.Errorf("a frame with one changed macroblock has %d bytes", len(changed))
	}
}

func TestAUnitIsCodedAndEscaped(t *testing.T) {
	var w bitWriter
	w.ue(0, 1, 2, 7) // 1 010 011 0001000
	w.raw([]byte{0, 0, 0, 0, 3, 0, 0, 4})
	if got, want := w.appendUnit(nil, unitSlice), unhex(t, "00000001 41 a6 20 0000 03 0000 03 03 000004 80"); !bytes.Equal(got, want) {
		t.Fatalf("got %x, want %x", got, want)
	}
}
