package olm

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
)

const (
	indexTimeout = 15 * time.Second
	minIndexAge  = 2 * time.Second
	maxIndexAge  = 30 * time.Minute
	indexBackoff = 3
)

// indexCache caches the index, since the PackageManifest API cannot be watched.
type indexCache struct {
	// key identifies the query, and epoch is the [CatalogEpoch] at the time.
	key, epoch string
	// generation is that of the GitOpsInstall. The index is read again after an edit.
	generation int64
	index      Index
	// age is the current interval between reads, and expires is when the next is due.
	age     time.Duration
	expires time.Time
	// suspect is the digest of an index that may be out of date, because a catalog has changed since it was first
	// seen.
	suspect string
}

func (c *indexCache) valid(key, epoch string, now time.Time) bool {
	return c.key == key && c.epoch == epoch && now.Before(c.expires)
}

// store caches an index. OLM's package server lags behind the catalogs, so after a catalog may have changed, the index
// is read again at growing intervals until its content differs.
func (c *indexCache) store(key, epoch string, index Index, now time.Time) {
	switch {
	case c.key != key:
		*c = indexCache{key: key, age: minIndexAge}
	case c.epoch != epoch:
		c.age, c.suspect = minIndexAge, c.index.Digest()
	case !now.Before(c.expires):
		c.age = min(c.age*indexBackoff, maxIndexAge)
	}
	if len(index.Packages) < len(c.index.Packages) {
		c.age, c.suspect = minIndexAge, index.Digest() // A catalog is missing from the index, probably only briefly.
	}
	c.epoch, c.index, c.expires = epoch, index, now.Add(c.age)
	if len(index.Packages) > 0 && index.Digest() != c.suspect {
		c.suspect, c.expires = "", now.Add(maxIndexAge)
	}
}

// read returns the index. A live reader gets a fresh one, so that no InstallPlan is approved on an old listing.
func (c *indexCache) read(ctx context.Context, reader read.Reader, p *pass.State, s *Snapshot) Index {
	pkg := p.Spec.Operator.PackageName()
	key, epoch := fmt.Sprint(p.Install.UID, s.OperatorNamespace, pkg), CatalogEpoch(s.Catalogs)
	if !reader.IsLive() && c.valid(key, epoch, p.Now) && c.generation == p.Install.Generation {
		return c.index
	}
	ctx, cancel := context.WithTimeout(ctx, indexTimeout)
	defer cancel()
	manifests, err := read.List[foreign.PackageManifest](ctx, reader.Live(), read.Query{Namespace: s.OperatorNamespace, Name: pkg})
	if err != nil {
		logr.FromContextOrDiscard(ctx).Info("Going on without the PackageManifest API", "cause", err.Error())
	}
	index := Index{Available: err == nil}
	if err != nil && !apierrors.IsNotFound(err) {
		index.FailingSince = cmp.Or(c.index.FailingSince, p.Now)
	}
	for _, manifest := range manifests {
		index.Packages = append(index.Packages, NewPackage(manifest))
	}
	c.store(key, epoch, index, time.Now())
	c.generation = p.Install.Generation
	return index
}
