package usher

import (
	"cmp"
	"slices"
	"time"

	"github.com/muster/muster/internal/busy"
	"github.com/muster/muster/internal/seat"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

type place struct {
	visitor, address string
	number           uint64
	until            time.Time
}

// line is the queue. A place that leaves it can be put back where it was.
type line struct {
	places     []*place // by number
	byVisitor  map[string]*place
	perAddress map[string]int
	last       uint64
}

func newLine() line { return line{byVisitor: map[string]*place{}, perAddress: map[string]int{}} }

func (l *line) join(visitor, address string, limits seat.Queue) (*place, error) {
	if len(l.places) >= limits.Limit {
		return nil, busy.Errorf("the queue is full, with %d waiting; try again later", limits.Limit)
	}
	if address != "" && l.perAddress[address] >= limits.PerAddress {
		return nil, musterv1.Errorf(musterv1.Code_CODE_RATE_LIMITED, "%d visitors from your address are waiting already; try again when one has left", limits.PerAddress)
	}
	p := &place{visitor: visitor, address: address, number: l.last + 1}
	l.insert(p)
	return p, nil
}

func (l *line) insert(p *place) {
	l.places = slices.Insert(l.places, l.ahead(p), p)
	l.byVisitor[p.visitor] = p
	l.perAddress[p.address]++
	l.last = max(l.last, p.number)
}

// ahead counts those who come before p: everyone, if it is nil.
func (l *line) ahead(p *place) int {
	if p == nil {
		return len(l.places)
	}
	i, _ := slices.BinarySearchFunc(l.places, p, func(a, b *place) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.visitor, b.visitor))
	})
	return i
}

func (l *line) remove(p *place) {
	i := l.ahead(p)
	l.places = slices.Delete(l.places, i, i+1)
	l.unlist(p)
}

func (l *line) removeIf(gone func(*place) bool) (removed []*place) {
	l.places = slices.DeleteFunc(l.places, func(p *place) bool {
		if !gone(p) {
			return false
		}
		l.unlist(p)
		removed = append(removed, p)
		return true
	})
	return removed
}

func (l *line) unlist(p *place) {
	delete(l.byVisitor, p.visitor)
	if l.perAddress[p.address]--; l.perAddress[p.address] == 0 {
		delete(l.perAddress, p.address)
	}
}
