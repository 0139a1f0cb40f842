package olm

import (
	"cmp"
	"slices"
	"strings"

	operatorsv1 "github.com/operator-framework/api/pkg/operators/v1"
	operatorsv1alpha1 "github.com/operator-framework/api/pkg/operators/v1alpha1"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/action"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/foreign"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/sliceutil"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/text"
)

// copiedAnnotation, on the namespace that the operator is to move to, lists the Secrets and ConfigMaps that an admin
// has put there for the Subscription's config. The agent cannot read them. Its prefix is not the agent's own, so that
// an item of a policy's objects may set it.
const copiedAnnotation = "move." + v1alpha1.Group + "/copied"

func moveWaits(message string, args ...any) *action.Finding {
	return new(action.NewFinding(action.Progressing, v1alpha1.ReasonOperatorMoveWaiting, message, args...))
}

func moveBlocked(message string, args ...any) *action.Finding {
	return new(action.NewFinding(action.Blocked, v1alpha1.ReasonOperatorMoveBlocked, message, args...))
}

// moveObstacle returns why the operator might not come up in the target's namespace as it runs now, or nil. The
// message completes the sentence "the move has not begun, because ...".
func (s *decider) moveObstacle(target *decider) *action.Finding {
	switch {
	case !s.installFinished() || s.planRunning() || len(s.requests) > 0 || !isManual(s.sub) && s.sub.Status.CurrentCSV != s.newest().CSV:
		return moveWaits("the operator is not healthy, or is being upgraded")
	case s.newest().Version.IsZero() || !s.limits.Lists(s.newest().Release):
		return moveWaits("the policy does not allow the installed version")
	}
	if obstacle := cmp.Or(s.tiesToNamespace(), s.targetObstacle(target), s.uncopiedReferences(target), s.catalogObstacle(target)); obstacle != nil {
		return obstacle
	}
	return s.fitObstacle(target)
}

// tiesToNamespace finds what needs the operator where it is, or would put it back there.
func (s *decider) tiesToNamespace() *action.Finding {
	ours := s.newest().bundle
	dependant := slices.IndexFunc(s.otherBundles(), func(b bundle) bool { return len(dependencies(b, []bundle{ours})) > 0 })
	switch needed := dependencies(ours, s.otherBundles()); {
	case len(s.sub.OwnerReferences)+len(s.sub.Finalizers) > 0:
		return moveBlocked("Subscription %s has an owner or a finalizer, whose controller may keep it or create it again; have that controller release it", name(s.sub))
	case len(s.addonInstances()) > 0:
		return moveBlocked("%s would create the Subscription again where its GitOpsCluster says; disable that add-on first", foreign.GitOpsAddon)
	case dependant >= 0:
		return moveBlocked("CSV %s depends on the operator, and OLM would install it here again; uninstall that first", s.otherBundles()[dependant].CSV)
	case len(needed) > 0:
		return moveBlocked("the operator depends on %s, which OLM would install a second time; leave the operator where it is", text.List(needed))
	case len(s.Groups) != 1 || !targetsAllNamespaces(s.Groups[0]) || s.Groups[0].Spec.StaticProvidedAPIs:
		return moveBlocked("namespace %s does not have exactly one OperatorGroup, for all namespaces and without staticProvidedAPIs; correct that", s.OperatorNamespace)
	}
	return nil
}

// targetObstacle finds what would keep OLM from installing the operator in the target's namespace.
func (s *decider) targetObstacle(target *decider) *action.Finding {
	namespace := target.OperatorNamespace
	restricted := func(group *operatorsv1.OperatorGroup) bool {
		return !targetsAllNamespaces(group) || group.Spec.StaticProvidedAPIs || group.Spec.ServiceAccountName != ""
	}
	unsettled := sliceutil.Filter(target.neighbours, func(n *operatorsv1alpha1.Subscription) bool {
		return target.mayBlockReinstall(n) || hasCondition(n, operatorsv1alpha1.SubscriptionResolutionFailed)
	})
	switch {
	case target.Namespace != nil && target.Namespace.DeletionTimestamp != nil:
		return moveWaits("namespace %s is being deleted", namespace)
	case len(target.Groups) > 1:
		return moveBlocked("OLM needs exactly one OperatorGroup in a namespace, and there are %s; delete the others", text.List(names(target.Groups)))
	case slices.ContainsFunc(target.Groups, restricted):
		return moveBlocked("OperatorGroup %s limits its operators; remove its targetNamespaces, selector, serviceAccountName and staticProvidedAPIs, or use another namespace",
			name(target.Groups[0]))
	case (target.sharedNamespace() || len(target.neighbours) > 0) && !s.op.Acknowledges(v1alpha1.SharedNamespace):
		return moveBlocked("namespace %s is shared, and a Manual Subscription would hold the upgrades of its other operators; add %s to operator.acknowledge, or use another namespace",
			namespace, v1alpha1.SharedNamespace)
	case slices.Contains(names(target.neighbours), namespace+"/"+s.sub.Name):
		return moveBlocked("Subscription %s/%s exists, for another package; rename it, or use another namespace", namespace, s.sub.Name)
	case len(unsettled) > 0:
		return moveBlocked("OLM would plan the operator together with %s; finish or approve the installs of those Subscriptions first", text.List(names(unsettled)))
	}
	return nil
}

