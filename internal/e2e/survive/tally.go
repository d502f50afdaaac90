package survive

import (
	"context"
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/muster/muster/client"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// tallyTicks is how long the mode "tally" lasts, at 20 a second.
const tallyTicks = 160

// tally is a bot for the rules of count. It fails if a reliable message in either direction is
// lost, doubled or out of order, or if anyone drops out before the time is up.
func tally(ctx context.Context, b *client.Battle) error {
	const (
		ticksPerCall = 4
		maxAhead     = 8
	)
	var (
		tick         uint64
		sent, echoed uint32
	)
	for {
		u, err := b.Next(ctx)
		switch {
		case errors.Is(err, io.EOF) && (echoed == 0 || tick != tallyTicks):
			return fmt.Errorf("it ended at tick %d, after %d of %d echoes, as %v", tick, echoed, sent, b.Result().GetEnding())
		case err != nil:
			return err
		case u.Refusal != nil && musterv1.CodeOf(u.Refusal) != musterv1.Code_CODE_FINISHED:
			return u.Refusal
		}
		switch event := u.Event.(type) {
		case *wrapperspb.UInt64Value:
			if tick != 0 && event.GetValue() != tick+1 {
				return fmt.Errorf("tick %d came after %d", event.GetValue(), tick)
			}
			if tick = event.GetValue(); tick%ticksPerCall == 0 && sent-echoed < maxAhead {
				sent++
				_ = b.Send(0, wrapperspb.UInt32(sent)) // the next would be refused, unless the battle is over
			}
		case *wrapperspb.UInt32Value:
			if echoed++; event.GetValue() != echoed {
				return fmt.Errorf("echo %d is %d", echoed, event.GetValue())
			}
		}
	}
}
