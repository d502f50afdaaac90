package tasks

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	musterv1 "github.com/muster/muster/proto/muster/v1"
	nodev1 "github.com/muster/muster/proto/node/v1"
)

// A task's states. The last three are also events of the audit.
const (
	scheduled = "scheduled"
	running   = "running"
	done      = "done"
	failed    = "failed"
	cancelled = "cancelled"
)

const (
	// stepTimeout bounds a step. A task is claimed for a little longer, and then anyone's.
	stepTimeout = 6 * time.Second
	claim       = 8 * time.Second
	maxBackoff  = 30 * time.Second
	// An announcement that has not reached every Lobby by then is no longer news.
	announceWithin = time.Minute
)

// task is a Task in its row. Its methods are the whole of its life, and do no I/O.
type task struct {
	*nodev1.Task
	// due is when the scheduler looks at it next, or zero for never.
	due      time.Time
	revision int64
	// news waits to be saved with it.
	news []*nodev1.Audited
}

// newTask takes a checked job that has an id.
func newTask(job *nodev1.Job, by *nodev1.Caller, now time.Time) *task {
	t := &task{Task: &nodev1.Task{Id: job.GetId(), Job: job, By: by, Created: timestamppb.New(now)}}
	switch p, repeats := parsePeriod(job.GetEvery()); {
	case job.GetAt() == nil:
		t.schedule(now.Truncate(time.Millisecond)) // as it is stored, so that it is due at once
	case repeats:
		t.schedule(p.next(job.GetAt().AsTime(), now))
	default:
		t.schedule(job.GetAt().AsTime())
	}
	t.audit("submitted", by, now).Job = job
	return t
}

func (t *task) schedule(at time.Time) { t.State, t.Next, t.due = scheduled, timestamppb.New(at), at }

func (t *task) audit(event string, by *nodev1.Caller, now time.Time) *nodev1.Audited {
	row := &nodev1.Audited{
		Time: timestamppb.New(now), Event: event, By: by, TaskId: t.Id,
		Action: actionOf(t.Job), Account: accountOf(t.Job), Run: proto.CloneOf(t.Run),
	}
	t.news = append(t.news, row)
	return row
}

// operation names the present run, so that its receivers can tell a repeat.
func (t *task) operation() string { return fmt.Sprintf("%s#%d", t.Id, t.Run.GetNumber()) }

func (t *task) started() time.Time { return t.Run.GetStarted().AsTime() }

// begin starts a run, unless one is under way or the task has ended.
func (t *task) begin(now time.Time) {
	if t.State == scheduled {
		t.State, t.Next = running, nil
		t.Run = &nodev1.Task_Run{Number: t.Run.GetNumber() + 1, Started: timestamppb.New(now)}
	}
}

// passes is true of a failure that a later try may not meet.
func passes(err error) bool {
	switch musterv1.CodeOf(err) {
	case musterv1.Code_CODE_UNSPECIFIED, musterv1.Code_CODE_INVALID, musterv1.Code_CODE_REJECTED, musterv1.Code_CODE_NOT_FOUND,
		musterv1.Code_CODE_FORBIDDEN, musterv1.Code_CODE_CONFLICT, musterv1.Code_CODE_TOO_LARGE,
		musterv1.Code_CODE_INSUFFICIENT_FUNDS, musterv1.Code_CODE_PANIC:
		return false
	default:
		return true
	}
}

// stepped takes the outcome of a step. more is when the run goes on, or zero if it is complete.
func (t *task) stepped(more time.Time, err error, now time.Time) {
	if t.Run.Error = nil; err != nil {
		t.Run.Error = musterv1.Public(err)
	}
	stale := t.Job.GetAnnounce() != nil && now.Sub(t.started()) > announceWithin
	switch {
	case passes(err) && !stale, err != nil && t.Job.GetDeleteAccount() != nil: // a deletion is never given up
		t.due = now.Add(min(250*time.Millisecond<<min(t.Run.Retries, 10), maxBackoff))
		t.Run.Retries++
	case err != nil:
		t.end(failed, now)
	case more.IsZero():
		t.end(done, now)
	default:
		t.due, t.Run.Retries = more, 0
	}
}

// end closes the run. A repeating task goes on whatever the outcome, and skips the times that have passed.
func (t *task) end(outcome string, now time.Time) {
	t.Run.Ended, t.Run.Cursor, t.Run.Retries = timestamppb.New(now), "", 0
	t.State, t.due = outcome, time.Time{}
	t.audit(outcome, t.By, now)
	if p, repeats := parsePeriod(t.Job.GetEvery()); repeats {
		t.schedule(p.next(cmp.Or(t.Job.GetAt(), t.Created).AsTime(), now))
	}
}

// cancel ends the task for good. It changes nothing if that has happened before.
func (t *task) cancel(by *nodev1.Caller, now time.Time) error {
	switch {
	case t.State == cancelled:
		return nil
	case t.State == done || t.State == failed:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "the task has ended already, and is %s", t.State)
	case t.State == running && t.Job.GetDeleteAccount() != nil:
		return musterv1.Errorf(musterv1.Code_CODE_CONFLICT, "a deletion that has begun cannot be cancelled")
	case t.State == running:
		t.Run.Ended = timestamppb.New(now)
	}
	t.State, t.Next, t.due = cancelled, nil, time.Time{}
	t.audit(cancelled, by, now)
	return nil
}
