package account_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/muster/muster/client"
	"github.com/muster/muster/game/account"
	"github.com/muster/muster/internal/testenv/example"
	"github.com/muster/muster/mustertest"
)

func ExampleProvider() {
	game := account.Provider("studio", func(_ context.Context, proof string) (account.Identity, error) {
		if proof != "signed by the studio" { // a real one asks its service
			return account.Identity{}, account.ErrRefused
		}
		return account.Identity{Subject: "user-7", Name: "Ada"}, nil
	})

	t := example.Test() // or a test's own t
	defer t.End()
	c := mustertest.Start(t, game, mustertest.Options{})
	_, err := client.Login(c.Context(), c.Addr(), client.External("studio", "forged"))
	fmt.Println(errors.Is(err, account.ErrRefused))
	s, err := client.Login(c.Context(), c.Addr(), client.External("studio", "signed by the studio"))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	profile, err := s.Profile(c.Context())
	fmt.Println(profile.GetName(), err)
	// Output:
	// true
	// Ada <nil>
}
