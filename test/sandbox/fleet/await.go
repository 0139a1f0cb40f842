package fleet

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/gitops-policy-addon/gitops-policy-addon/test/sandbox/kube"
)

// Timeout bounds each wait of this package. One wait may cover two hops of the real operator, or a
// canary's upgrade and then the others', and each takes over a minute on a busy machine.
const Timeout = 5 * time.Minute

// Check says what is wrong with an object, or returns nil.
type Check[T any] func(*T) error

// object is a pointer to a Kubernetes type.
type object[T any] interface {
	*T
	client.Object
}

// Await returns an object once it exists and passes all the checks at the same time. If that does
// not happen, the error has the checks that failed and the object as it was last seen.
func Await[T any, P object[T]](ctx context.Context, c client.Reader, key client.ObjectKey, checks ...Check[T]) (*T, error) {
	var last *T
	err := kube.Await(ctx, Timeout, describe[T](key), func(ctx context.Context) error {
		current := new(T)
		if err := c.Get(ctx, key, P(current)); err != nil {
			return err
		}
		last = current
		var errs []error
		for _, check := range checks {
			errs = append(errs, check(current))
		}
		return errors.Join(errs...)
	})
	if err != nil && last != nil {
		return nil, fmt.Errorf("%w\n%s", err, lastSeen(P(last)))
	}
	return last, err
}

// AwaitGone waits until an object does not exist.
func AwaitGone[T any, P object[T]](ctx context.Context, c client.Reader, key client.ObjectKey) error {
	return kube.Await(ctx, Timeout, describe[T](key)+" to go", func(ctx context.Context) error {
		current := P(new(T))
		switch err := c.Get(ctx, key, current); {
		case apierrors.IsNotFound(err):
			return nil
		case err != nil:
			return err
		}
		return errors.New(lastSeen(current))
	})
}

func describe[T any](key client.ObjectKey) string {
	if key.Namespace == "" {
		return reflect.TypeFor[T]().Name() + " " + key.Name
	}
	return reflect.TypeFor[T]().Name() + " " + key.String()
}

func lastSeen(obj client.Object) string {
	obj.SetManagedFields(nil)
	text, err := yaml.Marshal(obj)
	if err != nil {
		return fmt.Sprintf("last seen as %+v", obj)
	}
	return "last seen as:\n" + string(text)
}

// Expect returns an error that names a value, unless it is the one wanted.
func Expect[V comparable](name string, got, want V) error {
	if got != want {
		return fmt.Errorf("%s is %#v, not %#v", name, got, want)
	}
	return nil
}
