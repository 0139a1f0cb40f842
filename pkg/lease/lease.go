// Package lease sets the leader election timings of the manager and the agent.
package lease

import (
	"cmp"
	"flag"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// OpenShift's timings, in seconds. They let a leader survive a 78-second outage of the API server.
const (
	duration      = 137
	renewDeadline = 107
	retryPeriod   = 26
)

// minDuration keeps the retry period, which is a fifth of the duration, from falling much below a second.
const minDuration = 5 * time.Second

// Options are the settings of a Lease. The zero value has OpenShift's timings.
type Options struct {
	duration time.Duration
}

// AddFlags registers the flag that sets the duration.
func (o *Options) AddFlags(flags *flag.FlagSet) {
	usage := fmt.Sprintf("How long a leader's Lease lasts, as a `duration`. The time between renewals, and the outage that a leader outlasts, scale with it. (default %ds)", duration)
	flags.Func("leader-elect-lease-duration", usage, func(value string) (err error) {
		if o.duration, err = time.ParseDuration(value); err == nil && o.duration < minDuration {
			return fmt.Errorf("must be at least %s", minDuration)
		}
		return err
	})
}

// Apply sets a manager's timings, and has it release the Lease when it is stopped. The process must
// then exit as soon as the manager returns.
func (o *Options) Apply(opts *manager.Options) {
	total := cmp.Or(o.duration, duration*time.Second)
	opts.LeaseDuration = &total
	opts.RenewDeadline, opts.RetryPeriod = new(total/duration*renewDeadline), new(total/duration*retryPeriod)
	opts.LeaderElectionReleaseOnCancel = true
}
