package agent

import (
	"context"
	"errors"
	"slices"

	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/objects"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/olm"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/watch"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/kinds"
)

// decideObjects goes on after a failed read, which holds up only the objects that it is about.
func (r *reconciler) decideObjects(ctx context.Context, reader watch.Reader, p *pass) (action.Result, error) {
	if len(p.spec.Objects.Items) == 0 && r.search.findsNothing(ctx, r.watches.Live(), p, r.ObjectKinds) {
		r.waiting.recall(p.install, nil)
		return action.Result{}, nil
	}
	items, err := objects.Parse(p.spec.Objects.Items)
	if err != nil {
		return action.Result{}, err
	}
	r.apis.refresh(p, r.ObjectKinds, items)
	s := &objects.Snapshot{
		Allowed: r.ObjectKinds, Items: items, Window: p.window, WaitingSince: r.waiting.start(p, r.Patience), Now: p.now, Patience: r.Patience,
	}
	for i := range items {
		r.readItem(ctx, reader, &items[i])
	}
	r.waiting.recall(p.install, items)
	unread := r.readLabelled(ctx, reader, s)
	inUse := len(items) > 0 || len(s.Leftovers()) > 0
	if inUse {
		// This concern comes before the operator's, which reports any failure to look at it.
		if _, err := r.decideOperator(ctx, reader.Cached(), p); err == nil {
			s.Operator = &objects.Operator{
				Namespace: p.operator.Namespace, Ready: p.operator.Ready,
				CreatesDefaultInstance: p.has(foreign.GitopsServiceCRD) && !p.operator.DefaultInstanceDisabled,
			}
		}
		unread = errors.Join(unread, readTenants(ctx, reader, p, s))
	}
	failed := unread != nil || slices.ContainsFunc(items, func(item objects.Item) bool { return item.Err != nil })
	if p.starting(unread) && r.stale < maxStale {
		return action.Result{}, unread
	}

	decision := decideWithInstances(ctx, reader, p, s)
	r.waiting.goesOn = decision.Waiting
	if unread != nil && (inUse || meta.FindStatusCondition(p.install.Status.Conditions, v1alpha1.ConditionObjectsReady) != nil) {
		decision.Findings = append(decision.Findings, action.NewFinding(action.Unknown, v1alpha1.ReasonObservationFailed, "looking for objects to prune: %v", unread))
	}
	if failed || inUse && s.Operator == nil {
		decision.Recheck(p.now.Add(retryRead))
	}
	if r.apis.unsure {
		decision.Recheck(p.now.Add(retryStale))
	}
	r.withhold(ctx, p, decision)
	return decision.Result(), nil
}

// withhold turns into findings the actions that the agent is backing off from, so that the rest are made.
func (r *reconciler) withhold(ctx context.Context, p *pass, d *objects.Decision) {
	d.Actions = slices.DeleteFunc(d.Actions, func(act action.Action) bool {
		if fight := r.fights.lost(act, p.now); fight != nil {
			d.Findings = append(d.Findings, r.nameRival(ctx, fight, act))
			d.Recheck(fight.resume())
			return true
		}
		refusal, held := r.fights.refused.holds(act, p.now)
		if held {
			d.Findings = append(d.Findings, refusal.finding)
			d.Recheck(refusal.retry)
		}
		return held
	})
}

// readItem watches the one object, so that the agent's memory does not grow with the cluster.
func (r *reconciler) readItem(ctx context.Context, reader watch.Reader, item *objects.Item) {
	id := objects.IDOf(item.Manifest)
	if item.API, item.Err = r.apis.apis[id.Kind], r.apis.errs[id.Kind]; !item.Readable() {
		return
	}
	prototype := &unstructured.Unstructured{}
	prototype.SetGroupVersionKind(item.Manifest.GroupVersionKind())
	found, err := reader.Objects(ctx, prototype, watch.Query{Namespace: id.Namespace, Name: id.Name})
	if len(found) > 0 {
		item.Live, _ = found[0].(*unstructured.Unstructured)
	} else if err == nil && id.Namespace != "" {
		var namespace *corev1.Namespace
		namespace, err = watch.Get[corev1.Namespace](ctx, reader, "", id.Namespace)
		item.NamespaceActive = namespace != nil && namespace.DeletionTimestamp == nil
	}
	item.Err = err
}

func (r *reconciler) readLabelled(ctx context.Context, reader watch.Reader, s *objects.Snapshot) (failure error) {
	for _, kind := range r.ObjectKinds {
		failure = errors.Join(failure, r.apis.errs[kind.GroupKind])
		if versions := r.apis.apis[kind.GroupKind].Versions; len(versions) > 0 {
			found, err := watch.Metadata(ctx, reader, kind.WithVersion(versions[0]), watch.Query{Labels: objects.CreatedForItemLabel})
			s.Labelled, failure = append(s.Labelled, found...), errors.Join(failure, err)
		}
	}
	return failure
}

// leftoverSearch spares a policy with no items the discovery, and a watch of every allowed kind.
// Objects get their label only as items, so if a spec finds none, none appears while it lasts.
type leftoverSearch struct {
	uid        types.UID
	generation int64
	nothing    bool
}

