package lease

import (
	"flag"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

func parse(args ...string) (opts manager.Options, err error) {
	var o Options
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	o.AddFlags(flags)
	err = flags.Parse(args)
	o.Apply(&opts)
	return opts, err
}

func TestTimings(t *testing.T) {
	for unit, args := range map[time.Duration][]string{time.Second: nil, time.Second / 10: {"--leader-elect-lease-duration=13.7s"}} {
		opts, err := parse(args...)
		require.NoError(t, err)
		assert.Equal(t, []time.Duration{137 * unit, 107 * unit, 26 * unit}, []time.Duration{*opts.LeaseDuration, *opts.RenewDeadline, *opts.RetryPeriod})
		assert.True(t, opts.LeaderElectionReleaseOnCancel)
	}
}

func TestRefusesADurationThatCannotWork(t *testing.T) {
	for _, value := range []string{"0", "-1m", "4s", "soon"} {
		_, err := parse("--leader-elect-lease-duration=" + value)
		assert.Error(t, err, value)
	}
}
