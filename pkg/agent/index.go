package agent

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
)

const (
	indexTimeout = 15 * time.Second
	minIndexAge  = 2 * time.Second
	maxIndexAge  = 30 * time.Minute
	indexBackoff = 3
)

// indexCache keeps the last answer of the PackageManifest API, which cannot be watched.
type indexCache struct {
	// key says what was asked, and epoch how the catalogs stood then.
	key, epoch string
	// generation is that of the GitOpsInstall. An edit of the policy is a reason to ask again.
	generation int64
	index      olm.Index
	// age is how long the answer holds, and expires is when that ends.
	age     time.Duration
	expires time.Time
	// suspect is the digest of an answer that may be out of date, because the catalogs have changed since.
	suspect string
}

func (c *indexCache) holds(key, epoch string, now time.Time) bool {
	return c.key == key && c.epoch == epoch && now.Before(c.expires)
}

// store keeps an answer. OLM's package server lags behind the catalogs, so after one may have
// changed, the question is soon asked again, and then ever less often, until the answer differs.
func (c *indexCache) store(key, epoch string, index olm.Index, now time.Time) {
	switch {
	case c.key != key:
		*c = indexCache{key: key, age: minIndexAge}
	case c.epoch != epoch:
		c.age, c.suspect = minIndexAge, c.index.Digest()
	case !now.Before(c.expires):
		c.age = min(c.age*indexBackoff, maxIndexAge)
	}
	if len(index.Packages) < len(c.index.Packages) {
		c.age, c.suspect = minIndexAge, index.Digest() // A catalog has dropped out, and will be back.
	}
	c.epoch, c.index, c.expires = epoch, index, now.Add(c.age)
	if len(index.Packages) > 0 && index.Digest() != c.suspect {
		c.suspect, c.expires = "", now.Add(maxIndexAge)
	}
}

// readIndex returns the index. A live reader gets a fresh one, so that no plan is approved on an old listing.
func (r *reconciler) readIndex(ctx context.Context, reader watch.Reader, p *pass, s *olm.Snapshot) olm.Index {
	pkg := p.spec.Operator.PackageName()
	key, epoch := fmt.Sprint(p.install.UID, s.OperatorNamespace, pkg), olm.CatalogEpoch(s.Catalogs)
	if !reader.IsLive() && r.index.holds(key, epoch, p.now) && r.index.generation == p.install.Generation {
		return r.index.index
	}
	ctx, cancel := context.WithTimeout(ctx, indexTimeout)
	defer cancel()
	manifests, err := watch.List[foreign.PackageManifest](ctx, r.watches.Live(), watch.Query{Namespace: s.OperatorNamespace, Name: pkg})
	if err != nil {
		log.FromContext(ctx).Info("Going on without the PackageManifest API", "cause", err.Error())
	}
	index := olm.Index{Available: err == nil}
	if err != nil && !apierrors.IsNotFound(err) {
		index.FailingSince = cmp.Or(r.index.index.FailingSince, p.now)
	}
	for _, manifest := range manifests {
		index.Packages = append(index.Packages, olm.NewPackage(manifest))
	}
	r.index.store(key, epoch, index, time.Now())
	r.index.generation = p.install.Generation
	return index
}
