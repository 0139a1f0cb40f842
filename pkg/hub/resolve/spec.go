// Package resolve works out what a policy means for one cluster, and whether it may be applied
// there. It reads nothing, so the manager and a command-line tool get the same answers.
package resolve

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta2 "open-cluster-management.io/api/cluster/v1beta2"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/hub/templates"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/validation"
)

// Resolver resolves one spec for any number of clusters. It remembers each cluster's answer for as
// long as the inputs stay the same, so keep it for as long as the spec does. It is not safe for
// concurrent use.
type Resolver struct {
	policy *metav1.ObjectMeta
	rules  ObjectRules
	// content is the spec if it has no template, and document is the spec if it has.
	content  *content
	document *templates.Document
	// err is set if the spec can be resolved for no cluster.
	err  error
	memo memo
}

// content is the part of a policy's spec that goes to its clusters.
type content struct {
	v1alpha1.Settings `json:",inline"`
	ClusterInfo       v1alpha1.ClusterInfo `json:"clusterInfo,omitzero"`
}

// NewResolver prepares a spec, present or past, of the policy with that metadata. It shares no
// memory with either. What is wrong with the spec is reported by [Resolver.Resolve].
func NewResolver(policy *metav1.ObjectMeta, spec *v1alpha1.GitOpsPolicySpec, rules ObjectRules) *Resolver {
	r := &Resolver{policy: policy.DeepCopy(), rules: rules, memo: newMemo()}
	// The manager's own record must not change what a template yields.
	delete(r.policy.Annotations, v1alpha1.RolloutRecordAnnotation)
	r.err = r.prepare(spec.DeepCopy())
	return r
}

// Earlier returns a function that resolves one earlier spec of a policy for any cluster. That returns nil
// if it cannot, or if the spec reads the hub: what it reads there today may be what halted the rollout.
func Earlier(policy *metav1.ObjectMeta, rules ObjectRules) func(*v1alpha1.GitOpsPolicySpec, *clusterv1.ManagedCluster) *v1alpha1.GitOpsInstallSpec {
	var resolver *Resolver
	return func(spec *v1alpha1.GitOpsPolicySpec, cluster *clusterv1.ManagedCluster) *v1alpha1.GitOpsInstallSpec {
		if resolver == nil {
			resolver = NewResolver(policy, spec, rules)
		}
		if cluster == nil || resolver.ReadsHub() {
			return nil
		}
		install, _ := resolver.Resolve(cluster, nil)
		return install
	}
}

func (r *Resolver) prepare(spec *v1alpha1.GitOpsPolicySpec) error {
	c := &content{Settings: spec.Settings, ClusterInfo: spec.ClusterInfo}
	encoded, err := json.Marshal(c)
	if err != nil {
		return fmt.Errorf("encoding the spec: %w", err)
	}
	if !templates.Present(encoded) {
		r.content = c
		return r.rules.apply(&c.Objects)
	}
	var decoded map[string]any
	if err := utiljson.Unmarshal(encoded, &decoded); err != nil {
		return fmt.Errorf("decoding the spec: %w", err)
	}
	r.document, err = templates.Parse(decoded, field.NewPath("spec"), templateRule)
	return err
}

func templateRule(path string) templates.Rule {
	// The GitOpsTarget's schema would refuse a longer value.
	const maxLength = 1024
	switch {
	case strings.HasPrefix(path, "spec.objects.items["):
		return templates.Rule{Typed: true}
	case strings.HasPrefix(path, "spec.clusterInfo.data."), strings.HasPrefix(path, "spec.operator.config."):
		return templates.Rule{}
	default:
		return templates.Rule{MaxLength: maxLength}
	}
}

// Err returns what keeps the spec from being resolved for any cluster, as far as that shows without one.
func (r *Resolver) Err() error { return r.err }

// ReadsHub reports whether the spec's templates read ConfigMaps, or look up the ManagedCluster.
func (r *Resolver) ReadsHub() bool { return r.document != nil && r.document.ReadsHub() }

// Resolve returns the spec as one cluster would get it: with its templates resolved, filled in,
// validated and stamped with its revision. The result is shared, and must be copied before it is
// changed. The ConfigMaps are those of the policy's namespace, and may be nil unless ReadsHub.
func (r *Resolver) Resolve(cluster *clusterv1.ManagedCluster, configMaps templates.ConfigMaps) (*v1alpha1.GitOpsInstallSpec, error) {
	if r.err != nil {
		return nil, r.err
	}
	in := templates.Inputs{Policy: r.policy, Cluster: cluster, ConfigMaps: configMaps}
	if known := r.memo.recall(in); known != nil {
		return known.spec, known.err
	}
	if err := r.memo.exhausted(in); err != nil {
		return nil, err
	}
	c, reads, err := r.render(in)
	var spec *v1alpha1.GitOpsInstallSpec
	if err == nil {
		spec, err = complete(c, cluster)
	}
	r.memo.record(cluster, &answer{spec: spec, err: err, reads: reads})
	return spec, err
}

// Retain forgets the answers for all other clusters.
func (r *Resolver) Retain(keep func(cluster string) bool) { r.memo.retain(keep) }

func (r *Resolver) render(in templates.Inputs) (*content, templates.Reads, error) {
	if r.document == nil {
		return r.content, templates.Reads{}, nil
	}
	resolved, reads, err := r.document.Resolve(in)
	if err != nil {
		return nil, reads, err
	}
	encoded, err := json.Marshal(resolved)
	if err != nil {
		return nil, reads, fmt.Errorf("encoding the resolved spec: %w", err)
	}
	c := &content{}
	if err := utiljson.Unmarshal(encoded, c); err != nil {
		return nil, reads, fmt.Errorf("decoding the resolved spec: %w", err)
	}
	return c, reads, r.rules.apply(&c.Objects)
}

func complete(c *content, cluster *clusterv1.ManagedCluster) (*v1alpha1.GitOpsInstallSpec, error) {
	spec := &v1alpha1.GitOpsInstallSpec{
		Settings: c.Settings,
		ClusterInfo: v1alpha1.ResolvedClusterInfo{
			ClusterInfo:  c.ClusterInfo,
			ClusterName:  cluster.Name,
			APIServerURL: apiServerURL(cluster),
		},
	}
	spec.ClusterInfo.Environment = cmp.Or(spec.ClusterInfo.Environment, cluster.Labels[clusterv1beta2.ClusterSetLabel])

	if err := validation.Spec(spec); err != nil {
		return nil, err
	}
	revision, err := spec.Digest()
	if err != nil {
		return nil, err
	}
	spec.Revision = revision
	return spec, nil
}

func apiServerURL(cluster *clusterv1.ManagedCluster) string {
	for _, config := range cluster.Spec.ManagedClusterClientConfigs {
		if config.URL != "" {
			return config.URL
		}
	}
	return ""
}
