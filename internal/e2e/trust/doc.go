// Package trust tries every port of a cluster on loopback without credentials, with
// another's and with expired ones, and then with the right ones. It reads the ports
// from /proc, so a new one fails the test until it is tried here.
package trust
