package cli

import "github.com/muster/muster/internal/config"

// Keys describes every setting, with its default in `muster run`.
func Keys() []config.Key { return config.Describe(defaults()) }
