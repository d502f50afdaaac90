// Package dedicated tests battles on dedicated servers through whole clusters.
package dedicated
