package cli

import "github.com/muster/muster/internal/config"

// Keys describes every setting, with its default in `muster run`.
func Keys() []config.Key {
	s := defaults()
	s.ZooKeeper.Defaults() // which the registry otherwise applies when it is made
	return config.Describe(s)
}
