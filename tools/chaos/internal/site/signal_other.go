//go:build !linux

package site

import "syscall"

// The command refuses to run on this system.
const sigStop, sigCont = syscall.Signal(0), syscall.Signal(0)
