// Client signs in, queues for guess, plays on the dedicated server that it is given,
// and prints its result. Run two at once.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"

	"github.com/muster/muster/client"
	"github.com/muster/muster/examples/dedicated"
)

func main() {
	login, name := flag.String("login", "127.0.0.1:7100", "Login's address"), flag.String("name", "Guesser", "the player's name")
	flag.Parse()
	if err := play(context.Background(), *login, *name); err != nil {
		log.Fatal(err)
	}
}

func play(ctx context.Context, login, name string) error {
	session, err := client.Login(ctx, login, client.Guest(client.NewDeviceID(), name))
	if err != nil {
		return err
	}
	defer session.Close()
	if err := session.Queue(ctx, dedicated.Mode); err != nil {
		return err
	}
	fmt.Println("Waiting for an opponent.")
	place, err := session.Assignment(ctx)
	if err != nil {
		return err
	}
	fmt.Println("Playing at", place.GetBattle().GetPublicAddr())
	if err := dedicated.Play(ctx, place); err != nil {
		fmt.Println(err) // as one of its first players, it is in the result all the same
	}
	result, err := session.Result(ctx, place.GetBattleId())
	if err != nil {
		return err
	}
	profile, err := session.Profile(ctx)
	if err != nil {
		return err
	}
	outcome := "You lost."
	if result.GetReason() != "" {
		outcome = "The battle was cut short: " + result.GetReason() + "."
	} else if slices.Contains(result.GetWinners(), session.PlayerID()) {
		outcome = "You won."
	}
	fmt.Println(outcome, "Coins:", profile.GetWallet()["coins"])
	return nil
}
