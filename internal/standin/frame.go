package standin

import (
	"image"
	"strings"
)

// The picture is small because a key frame carries every sample uncompressed.
const (
	columns, rows = 25, 14
	width, height = 16 * columns, 16 * rows
)

// macroblock is 16x16 samples of Y, then 8x8 of Cb and of Cr, as H.264 stores a raw one.
type macroblock [256 + 64 + 64]byte

// frame is a picture as macroblocks, row by row.
type frame [columns * rows]macroblock

type colour struct{ y, cb, cr byte }

// rgb converts to limited-range BT.709, which Chromium assumes when a stream does not say.
func rgb(r, g, b float64) colour {
	return colour{
		y:  byte(16.5 + 0.183*r + 0.614*g + 0.062*b),
		cb: byte(128.5 - 0.101*r - 0.338*g + 0.439*b),
		cr: byte(128.5 + 0.439*r - 0.399*g - 0.040*b),
	}
}

// set ignores a point outside the picture.
func (f *frame) set(x, y int, c colour) {
	if x < 0 || x >= width || y < 0 || y >= height {
		return
	}
	block := &f[y/16*columns+x/16]
	x, y = x%16, y%16
	chroma := 256 + y/2*8 + x/2
	block[y*16+x], block[chroma], block[chroma+64] = c.y, c.cb, c.cr
}

func (f *frame) fill(r image.Rectangle, c colour) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			f.set(x, y, c)
		}
	}
}

// ring is a disc when inner is 0.
func (f *frame) ring(centre image.Point, inner, outer int, c colour) {
	for y := -outer; y <= outer; y++ {
		for x := -outer; x <= outer; x++ {
			if d := x*x + y*y; d >= inner*inner && d < outer*outer {
				f.set(centre.X+x, centre.Y+y, c)
			}
		}
	}
}

// text writes capitals and digits. A glyph is 3 by 5 dots, each size samples wide.
func (f *frame) text(at image.Point, size int, s string, c colour) {
	for _, r := range s {
		if i := strings.IndexRune(alphabet, r); i >= 0 {
			for dot := range 15 {
				if glyphs[i]>>(14-dot)&1 == 1 {
					corner := at.Add(image.Pt(dot%3, dot/3).Mul(size))
					f.fill(image.Rect(0, 0, size, size).Add(corner), c)
				}
			}
		}
		at.X += 4 * size
	}
}

const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-"

// Each octal digit is one row of a glyph, from the top.
var glyphs = [len(alphabet)]uint16{
	0o25755, 0o65656, 0o34443, 0o65556, 0o74647, 0o74644, 0o34553, 0o55755, 0o72227, 0o11152,
	0o55655, 0o44447, 0o57755, 0o65555, 0o25552, 0o65644, 0o25573, 0o65655, 0o34216, 0o72222,
	0o55557, 0o55552, 0o55775, 0o55255, 0o55222, 0o71247,
	0o75557, 0o26227, 0o61247, 0o61216, 0o55711, 0o74616, 0o34757, 0o71222, 0o75757, 0o75716,
	0o00700,
}
