// Package openmatch tests the Open Match API through whole clusters.
package openmatch
