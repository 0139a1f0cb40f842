package rollout

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/window"
)

// cache remembers what has been parsed or digested, since most of a fleet has the same values.
type cache struct {
	versions  map[string]operatorversion.Version
	channels  map[string]operatorversion.Channel
	limitSets map[limitsKey]parsedLimits
	ruleSets  map[rulesKey]operatorversion.Rules
	schedules map[string]window.Schedule
	revisions map[variant]string

	baselineJSON []byte
	baseline     *v1alpha1.GitOpsPolicySpec
}

type limitsKey struct{ versions, startingCSV, maxVersion string }

func limitsKeyOf(op *v1alpha1.OperatorSpec, maxVersion string) limitsKey {
	return limitsKey{strings.Join(op.Versions, "\x00"), op.StartingCSV, maxVersion}
}

type rulesKey struct {
	limitsKey
	approved                  string
	exactMaxVersion, upgrades bool
}

type parsedLimits struct {
	limits operatorversion.Limits
	valid  bool
}

// variant identifies a spec by the revision that it was derived from, and all the fields that this package changes.
type variant struct {
	from, maxVersion string
	exactMaxVersion  bool
	hold             v1alpha1.ApprovalHold
	remediation      v1alpha1.RemediationAction
	syncPolicy       v1alpha1.SyncPolicy
}

func newCache() *cache {
	return &cache{
		versions: map[string]operatorversion.Version{}, channels: map[string]operatorversion.Channel{}, limitSets: map[limitsKey]parsedLimits{},
		ruleSets: map[rulesKey]operatorversion.Rules{}, schedules: map[string]window.Schedule{}, revisions: map[variant]string{},
	}
}

// trim empties a cache that holds much more than a fleet of some size can be using.
func (c *cache) trim(clusters int) {
	const perCluster, spare = 8, 256
	if len(c.versions)+len(c.channels)+len(c.limitSets)+len(c.ruleSets)+len(c.schedules)+len(c.revisions) > perCluster*clusters+spare {
		*c = *newCache()
	}
}

func remember[K comparable, V any](known map[K]V, key K, compute func() V) V {
	value, ok := known[key]
	if !ok {
		value = compute()
		known[key] = value
	}
	return value
}

// version is like parse.
func (c *cache) version(text string) operatorversion.Version {
	return remember(c.versions, text, func() operatorversion.Version { return parse(text) })
}

// parse returns the zero version for text that is not one. That raises no ceiling and promotes nothing.
func parse(text string) operatorversion.Version {
	version, _ := operatorversion.Parse(text)
	return version
}

// channel returns the releases that a cluster has listed.
func (c *cache) channel(status *v1alpha1.GitOpsTargetStatus) operatorversion.Channel {
	return remember(c.channels, status.ChannelVersions, func() operatorversion.Channel { return operatorversion.ParseChannel(status.ChannelVersions) })
}

// limits returns an operator's limits under a maxVersion, and reports whether they are valid.
func (c *cache) limits(op *v1alpha1.OperatorSpec, maxVersion string) (operatorversion.Limits, bool) {
	parsed := c.parsedLimits(limitsKeyOf(op, maxVersion))
	return parsed.limits, parsed.valid
}

func (c *cache) parsedLimits(key limitsKey) parsedLimits {
	return remember(c.limitSets, key, func() parsedLimits {
		var versions []string
		if key.versions != "" {
			versions = strings.Split(key.versions, "\x00")
		}
		limits, err := operatorversion.NewLimits(versions, key.startingCSV, key.maxVersion)
		return parsedLimits{limits, err == nil}
	})
}

// rules returns those of a spec, apart from its permit.
func (c *cache) rules(spec *v1alpha1.GitOpsInstallSpec) operatorversion.Rules {
	op := &spec.Operator
	key := rulesKey{limitsKeyOf(op, op.MaxVersion), strings.Join(spec.ApprovedVersions, " "), spec.ExactMaxVersion, Upgrades(spec)}
	return remember(c.ruleSets, key, func() operatorversion.Rules {
		unlimited := *spec
		unlimited.Permit = nil
		rules, _ := operatorversion.RulesOf(&unlimited) // The resolver has checked the spec.
		return rules
	})
}

// schedule returns a spec's maintenance windows.
func (c *cache) schedule(spec *v1alpha1.GitOpsInstallSpec) window.Schedule {
	if len(spec.MaintenanceWindows) == 0 {
		return nil
	}
	return remember(c.schedules, fmt.Sprint(spec.MaintenanceWindows), func() window.Schedule {
		schedule, _ := window.Parse(spec.MaintenanceWindows) // The resolver has checked them.
		return schedule
	})
}

// withRevision takes a copy of a spec in which only fields of [variant] were changed, and gives it its new revision.
func (c *cache) withRevision(spec v1alpha1.GitOpsInstallSpec) *v1alpha1.GitOpsInstallSpec {
	key := variant{spec.Revision, spec.Operator.MaxVersion, spec.ExactMaxVersion, spec.Hold, spec.RemediationAction, spec.Objects.SyncPolicy}
	spec.Revision = remember(c.revisions, key, func() string {
		revision, _ := spec.Digest() // The spec has been digested before, and only plain values have changed since.
		return revision
	})
	return &spec
}

// completedSpec decodes the spec of the last completed rollout. It returns nil if it cannot.
func (c *cache) completedSpec(encoded []byte) *v1alpha1.GitOpsPolicySpec {
	if !bytes.Equal(encoded, c.baselineJSON) {
		c.baselineJSON, c.baseline = bytes.Clone(encoded), new(v1alpha1.GitOpsPolicySpec)
		if json.Unmarshal(encoded, c.baseline) != nil {
			c.baseline = nil
		}
	}
	return c.baseline
}
