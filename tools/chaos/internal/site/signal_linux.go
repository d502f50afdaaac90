package site

import "syscall"

const sigStop, sigCont = syscall.SIGSTOP, syscall.SIGCONT
