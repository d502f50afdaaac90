package cli

import (
	"context"
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/windows"
	"golang.org/x/sys/windows/svc"
)

// asService calls run, as a service if the service manager started this process. The
// manager's stop then ends run's context, as SIGTERM does elsewhere.
func asService(ctx context.Context, run func(context.Context) error) error {
	s := &service{ctx: ctx, run: run}
	err := svc.Run("", s) // a process with one service needs no name for it
	if errors.Is(err, windows.ERROR_FAILED_SERVICE_CONTROLLER_CONNECT) {
		return run(ctx)
	}
	return errors.Join(err, s.err)
}

type service struct {
	ctx context.Context
	run func(context.Context) error
	err error
}

// Execute implements svc.Handler.
func (s *service) Execute(_ []string, requests <-chan svc.ChangeRequest, report chan<- svc.Status) (ownCode bool, code uint32) {
	ctx, stop := context.WithCancel(s.ctx)
	defer stop()
	ended := make(chan error)
	go func() { ended <- s.run(ctx) }()
	// The manager waits for a drain only while the checkpoint keeps rising.
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	status := svc.Status{State: svc.Running, Accepts: svc.AcceptStop | svc.AcceptPreShutdown | svc.AcceptParamChange}
	for {
		report <- status
		select {
		case s.err = <-ended:
			if s.err != nil {
				return true, 1
			}
			return false, 0
		case <-ticker.C:
			if status.State == svc.StopPending {
				status.CheckPoint++
			}
		case request := <-requests:
			switch request.Cmd {
			case svc.Stop, svc.PreShutdown:
				status = svc.Status{State: svc.StopPending, WaitHint: 30_000}
				stop()
			case svc.ParamChange:
				select {
				case reloads <- syscall.SIGHUP:
				default:
				}
			default:
			}
		}
	}
}
