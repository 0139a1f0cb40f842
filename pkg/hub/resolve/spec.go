// Package resolve works out what a policy means for one cluster, and whether it may be applied
// there. It reads nothing, so the manager and a command-line tool get the same answers.
package resolve

import (
	"cmp"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/validation"
)

// Resolver resolves one spec for any number of clusters. It remembers each cluster's result for as
// long as the inputs stay the same, so keep it until the spec changes. It is not safe for concurrent
// use, but two Resolvers share nothing.
type Resolver struct {
	policy *metav1.ObjectMeta
	// Either plain or templated is the spec, by whether it has a template.
	plain     *content
	templated *templated
	// err is set if the spec can be resolved for no cluster.
	err error

	memo                       memo
	validator                  validation.Validator
	digester, approvedDigester digester
}

// content is the part of a policy's spec that goes to its clusters.
type content struct {
	v1alpha1.Settings `json:",inline"`
	ClusterInfo       v1alpha1.ClusterInfo `json:"clusterInfo,omitzero"`
}

// NewResolver prepares a spec, present or past, of the policy with that metadata. It shares no
// memory with either. What is wrong with the spec is reported by [Resolver.Resolve].
func NewResolver(policy *metav1.ObjectMeta, spec *v1alpha1.GitOpsPolicySpec, rules ObjectRules) *Resolver {
	r := &Resolver{policy: policy.DeepCopy(), memo: newMemo()}
	// The manager's own record must not change what a template yields.
	delete(r.policy.Annotations, v1alpha1.RolloutRecordAnnotation)
	r.err = r.prepare(spec.DeepCopy(), rules)
	return r
}

// Earlier returns a function that resolves one earlier spec of a policy for any cluster. The function
// returns nil if the spec cannot be resolved, or if it reads the hub: a ConfigMap's present value may be
// the very change that halted the rollout.
func Earlier(policy *metav1.ObjectMeta, rules ObjectRules, approved []string,
) func(*v1alpha1.GitOpsPolicySpec, *clusterv1.ManagedCluster) *v1alpha1.GitOpsInstallSpec {
	var resolver *Resolver
	return func(spec *v1alpha1.GitOpsPolicySpec, cluster *clusterv1.ManagedCluster) *v1alpha1.GitOpsInstallSpec {
		if resolver == nil {
			resolver = NewResolver(policy, spec, rules)
		}
		if cluster == nil || resolver.ReadsHub() {
			return nil
		}
		result, _ := resolver.result(cluster, nil, approved)
		return result.Install
	}
}

// prepare does the work that is the same for every cluster.
func (r *Resolver) prepare(spec *v1alpha1.GitOpsPolicySpec, rules ObjectRules) error {
	if err := cmp.Or(checkRecordedSize(spec), CheckFreezes(spec.Freezes)); err != nil {
		return err
	}
	c := content{Settings: spec.Settings, ClusterInfo: spec.ClusterInfo}
	if err := rules.apply(&c.Objects); err != nil {
		return err
	}
	encoded, err := json.Marshal(&c)
	if err != nil {
		return fmt.Errorf("encoding the spec: %w", err)
	}
	if templates.Present(encoded) {
		r.templated, err = parseTemplated(c, rules)
		return err
	}
	r.plain = &c
	return r.complete(r.plain, &clusterv1.ManagedCluster{}, r.validator.Spec).err
}

// CheckFreezes makes the checks of a policy's freezes that its schema cannot.
func CheckFreezes(freezes []v1alpha1.Freeze) error {
	for i := range freezes {
		if _, err := metav1.LabelSelectorAsSelector(freezes[i].Clusters); err != nil {
			return fmt.Errorf("spec.freezes[%d].clusters: %w", i, err)
		}
	}
	return nil
}

// Err returns what is wrong with the spec for every cluster. Errors that depend on a template's result are not included.
func (r *Resolver) Err() error { return r.err }