// uncopiedReferences finds the objects that the operator's pod would look for in its new namespace. An optional one
// counts too, since the operator would run with other settings without it.
func (s *decider) uncopiedReferences(target *decider) *action.Finding {
	needed := references(orEmpty(s.sub.Spec.Config))
	copied := strings.Split(strings.ReplaceAll(orEmpty(target.Namespace).Annotations[copiedAnnotation], " ", ""), ",")
	if missing := sliceutil.Filter(needed, func(object string) bool { return !slices.Contains(copied, object) }); len(missing) > 0 {
		return moveBlocked("the Subscription's config uses %s, which the agent cannot read; create each in namespace %s, then annotate that namespace with %s=%s",
			text.List(missing), target.OperatorNamespace, copiedAnnotation, strings.Join(needed, ","))
	}
	return nil
}

// references returns KIND/NAME for each object of the operator's namespace that a config uses, sorted.
func references(c *config) (objects []string) {
	const secret, configMap = "Secret/", "ConfigMap/"
	for _, env := range c.Env {
		from := orEmpty(env.ValueFrom)
		objects = append(objects, secret+orEmpty(from.SecretKeyRef).Name, configMap+orEmpty(from.ConfigMapKeyRef).Name)
	}
	for _, from := range c.EnvFrom {
		objects = append(objects, secret+orEmpty(from.SecretRef).Name, configMap+orEmpty(from.ConfigMapRef).Name)
	}
	for _, volume := range c.Volumes {
		objects = append(objects, secret+orEmpty(volume.Secret).SecretName, configMap+orEmpty(volume.ConfigMap).Name,
			"PersistentVolumeClaim/"+orEmpty(volume.PersistentVolumeClaim).ClaimName)
		for _, source := range orEmpty(volume.Projected).Sources {
			objects = append(objects, secret+orEmpty(source.Secret).Name, configMap+orEmpty(source.ConfigMap).Name)
		}
	}
	objects = sliceutil.Filter(objects, func(object string) bool { return !strings.HasSuffix(object, "/") })
	slices.Sort(objects)
	return slices.Compact(objects)
}

// catalogObstacle returns why OLM might not find the installed CSV from the target's namespace, or nil.
func (s *decider) catalogObstacle(target *decider) *action.Finding {
	spec, installed := s.sub.Spec, s.newest()
	channel, listed := s.channelOf(spec)
	switch down := target.catalogsDown(); {
	case spec.CatalogSourceNamespace == s.OperatorNamespace && !slices.Contains(globalCatalogNamespaces, s.OperatorNamespace):
		return moveBlocked("CatalogSource %s serves only its own namespace; set operator.source and operator.sourceNamespace to a global catalog", catalogName(spec))
	case catalogDown(s.catalog(spec)):
		return moveWaits("OLM cannot reach CatalogSource %s; check the catalog's pod and image", catalogName(spec))
	case len(down) > 0:
		return moveWaits("OLM cannot reach CatalogSource %s, and installs nothing while any catalog is down; repair or delete it", text.List(names(down)))
	case !listed:
		return moveWaits("OLM's PackageManifest API does not list channel %s, so the agent cannot tell whether it still has %s; check OLM's package server",
			channelName(spec), installed.CSV)
	case channel.Has(installed.CSV):
		return nil
	}
	if _, upgrades := s.limits.Upgrade(installed.Version, channel); upgrades {
		return moveWaits("channel %s no longer has %s; the upgrade comes first", channelName(spec), installed.CSV)
	}
	return moveBlocked("channel %s of catalog %s does not have %s; upgrade first, or choose an operator.channel that has it", channelName(spec), catalogName(spec), installed.CSV)
}

// fitObstacle returns why the operator's pods could not be scheduled from the target's namespace, or nil.
func (s *decider) fitObstacle(target *decider) *action.Finding {
	if s.decision.NeedsNodes = true; s.Nodes == nil {
		return moveWaits("the nodes have not been read")
	}
	c := orEmpty(s.sub.Spec.Config)
	selector, workloads, err := s.operatorWorkloads(target, c, c)
	if err != nil {
		return moveBlocked("the operator could not run there: %v", err)
	}
	for i := range workloads {
		workloads[i].Surges = false // The old pod is deleted first.
	}
	check := s.Nodes.CheckNodes
	if s.Window.Open {
		check = s.Nodes.Check
	}
	if obstacle := check(selector, workloads...); obstacle != nil {
		return moveBlocked("the operator could not run there: %s", obstacle.Message)
	}
	return nil
}
