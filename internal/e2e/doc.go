// Package e2e holds the tests that run the muster binary as its users do. Those
// without a build tag use `muster dev` and need only Go. Those with the tag real also
// use ZooKeeper, Redis, MariaDB and Chromium.
package e2e
