// Package stores tests a cluster on stores that are set up as in production: replicated,
// behind TLS and passwords, and with every secret in a file.
package stores
