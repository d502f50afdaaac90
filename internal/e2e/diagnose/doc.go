// Package diagnose tests `muster doctor`, `muster trace` and the OpenTelemetry export on whole clusters.
package diagnose
