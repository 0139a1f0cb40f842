package read

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPollingContinuesThroughAnOutageOnlyOnceTheHubHasAnswered(t *testing.T) {
	down := errors.New("connection refused")
	var warnings []error
	poll := func(results ...error) error {
		return Poll(t.Context(), func(err error) { warnings = append(warnings, err) }, func(context.Context) (bool, error) {
			result := results[0]
			results = results[1:]
			return len(results) == 0, result
		})
	}
	assert.ErrorIs(t, poll(down, nil), down)
	assert.NoError(t, poll(nil, down, nil))
	assert.Equal(t, []error{down}, warnings)
}