// findsNothing looks once for each spec. It reports false if it cannot be sure.
func (s *leftoverSearch) findsNothing(ctx context.Context, live watch.Reader, p *pass, allowed kinds.List) bool {
	if s.uid == p.install.UID && s.generation == p.install.Generation {
		return s.nothing
	}
	mayHaveSome := func(kind kinds.Kind) bool {
		known, ok := knownKinds[kind.GroupKind]
		if !ok {
			return true
		}
		if known.custom && !p.has(crdName(kind)) {
			return false
		}
		found, err := watch.Metadata(ctx, live, kind.WithVersion(known.version), watch.Query{Labels: objects.CreatedForItemLabel})
		return err != nil || len(found) > 0
	}
	*s = leftoverSearch{uid: p.install.UID, generation: p.install.Generation, nothing: !slices.ContainsFunc(allowed, mayHaveSome)}
	return s.nothing
}

// tenantQuery is a search of a namespace. It is skipped on a cluster that lacks its CRD.
type tenantQuery struct {
	crd  string
	kind schema.GroupVersionKind
	watch.Query
}

// tenantQueries find what must not go down with a Namespace or an ArgoCD.
var tenantQueries = map[schema.GroupKind][]tenantQuery{
	objects.NamespaceKind: {
		{kind: appsv1.SchemeGroupVersion.WithKind("Deployment"), Query: watch.Query{Name: Name}},
		{crd: subscriptionCRD, kind: operatorsv1alpha1.SchemeGroupVersion.WithKind(operatorsv1alpha1.SubscriptionKind)},
		{crd: subscriptionCRD, kind: operatorsv1alpha1.SchemeGroupVersion.WithKind(operatorsv1alpha1.ClusterServiceVersionKind), Query: originalCSVs},
		{crd: foreign.ArgoCDCRD, kind: olm.Operands[foreign.ArgoCDCRD]},
	},
	objects.ArgoCDKind: {{crd: olm.ApplicationCRD, kind: olm.Operands[olm.ApplicationCRD]}},
}

func readTenants(ctx context.Context, reader watch.Reader, p *pass, s *objects.Snapshot) (failure error) {
	s.Dependents = map[objects.ID][]string{}
	for _, leftover := range s.Leftovers() {
		id := objects.IDOf(leftover)
		var tenants []string
		var unread error
		for _, q := range tenantQueries[id.Kind] {
			if q.crd != "" && !p.has(q.crd) {
				continue
			}
			if q.Namespace = id.Namespace; id.Kind == objects.NamespaceKind {
				q.Namespace = id.Name
			}
			found, err := watch.Metadata(ctx, reader, q.kind, q.Query)
			unread = errors.Join(unread, err)
			for _, tenant := range found {
				tenants = append(tenants, objects.IDOf(tenant).String())
			}
		}
		if failure = errors.Join(failure, unread); unread == nil {
			s.Dependents[id] = tenants
		}
	}
	return failure
}

// readRestartable returns the instances of a namespace, with what tells whether they serve.
func readRestartable(ctx context.Context, reader watch.Reader, p *pass, namespace string) ([]*objects.Instance, error) {
	// This shares the operator's watch, and spares a namespace with no instance the others.
	if known, err := readInstances(ctx, reader, p, watch.Query{Namespace: namespace}); len(known) == 0 {
		return nil, err
	}
	prototype := &unstructured.Unstructured{}
	prototype.SetGroupVersionKind(objects.ArgoCDKind.WithVersion(knownKinds[objects.ArgoCDKind].version))
	found, err := reader.Objects(ctx, prototype, watch.Query{Namespace: namespace})
	if err != nil {
		return nil, err
	}
	workloads, err := readWorkloads(ctx, reader, namespace)
	if err != nil {
		return nil, err
	}
	pods, err := watch.List[corev1.Pod](ctx, reader, watch.Query{Namespace: namespace})
	var instances []*objects.Instance
	for _, obj := range found {
		if whole, ok := obj.(*unstructured.Unstructured); ok {
			instances = append(instances, objects.NewInstance(whole, workloads, pods))
		}
	}
	return instances, err
}

// decideWithInstances reads only the instances that a write would restart, and only while it waits.
func decideWithInstances(ctx context.Context, reader watch.Reader, p *pass, s *objects.Snapshot) *objects.Decision {
	decision := objects.Decide(p.spec, s)
	if len(decision.NeedsInstances) == 0 {
		return decision
	}
	s.Instances = map[string][]*objects.Instance{}
	var failure error
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(decision.NeedsInstances))) {
		instances, err := readRestartable(ctx, reader, p, namespace)
		if failure = errors.Join(failure, err); err == nil {
			s.Instances[namespace] = instances
		}
	}
	if decision = objects.Decide(p.spec, s); failure != nil {
		decision.Findings = append(decision.Findings, action.NewFinding(action.Unknown, v1alpha1.ReasonObservationFailed, "reading Argo CD: %v", failure))
		decision.Recheck(p.now.Add(retryRead))
	}
	return decision
}
