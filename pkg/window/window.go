// Package window tells whether a maintenance window is open.
package window

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // The image has no time zone database.

	"github.com/robfig/cron/v3"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// maxShift is more than any daylight-saving change.
const maxShift = 3 * time.Hour

var parser = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)

// Schedule is a set of windows. An empty one is always open.
type Schedule []window

type window struct {
	starts   cron.Schedule
	duration time.Duration
	zone     *time.Location
}

// Parse reads a policy's windows.
func Parse(specs []v1alpha1.MaintenanceWindow) (Schedule, error) {
	schedule := make(Schedule, len(specs))
	for i, spec := range specs {
		if strings.Contains(spec.Schedule, "=") {
			return nil, fmt.Errorf("schedule %q: put the time zone in timeZone", spec.Schedule)
		}
		starts, err := parser.Parse(spec.Schedule)
		if err != nil {
			return nil, fmt.Errorf("schedule %q is not a five-field cron expression: %w", spec.Schedule, err)
		}
		if starts.Next(time.Unix(0, 0).UTC()).IsZero() {
			return nil, fmt.Errorf("schedule %q names a day that never comes", spec.Schedule)
		}
		zone, err := time.LoadLocation(spec.TimeZone)
		if err != nil || zone == time.Local {
			return nil, fmt.Errorf("timeZone %q is not an IANA name such as Europe/Berlin", spec.TimeZone)
		}
		if spec.Duration.Duration < time.Minute {
			return nil, errors.New("duration must be at least 1m")
		}
		schedule[i] = window{starts, spec.Duration.Duration, zone}
	}
	return schedule, nil
}

// State is a schedule at one moment.
type State struct {
	// Open means that a disruptive change may begin.
	Open bool
	// Opens is the start of the next window while none is open, or the end of the freeze.
	Opens time.Time
	// Freeze is the name of the freeze that is active, if any.
	Freeze string
	// NoPermit means that the hub's permit is missing or has expired. That also stops changes that need no window,
	// such as a first install, a deletion or an undo.
	NoPermit bool
}

// Under returns the state with a permit applied: without a valid permit, nothing may begin.
func (s State) Under(permit *v1alpha1.Permit, now time.Time) State {
	if !permit.ValidAt(now) {
		s.Open, s.NoPermit = false, true
	}
	return s
}

// During returns the state in a freeze, which may be nil. A freeze beats any window.
func (s State) During(freeze *v1alpha1.ClusterFreeze) State {
	if freeze != nil {
		s.Open, s.Opens, s.Freeze = false, freeze.End.Time, freeze.Name
	}
	return s
}

// ForDeletion returns the state for a deletion, which needs a permit and no freeze, but no window.
func (s State) ForDeletion() State {
	if s.Freeze != "" {
		return s
	}
	return s.PermitOnly()
}

// PermitOnly returns the state for a change that needs only a permit, such as a first install or a repair.
func (s State) PermitOnly() State { return State{Open: !s.NoPermit, NoPermit: s.NoPermit} }

// At returns the state of the schedule. A window includes its start and excludes its end.
func (s Schedule) At(now time.Time) State {
	var next time.Time
	for _, w := range s {
		start := w.startAfter(now.Add(-w.duration))
		if start.IsZero() {
			continue
		}
		if !start.After(now) {
			return State{Open: true}
		}
		if next.IsZero() || start.Before(next) {
			next = start
		}
	}
	return State{Open: len(s) == 0, Opens: next}
}

// Unchanged returns how long after now the schedule stays open, or stays closed, up to a limit.
// Windows that overlap or touch count as one.
func (s Schedule) Unchanged(now time.Time, limit time.Duration) time.Duration {
	if len(s) == 0 {
		return limit
	}
	if state := s.At(now); !state.Open && !state.Opens.IsZero() {
		return min(state.Opens.Sub(now), limit)
	}
	end := now
	for extended := true; extended && end.Sub(now) < limit; {
		extended = false
		for _, w := range s {
			if start := w.startAfter(end.Add(-w.duration)); !start.IsZero() && !start.After(end) {
				end, extended = start.Add(w.duration), true
			}
		}
	}
	return min(end.Sub(now), limit)
}

// WaitingForPermit ends a message about a change that is waiting only for a permit.
const WaitingForPermit = "waits for the hub to admit the cluster"

// Reason returns why a disruptive change may not begin. If the window is closed and there is no permit either, it
// names the window, since the hub gives no permit for such a change until the window opens.
func (s State) Reason() string {
	switch {
	case s.Freeze != "":
		return v1alpha1.ReasonFrozen
	case s.NoPermit && s.Opens.IsZero():
		return v1alpha1.ReasonWaitingForAdmission
	}
	return v1alpha1.ReasonWaitingForWindow
}

// Waiting returns the end of a message about a disruptive change that may not begin.
func (s State) Waiting() string {
	opens := s.Opens.UTC().Format(time.RFC3339)
	switch s.Reason() {
	case v1alpha1.ReasonFrozen:
		return "waits for freeze " + s.Freeze + " to end at " + opens
	case v1alpha1.ReasonWaitingForAdmission:
		return WaitingForPermit
	}
	return "waits for the maintenance window that opens at " + opens
}

// startAfter returns the first start of the window after t. It evaluates the schedule in wall-clock time, because the
// cron library's own time zone support would skip a start that daylight saving jumps over, and repeat one that occurs
// twice.
func (w window) startAfter(t time.Time) time.Time {
	wall := t.UTC().Add(w.offset(t) - maxShift)
	for {
		if wall = w.starts.Next(wall); wall.IsZero() {
			return wall
		}
		if start := w.instant(wall); start.After(t) {
			return start
		}
	}
}

// instant converts a wall-clock time to the moment at which it first occurs. A time that daylight saving skips is
// converted with the offset from before the change.
func (w window) instant(wall time.Time) time.Time {
	before, after := w.offset(wall.Add(-24*time.Hour)), w.offset(wall.Add(24*time.Hour))
	if w.offset(wall.Add(-before)) != before && w.offset(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

func (w window) offset(t time.Time) time.Duration {
	_, seconds := t.In(w.zone).Zone()
	return time.Duration(seconds) * time.Second
}
