package ocmapi

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/discovery"
)

// served is the part of a hub's discovery that differs between releases.
type served struct {
	v1beta1   []string
	workField string
	down      bool
}

var (
	oldHub = served{workField: "feedbackRules"}
	newHub = served{v1beta1: AddOnResources, workField: "feedbackScrapeType"}
)

// discoveryOf answers from the next state each time that the add-on API is asked for, and stays at the last.
func discoveryOf(t *testing.T, states ...served) (discovery.DiscoveryInterface, *atomic.Int32) {
	asked := &atomic.Int32{}
	return discovery.NewDiscoveryClientForConfigOrDie(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == v1beta1Path {
			asked.Add(1)
		}
		switch hub := states[min(int(asked.Load()), len(states))-1]; {
		case hub.down:
			w.WriteHeader(http.StatusServiceUnavailable)
		case r.URL.Path == v1beta1Path && hub.v1beta1 != nil:
			reply(w, `{"resources":[{"name":"`+strings.Join(hub.v1beta1, `"},{"name":"`)+`"}]}`)
		case r.URL.Path == "/openapi/v3":
			reply(w, `{"paths":{"apis/work.open-cluster-management.io/v1":{"serverRelativeURL":"/openapi/v3/works"}}}`)
		case r.URL.Path == "/openapi/v3/works":
			reply(w, `{"components":{"schemas":{"io.open-cluster-management.work.v1.ManifestWork":
				{"properties":{"spec":{"properties":{"manifestConfigs":{"items":{"properties":{"`+hub.workField+`":{}}}}}}}}}}}`)
		default:
			http.NotFound(w, r)
		}
	})), asked
}

func TestDiscover(t *testing.T) {
	for name, tt := range map[string]struct {
		hub  served
		want Hub
		age  time.Duration
	}{
		"ACM 2.13":                    {oldHub, Hub{AddOnAPI: V1alpha1}, 2 * time.Minute},
		"ACM 2.16":                    {newHub, Hub{AddOnAPI: V1beta1, WatchFeedback: true}, 0},
		"only some CRDs are upgraded": {served{v1beta1: AddOnResources[:1], workField: newHub.workField}, Hub{AddOnAPI: V1alpha1, WatchFeedback: true}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			client, _ := discoveryOf(t, tt.hub)
			hub, err := Discover(client)
			require.NoError(t, err)
			assert.Equal(t, tt.want, hub)
			assert.Equal(t, tt.age, hub.FeedbackAge())
		})
	}
	client, _ := discoveryOf(t, served{down: true})
	_, err := Discover(client)
	assert.Error(t, err, "a hub that does not answer must not pass for an old one")
}

func TestAwaitUpgrade(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	client, asked := discoveryOf(t, oldHub, served{down: true}, oldHub, newHub)
	require.ErrorIs(t, Hub{AddOnAPI: V1alpha1}.AwaitUpgrade(ctx, client, time.Millisecond), ErrUpgraded)
	assert.EqualValues(t, 4, asked.Load(), "an outage is no upgrade")

	require.NoError(t, Hub{AddOnAPI: V1beta1, WatchFeedback: true}.AwaitUpgrade(ctx, client, time.Millisecond))
	assert.EqualValues(t, 4, asked.Load(), "a new hub is not asked again")

	cancel()
	assert.NoError(t, Hub{AddOnAPI: V1alpha1}.AwaitUpgrade(ctx, client, time.Hour))
}
