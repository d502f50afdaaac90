package standin

import (
	"image"
	"strconv"
	"sync"
	"time"
)

const (
	barHeight  = 32
	ballRadius = 10
	maxMarks   = 32
)

var (
	night  = rgb(16, 24, 44)
	slate  = rgb(34, 46, 74)
	white  = rgb(236, 240, 248)
	grey   = rgb(150, 164, 190)
	blue   = rgb(80, 150, 255)
	orange = rgb(255, 140, 30)
	green  = rgb(60, 210, 110)

	field   = image.Rect(0, barHeight, width, height-barHeight)
	keyLamp = image.Rect(width-112, height-barHeight, width, height)
)

// scene is what every player sees: a bouncing ball, a ring at the pointer, an
// orange mark for each click, and a lamp that turns green and names the last key.
type scene struct {
	born       time.Time
	background frame

	mu        sync.Mutex // guards the fields below
	pointer   image.Point
	pointing  bool
	radius    int
	marks     []image.Point
	clicks    int
	clickedAt time.Time
	key       string
}

func newScene() *scene {
	s := &scene{born: time.Now(), radius: 12}
	f := &s.background
	f.fill(image.Rect(0, 0, width, height), slate)
	f.fill(field, night)
	for y := field.Min.Y + 8; y < field.Max.Y; y += 16 {
		for x := 8; x < width; x += 16 {
			f.fill(image.Rect(x, y, x+2, y+2), slate)
		}
	}
	f.text(image.Pt(12, 6), 4, "MUSTER", white)
	f.text(image.Pt(116, 16), 2, "STAND-IN ENGINE", grey)
	f.text(image.Pt(12, height-22), 2, "CLICK - SCROLL - TYPE", grey)
	return s
}

func (s *scene) apply(in input) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := image.Pt(int(in.x)*width>>16, int(in.y)*height>>16)
	inside := in.x != 0xffff || in.y != 0xffff
	switch in.kind {
	case mouseMove, touchMove:
		s.pointer, s.pointing = at, inside
	case mouseLeave, touchEnd:
		s.pointing = false
	case mouseDown, touchStart:
		if inside {
			s.clicks++
			s.clickedAt = time.Now()
			s.marks = append(s.marks[max(0, len(s.marks)-maxMarks+1):], at)
		}
	case mouseWheel:
		s.radius = min(max(s.radius+in.value/60, 6), 40)
	case keyDown:
		s.key = strconv.Itoa(in.value)
		if 'A' <= in.value && in.value <= 'Z' || '0' <= in.value && in.value <= '9' {
			s.key = string(rune(in.value))
		}
	}
}

func (s *scene) draw(f *frame, now time.Time) {
	*f = s.background
	room := field.Inset(ballRadius)
	travelled := now.Sub(s.born).Milliseconds()
	f.ring(room.Min.Add(image.Pt(bounce(travelled/11, room.Dx()), bounce(travelled/17, room.Dy()))), 0, ballRadius, blue)

	s.mu.Lock()
	defer s.mu.Unlock()
	clicks := "CLICKS " + strconv.Itoa(s.clicks)
	f.text(image.Pt(width-10-8*len(clicks), 16), 2, clicks, grey)
	if s.key != "" {
		f.fill(keyLamp, green)
		f.text(keyLamp.Min.Add(image.Pt(16, 10)), 2, "KEY "+s.key, night)
	}
	for _, mark := range s.marks {
		f.ring(mark, 0, 8, orange)
	}
	if s.pointing {
		f.ring(s.pointer, s.radius-2, s.radius, white)
	}
}

// bounce folds a distance into a path back and forth between 0 and span.
func bounce(distance int64, span int) int {
	n := int(distance % int64(2*span))
	return min(n, 2*span-n)
}
