// Package scale tests that pools of workers grow and shrink with their load.
package scale
