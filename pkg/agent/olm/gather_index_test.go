package olm

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

func TestTheIndexIsReadOftenOnlyWhileItMayBeOutOfDate(t *testing.T) {
	listing := func(versions string) Index {
		return Index{Available: true, Packages: []*Package{{Channels: map[string]operatorversion.Channel{"latest": operatorversion.ParseChannel(versions)}}}}
	}
	var cache indexCache
	now := time.Now()
	for _, step := range []struct {
		what, epoch string
		index       Index
		valid       time.Duration
	}{
		{"the first answer", "a", listing("1.0.0"), maxIndexAge},
		{"the same after a catalog has restarted", "b", listing("1.0.0"), 2 * time.Second},
		{"and again", "b", listing("1.0.0"), 6 * time.Second},
		{"the new content", "b", listing("1.0.0 1.0.1"), maxIndexAge},
		{"a failure", "b", Index{}, 2 * time.Second},
		{"and another", "b", Index{}, 6 * time.Second},
		{"an answer again", "b", listing("1.0.0 1.0.1"), maxIndexAge},
	} {
		cache.store("key", step.epoch, step.index, now)
		assert.Equal(t, step.valid, cache.expires.Sub(now), step.what)
		assert.True(t, cache.valid("key", step.epoch, now), step.what)
		now = cache.expires
	}
}
