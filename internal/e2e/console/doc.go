// Package console tests the admin API against its OpenAPI document, and the web console in Chromium.
package console
