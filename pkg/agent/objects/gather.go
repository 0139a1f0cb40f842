package objects

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/argocd"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/pass"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/read"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// argoCDVersion is the version at which instances are read.
var argoCDVersion = ArgoCDKind.WithVersion("v1beta1")

// Concern is the concern that reports ObjectsReady.
type Concern struct {
	// Allowed are the kinds that items may have.
	Allowed   kinds.List
	Discovery discovery.ServerResourcesInterface
	// RunOperator runs the operator's concern, which sets [pass.State.Operator]. Its result is not applied.
	RunOperator func(context.Context, read.Reader, *pass.State) (action.Result, error)

	apis    apiCache
	history history
	search  leftoverSearch
}

// Run reads the cluster and calls [Decide]. A failed read affects only the objects that it was for.
func (c *Concern) Run(ctx context.Context, reader read.Reader, p *pass.State) (*Decision, error) {
	if len(p.Spec.Objects.Items) == 0 && c.search.findsNothing(ctx, reader.Live(), p, c.Allowed) {
		c.history.markExisted(p.Install, nil)
		return &Decision{}, nil
	}
	items, err := Parse(p.Spec.Objects.Items)
	if err != nil {
		return nil, err
	}
	c.apis.refresh(c.Discovery, p, c.Allowed, items)
	s := &Snapshot{
		Allowed: c.Allowed, Items: items, Window: p.Window, WaitingSince: c.history.waitingSince(p), Now: p.Now, Patience: p.Patience,
	}
	for i := range items {
		c.readItem(ctx, reader, &items[i])
	}
	c.history.markExisted(p.Install, items)
	readErr := c.readLabelled(ctx, reader, s)
	inUse := len(items) > 0 || len(s.Leftovers()) > 0
	if inUse {
		// The operator's concern runs after this one, so get its state now. That concern reports any error.
		if _, err := c.RunOperator(ctx, reader.Cached(), p); err == nil {
			s.Operator = &Operator{
				Namespace: p.Operator.Namespace, Ready: p.Operator.Ready,
				CreatesDefaultInstance: p.ExpectsDefaultInstance(),
			}
		}
		readErr = errors.Join(readErr, readDependents(ctx, reader, p, s))
	}
	failed := readErr != nil || slices.ContainsFunc(items, func(item Item) bool { return item.Err != nil })
	if p.MayBeNewCRD(readErr) && p.MayRetry {
		return nil, readErr
	}

	decision := decideWithInstances(ctx, reader, p, s)
	c.history.waiting = decision.Waiting
	if readErr != nil && (inUse || meta.FindStatusCondition(p.Install.Status.Conditions, v1alpha1.ConditionObjectsReady) != nil) {
		decision.Findings = append(decision.Findings, action.NewFinding(action.Unknown, v1alpha1.ReasonObservationFailed, "looking for objects to prune: %v", readErr))
	}
	if failed || inUse && s.Operator == nil {
		decision.Recheck(p.Now.Add(pass.RetryRead))
	}
	if c.apis.lagging {
		decision.Recheck(p.Now.Add(pass.RetryStale))
	}
	return decision, nil
}

// readItem reads an item's object. It watches only that object, so that the agent's memory does not grow with the
// cluster.
func (c *Concern) readItem(ctx context.Context, reader read.Reader, item *Item) {
	id := IDOf(item.Manifest)
	if item.API, item.Err = c.apis.apis[id.Kind], c.apis.errs[id.Kind]; !item.Readable() {
		return
	}
	found, err := read.Unstructured(ctx, reader, item.Manifest.GroupVersionKind(), read.Query{Namespace: id.Namespace, Name: id.Name})
	if len(found) > 0 {
		item.Live = found[0]
	} else if err == nil && id.Namespace != "" {
		var namespace *corev1.Namespace
		namespace, err = read.Get[corev1.Namespace](ctx, reader, "", id.Namespace)
		item.NamespaceActive = namespace != nil && namespace.DeletionTimestamp == nil
	}
	item.Err = err
}

// readInstances returns the Argo CD instances of a namespace, with their workloads and pods.
func readInstances(ctx context.Context, reader read.Reader, p *pass.State, namespace string) ([]*Instance, error) {
	// Check the shared informer first, so that a namespace with no instance starts no new informer.
	if known, err := argocd.ReadInstances(ctx, reader, p, read.Query{Namespace: namespace}); len(known) == 0 {
		return nil, err
	}
	found, err := read.Unstructured(ctx, reader, argoCDVersion, read.Query{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	workloads, err := workload.List(ctx, reader, namespace)
	if err != nil {
		return nil, err
	}
	pods, err := read.List[corev1.Pod](ctx, reader, read.Query{Namespace: namespace})
	var instances []*Instance
	for _, obj := range found {
		instances = append(instances, NewInstance(obj, workloads, pods))
	}
	return instances, err
}

// decideWithInstances calls [Decide]. If a write may restart Argo CD while that is not allowed, it reads the instances
// concerned and decides again.
func decideWithInstances(ctx context.Context, reader read.Reader, p *pass.State, s *Snapshot) *Decision {
	decision := Decide(p.Spec, s)
	if len(decision.NeedsInstances) == 0 {
		return decision
	}
	s.Instances = map[string][]*Instance{}
	var failure error
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(decision.NeedsInstances))) {
		instances, err := readInstances(ctx, reader, p, namespace)
		if failure = errors.Join(failure, err); err == nil {
			s.Instances[namespace] = instances
		}
	}
	if decision = Decide(p.Spec, s); failure != nil {
		decision.Findings = append(decision.Findings, action.NewFinding(action.Unknown, v1alpha1.ReasonObservationFailed, "reading Argo CD: %v", failure))
		decision.Recheck(p.Now.Add(pass.RetryRead))
	}
	return decision
}