// ReadsHub reports whether the spec's templates read ConfigMaps, or look up the ManagedCluster.
func (r *Resolver) ReadsHub() bool {
	return r.err == nil && r.templated != nil && r.templated.document.ReadsHub()
}

// Resolve returns the spec as one cluster would get it: with its templates resolved, filled in,
// validated and stamped with its revision. The result is shared, and must be copied before it is
// changed. The ConfigMaps are those of the policy's namespace, and may be nil unless ReadsHub.
func (r *Resolver) Resolve(cluster *clusterv1.ManagedCluster, configMaps templates.ConfigMaps) (*v1alpha1.GitOpsInstallSpec, error) {
	result, err := r.result(cluster, configMaps, nil)
	return result.Install, err
}

// result is like Resolve, under some approved versions.
func (r *Resolver) result(cluster *clusterv1.ManagedCluster, configMaps templates.ConfigMaps, approved []string) (Result, error) {
	if r.err != nil {
		return Result{}, r.err
	}
	in := templates.Inputs{Policy: r.policy, Cluster: cluster, ConfigMaps: configMaps}
	known := r.memo.get(in)
	if known == nil {
		if err := r.memo.tooManyOverLimit(in); err != nil {
			return Result{}, err
		}
		known = r.resolve(in)
		r.memo.put(cluster, known)
	}
	if known.err != nil {
		return Result{}, known.err
	}
	spec, err := r.approved(known, approved)
	return Result{Install: spec, MinVersion: known.minVersion}, err
}

// Knows reports whether [Resolver.Resolve] would return at once, without resolving the spec.
func (r *Resolver) Knows(cluster *clusterv1.ManagedCluster, configMaps templates.ConfigMaps) bool {
	in := templates.Inputs{Policy: r.policy, Cluster: cluster, ConfigMaps: configMaps}
	return r.err != nil || r.memo.get(in) != nil || r.memo.tooManyOverLimit(in) != nil
}

// Forget drops the result for a cluster.
func (r *Resolver) Forget(cluster string) { r.memo.forget(cluster) }

func (r *Resolver) resolve(in templates.Inputs) *resolution {
	if r.templated == nil {
		return r.complete(r.plain, in.Cluster, validation.Cluster)
	}
	c, reads, err := r.templated.render(in)
	if err != nil {
		return &resolution{err: err, reads: reads}
	}
	result := r.complete(c, in.Cluster, r.validator.Spec)
	result.reads = reads
	return result
}

// complete adds what the hub knows about a cluster, checks the spec and gives it its revision.
func (r *Resolver) complete(c *content, cluster *clusterv1.ManagedCluster, validate func(*v1alpha1.GitOpsInstallSpec) error) *resolution {
	spec := &v1alpha1.GitOpsInstallSpec{
		Settings: c.Settings,
		ClusterInfo: v1alpha1.ResolvedClusterInfo{
			ClusterInfo:  c.ClusterInfo,
			ClusterName:  cluster.Name,
			APIServerURL: apiServerURL(cluster),
		},
	}
	spec.ClusterInfo.Environment = cmp.Or(spec.ClusterInfo.Environment, cluster.Labels[clusterv1beta2.ClusterSetLabel])

	// The hub applies minVersion by itself, so that a change of it waits for no rollout.
	delivered := *spec
	delivered.Operator.MinVersion = ""
	revision, size, err := r.digester.digest(&delivered)
	if err == nil {
		err = checkResolvedSize(size)
	}
	if err == nil {
		err = validate(spec)
	}
	if err != nil {
		return &resolution{err: err}
	}
	delivered.Revision = revision
	return &resolution{spec: &delivered, minVersion: spec.Operator.MinVersion}
}

func apiServerURL(cluster *clusterv1.ManagedCluster) string {
	for _, config := range cluster.Spec.ManagedClusterClientConfigs {
		if config.URL != "" {
			return config.URL
		}
	}
	return ""
}
