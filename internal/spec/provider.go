package spec

import "context"

// Provider is a studio's own source of identities.
type Provider struct {
	Name   string
	Verify func(ctx context.Context, proof string) (subject, name string, err error)
}
