// Package dedicated is the client's side of guess, a game whose battles run on the
// dedicated server in ./server. muster.yaml defines its mode, and ./client plays it.
package dedicated

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/muster/muster"
	"github.com/muster/muster/client/bot"
	musterv1 "github.com/muster/muster/proto/muster/v1"
)

// Mode is the name that muster.yaml gives the game.
const Mode = "guess"

// Bot lets `muster bots` play the mode. Running it needs nothing but the settings.
func Bot() muster.Part { return bot.DefineDedicated(Play, Mode) }

// Play takes the pass to the server, and guesses until the game is over.
func Play(ctx context.Context, place *musterv1.Assigned) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", place.GetBattle().GetPublicAddr())
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	lines, low, high := bufio.NewScanner(conn), 1, 100
	for _, err = fmt.Fprintln(conn, place.GetBattle().GetPass()); err == nil && lines.Scan(); {
		switch word, rest, _ := strings.Cut(lines.Text(), " "); word {
		case "refused":
			return fmt.Errorf("the server refused the pass: %s", rest)
		case "over":
			return nil
		case "higher":
			low = (low+high)/2 + 1
		case "lower":
			high = (low+high)/2 - 1
		}
		_, err = fmt.Fprintln(conn, (low+high)/2)
	}
	return fmt.Errorf("the server has gone: %w", cmp.Or(ctx.Err(), err, lines.Err(), io.ErrUnexpectedEOF))
}
