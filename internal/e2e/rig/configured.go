package rig

import "github.com/muster/muster/internal/testenv"

// Configured returns a cluster that this file describes in full, with its stores, its
// secret and its ports.
func Configured(t testenv.T, file string) *Cluster {
	return &Cluster{t: t, find: []string{"--config", file}}
}
