// Package content tests that clients and battles have the same version of the game's data.
package content
