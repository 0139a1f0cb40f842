package read

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// PollInterval matches the manager, which writes a policy's status at most once a second.
const PollInterval = time.Second

// Poll calls check until it is done or the context ends. Once the hub has answered, an outage
// is reported to warn, and polling goes on.
func Poll(ctx context.Context, warn func(error), check wait.ConditionWithContextFunc) error {
	answered, warned := false, false
	return wait.PollUntilContextCancel(ctx, PollInterval, true, func(ctx context.Context) (bool, error) {
		done, err := check(ctx)
		switch {
		case err == nil || done:
			answered, warned = true, false
			return done, err
		case ctx.Err() != nil:
			return false, ctx.Err()
		case !answered || apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err):
			return false, err
		case !warned:
			warned = true
			warn(err)
		}
		return false, nil
	})
}
