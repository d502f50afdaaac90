// Package metrics holds deploy/monitoring and docs/metrics.md against what running
// nodes export, and tests their discovery, probes and profiles.
package metrics
