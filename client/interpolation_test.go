package client

import (
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/internal/replica"
)

func TestAnInterpolatedEntityMovesEvenlyTwoTicksBehindThroughALostDelta(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const period, lost = 50 * time.Millisecond, 6
		l := &leg{entities: map[uint32]*entity{}, classes: []protoreflect.MessageType{wrapperspb.Float(0).ProtoReflect().Type()}, clock: clock{period: period}}
		b := &Battle{leg: l}
		for tick := uint32(1); tick < 20; tick++ {
			if tick != lost {
				state, _ := proto.Marshal(wrapperspb.Float(float32(tick)))
				l.tick = tick
				l.clock.observe(tick, time.Now())
				l.apply([]replica.Change{{Kind: replica.Changed, ID: 1, State: state}}, false)
			}
			time.Sleep(period / 4)
			got := Interpolated(b, func(from, to *wrapperspb.FloatValue, share float32) *wrapperspb.FloatValue {
				return wrapperspb.Float(from.GetValue() + share*(to.GetValue()-from.GetValue()))
			})[0].State.GetValue()
			if want := float32(tick) - 1.75; tick > 2 && (got != want || l.seenTick() != tick-2) {
				t.Errorf("in tick %d the entity is at %v, want %v; calls say tick %d", tick, got, want, l.seenTick())
			}
			time.Sleep(period * 3 / 4)
		}
	})
}
