package addon

import (
	"cmp"
	"slices"

	addonv1beta1 "open-cluster-management.io/api/addon/v1beta1"
)

// config is a reference to a configuration object, with the hash that the add-on's own manager computed for it.
// OCM never computes a hash; it only hands them on.
type config struct {
	addonv1beta1.AddOnConfig
	hash string
}

func newConfig(kind addonv1beta1.ConfigGroupResource, desired *addonv1beta1.ConfigSpecHash) config {
	c := config{AddOnConfig: addonv1beta1.AddOnConfig{ConfigGroupResource: kind}}
	if desired != nil {
		c.ConfigReferent, c.hash = desired.ConfigReferent, desired.SpecHash
	}
	return c
}

func (c config) desired() *addonv1beta1.ConfigSpecHash {
	return &addonv1beta1.ConfigSpecHash{ConfigReferent: c.ConfigReferent, SpecHash: c.hash}
}

// withHashes pairs the configs that a spec names with the hashes known so far.
func withHashes(named []addonv1beta1.AddOnConfig, known []config) []config {
	var configs []config
	for _, name := range named {
		same := func(c config) bool { return c.AddOnConfig == name }
		if name.Name == "" || name.Name == addonv1beta1.ReservedNoDefaultConfigName || slices.ContainsFunc(configs, same) {
			continue
		}
		c := config{AddOnConfig: name}
		if i := slices.IndexFunc(known, same); i >= 0 {
			c.hash = known[i].hash
		}
		configs = append(configs, c)
	}
	return configs
}

// override replaces, type by type, the configs of base with those of top.
func override(base, top []config) []config {
	merged := slices.DeleteFunc(slices.Clone(base), func(b config) bool {
		return slices.ContainsFunc(top, func(t config) bool { return t.ConfigGroupResource == b.ConfigGroupResource })
	})
	merged = append(merged, top...)
	slices.SortStableFunc(merged, func(a, b config) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	})
	return merged
}

func defaultConfigs(cma *addonv1beta1.ClusterManagementAddOn) []config {
	var known []config
	for _, ref := range cma.Status.DefaultConfigReferences {
		known = append(known, newConfig(ref.ConfigGroupResource, ref.DesiredConfig))
	}
	return withHashes(cma.Spec.DefaultConfigs, known)
}

func placementConfigs(cma *addonv1beta1.ClusterManagementAddOn, placement addonv1beta1.PlacementRef) []config {
	var configs []config
	for _, progression := range cma.Status.InstallProgressions {
		if progression.PlacementRef != placement {
			continue
		}
		for _, ref := range progression.ConfigReferences {
			configs = append(configs, newConfig(ref.ConfigGroupResource, ref.DesiredConfig))
		}
	}
	return configs
}

func currentConfigs(addOn *addonv1beta1.ManagedClusterAddOn) []config {
	var configs []config
	for _, ref := range addOn.Status.ConfigReferences {
		configs = append(configs, newConfig(ref.ConfigGroupResource, ref.DesiredConfig))
	}
	return configs
}

// desiredConfigs applies OCM's precedence: the add-on's own spec, then the last of the Placements that select its
// cluster, then the defaults.
func desiredConfigs(cma *addonv1beta1.ClusterManagementAddOn, selectedBy []addonv1beta1.PlacementRef, addOn *addonv1beta1.ManagedClusterAddOn) []config {
	configs := defaultConfigs(cma)
	if len(selectedBy) > 0 {
		configs = override(configs, placementConfigs(cma, selectedBy[len(selectedBy)-1]))
	}
	return override(configs, withHashes(addOn.Spec.Configs, currentConfigs(addOn)))
}

// setConfigs writes the configs to an add-on's status, and keeps what is known about those that were there.
func setConfigs(addOn *addonv1beta1.ManagedClusterAddOn, configs []config) {
	current := currentConfigs(addOn)
	var refs []addonv1beta1.ConfigReference
	for _, c := range configs {
		ref := addonv1beta1.ConfigReference{ConfigGroupResource: c.ConfigGroupResource}
		if i := slices.IndexFunc(current, func(old config) bool { return old.AddOnConfig == c.AddOnConfig }); i >= 0 {
			ref = addOn.Status.ConfigReferences[i]
		}
		ref.DesiredConfig = c.desired()
		refs = append(refs, ref)
	}
	addOn.Status.ConfigReferences = refs
}
