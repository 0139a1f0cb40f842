package kube

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const pollInterval = 150 * time.Millisecond

// Await polls check until it returns nil. If the timeout passes first, the error says what was
// awaited and why the check was failing.
func Await(ctx context.Context, timeout time.Duration, what string, check func(context.Context) error) error {
	var cause error
	err := wait.PollUntilContextTimeout(ctx, pollInterval, timeout, true, func(ctx context.Context) (bool, error) {
		err := check(ctx)
		// Keep the previous error if the deadline interrupted this check.
		if cause == nil || ctx.Err() == nil {
			cause = err
		}
		return err == nil, nil
	})
	if err != nil {
		return fmt.Errorf("waiting for %s: %w: %w", what, err, cause)
	}
	return nil
}
