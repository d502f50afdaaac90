package standin

import "math/bits"

// Unit headers.
const (
	unitSPS   = 0x67
	unitPPS   = 0x68
	unitIDR   = 0x65
	unitSlice = 0x41
)

// The macroblock type I_PCM, as numbered in each kind of slice.
const (
	rawInIDR   = 25
	rawInSlice = 30
)

// encoder writes Constrained Baseline H.264 in which a macroblock is either raw
// or skipped. That needs no codec library, and is small for a mostly still picture.
type encoder struct {
	previous frame
	number   uint
	idrID    uint
}

// encode returns one Annex B access unit. The first must be a key frame.
func (e *encoder) encode(f *frame, key bool) []byte {
	defer func() { e.previous = *f }()
	if key {
		return e.keyFrame(f)
	}
	e.number = (e.number + 1) % 16
	var w bitWriter
	w.ue(0, 5, 0) // first macroblock, P slice, parameter set
	w.u(4, e.number)
	w.u(3, 0)  // no reference overrides, reordering or marking
	w.ue(0, 1) // QP delta, deblocking off
	skipped := uint(0)
	for i := range f {
		if f[i] == e.previous[i] {
			skipped++
			continue
		}
		w.ue(skipped, rawInSlice)
		w.raw(f[i][:])
		skipped = 0
	}
	if skipped > 0 {
		w.ue(skipped)
	}
	return w.appendUnit(nil, unitSlice)
}

func (e *encoder) keyFrame(f *frame) []byte {
	var sps, pps, idr bitWriter
	sps.u(24, 0x42e01f)       // profile, constraints, level 3.1
	sps.ue(0, 0, 2, 1)        // id, 4-bit frame numbers, shown in decoding order, one reference
	sps.u(1, 0)               // no gaps in frame numbers
	sps.ue(columns-1, rows-1) // size in macroblocks
	sps.u(4, 0b1100)          // frames only, direct 8x8, no cropping, no VUI

	pps.ue(0, 0)    // its id, and the SPS's
	pps.u(2, 0)     // CAVLC, no field order
	pps.ue(0, 0, 0) // one slice group, one reference in each list
	pps.u(3, 0)     // no weighted prediction
	pps.ue(0, 0, 0) // QP offsets; zero has the same code signed or not
	pps.u(3, 0b100) // slices control deblocking

	e.number, e.idrID = 0, 1-e.idrID
	idr.ue(0, 7, 0) // first macroblock, I slice, parameter set
	idr.u(4, e.number)
	idr.ue(e.idrID)
	idr.u(2, 0)  // ordinary reference marking
	idr.ue(0, 1) // QP delta, deblocking off
	for i := range f {
		idr.ue(rawInIDR)
		idr.raw(f[i][:])
	}
	return idr.appendUnit(pps.appendUnit(sps.appendUnit(nil, unitSPS), unitPPS), unitIDR)
}

type bitWriter struct {
	data []byte
	// free is how many low bits of the last byte are unused.
	free int
}

// u writes the low n bits of value.
func (w *bitWriter) u(n int, value uint) {
	for i := n - 1; i >= 0; i-- {
		if w.free == 0 {
			w.data, w.free = append(w.data, 0), 8
		}
		w.free--
		w.data[len(w.data)-1] |= byte(value>>i&1) << w.free
	}
}

// ue writes unsigned Exp-Golomb codes.
func (w *bitWriter) ue(values ...uint) {
	for _, v := range values {
		w.u(2*bits.Len(v+1)-1, v+1)
	}
}

// raw writes bytes from the next byte boundary.
func (w *bitWriter) raw(data []byte) { w.data, w.free = append(w.data, data...), 0 }

// appendUnit ends the unit and appends it, escaping what would look like a start code.
func (w *bitWriter) appendUnit(out []byte, header byte) []byte {
	w.u(1, 1)
	out = append(out, 0, 0, 0, 1, header)
	zeros := 0
	for _, b := range w.data {
		if zeros == 2 && b <= 3 {
			out, zeros = append(out, 3), 0
		}
		out = append(out, b)
		if b == 0 {
			zeros++
		} else {
			zeros = 0
		}
	}
	return out
}
