package argocd

import (
	"slices"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

// The variables of the operator's Deployment that name the images of its release.
const (
	argoCDImage     = "ARGOCD_IMAGE"
	redisImage      = "ARGOCD_REDIS_IMAGE"
	redisHAImage    = "ARGOCD_REDIS_HA_IMAGE"
	redisProxyImage = "ARGOCD_REDIS_HA_PROXY_IMAGE"
	dexImage        = "ARGOCD_DEX_IMAGE"
	// Some releases read these two, where others read argoCDImage.
	repoServerImage     = "ARGOCD_REPOSERVER_IMAGE"
	applicationSetImage = "ARGOCD_APPLICATIONSET_IMAGE"
)

// imageSources returns, for each component whose image is the operator's to choose, the variables
// that may name it. The first is the usual one.
func (i *Instance) imageSources() map[string][]string {
	sources, spec := map[string][]string{}, &i.Spec
	add := func(component string, chooses bool, variables ...string) {
		if chooses {
			sources[component] = variables
		}
	}
	if !spec.Overrides() {
		add("application-controller", spec.Controller.Runs(), argoCDImage)
		add("server", spec.Server.Runs(), argoCDImage)
		add("repo-server", spec.Repo.Runs() && !spec.Repo.Overrides(), argoCDImage, repoServerImage)
		add(applicationSetController, spec.ApplicationSet.Runs() && !spec.ApplicationSet.Overrides(), argoCDImage, applicationSetImage)
		add("notifications-controller", spec.Notifications.Enabled && !spec.Notifications.Overrides(), argoCDImage)
	}
	if spec.Redis.Runs() {
		add("redis", !spec.HA.Enabled && !spec.Redis.Overrides(), redisImage)
		add("redis-ha-server", spec.HA.Enabled && !spec.Redis.Overrides(), redisHAImage)
		add("redis-ha-haproxy", spec.HA.Enabled && spec.HA.RedisProxyImage == "" && spec.HA.RedisProxyVersion == "", redisProxyImage)
	}
	add("dex-server", spec.SSO.Dex != nil && !spec.SSO.Dex.Overrides(), dexImage)
	return sources
}

// behind returns the workloads that the present operator has yet to give its images, and those images.
// The ArgoCD's status cannot tell, since a new operator that agrees with the old one writes nothing.
func (s *Snapshot) behind() (workloads []workload.Workload, images []string) {
	for component, variables := range s.Instance.imageSources() {
		w, found := s.Instance.component(component)
		wanted := s.operatorImage(variables[0])
		if !found || wanted == "" {
			continue
		}
		if !slices.ContainsFunc(variables, func(variable string) bool {
			image := s.operatorImage(variable)
			return image != "" && mayBeSame(image, w.Main().Image)
		}) {
			workloads, images = append(workloads, w), append(images, wanted)
		}
	}
	return workloads, images
}

// operatorImage returns the value of one of the operator's variables, or "" if it is not set, or
// only the kubelet knows it.
func (s *Snapshot) operatorImage(variable string) (image string) {
	for _, w := range s.Operator {
		for _, c := range w.Template.Spec.Containers {
			for _, v := range named(c.Env, variable) {
				image = v.Value
			}
		}
	}
	if strings.Contains(image, "$(") {
		return ""
	}
	return image
}

// mayBeSame reports whether two references may stand for one image. Admission may point a workload at
// a mirror, or turn its tag into a digest, so only two digests or two tags can be told apart.
func mayBeSame(a, b string) bool {
	tagA, digestA := versionOf(a)
	tagB, digestB := versionOf(b)
	if digestA != "" && digestB != "" {
		return digestA == digestB
	}
	return tagA == "" || tagB == "" || tagA == tagB
}

func versionOf(image string) (tag, digest string) {
	name, digest, _ := strings.Cut(image, "@")
	// A colon before the last slash belongs to the registry's port.
	_, tag, _ = strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	return tag, digest
}
