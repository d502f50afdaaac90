//go:build !windows

package cli

import "context"

func asService(ctx context.Context, run func(context.Context) error) error { return run(ctx) }
