// Package web tests the TypeScript SDK against whole clusters that run the arena.
package web
