// Package match tests matchmaking through whole clusters, with a game of its own.
package match
