package argocd

import (
	"slices"
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/agent/workload"
)

// The environment variables in which the operator's Deployment names the images of its release.
const (
	argoCDImage     = "ARGOCD_IMAGE"
	redisImage      = "ARGOCD_REDIS_IMAGE"
	redisHAImage    = "ARGOCD_REDIS_HA_IMAGE"
	redisProxyImage = "ARGOCD_REDIS_HA_PROXY_IMAGE"
	dexImage        = "ARGOCD_DEX_IMAGE"
	// Some operator releases read these two variables, where others read argoCDImage.
	repoServerImage     = "ARGOCD_REPOSERVER_IMAGE"
	applicationSetImage = "ARGOCD_APPLICATIONSET_IMAGE"
)

// imageSources returns the operator's variables that may name each component's image, the usual one first. It leaves
// out the components whose image the ArgoCD overrides.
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

// outdatedWorkloads returns the workloads that do not have the installed operator's images yet, and those images. The
// ArgoCD's status cannot show this, because a new operator writes no status if nothing in it changes.
func (s *Snapshot) outdatedWorkloads() (workloads []workload.Workload, images []string) {
	for component, variables := range s.Instance.imageSources() {
		w, found := s.Instance.component(component)
		wanted := s.operatorImage(variables[0])
		if !found || wanted == "" {
			continue
		}
		if !slices.ContainsFunc(variables, func(variable string) bool {
			image := s.operatorImage(variable)
			return image != "" && mayBeSame(image, w.MainContainer().Image)
		}) {
			workloads, images = append(workloads, w), append(images, wanted)
		}
	}
	return workloads, images
}

// operatorImage returns the value of one of the operator's environment variables. It returns "" if the variable is not
// set, or has a value that only the kubelet can resolve.
func (s *Snapshot) operatorImage(variable string) (image string) {
	for _, w := range s.Operator {
		for _, c := range w.Template.Spec.Containers {
			for _, v := range envNamed(c.Env, variable) {
				image = v.Value
			}
		}
	}
	if strings.Contains(image, "$(") {
		return ""
	}
	return image
}

// mayBeSame reports whether two image references may be the same image. An admission webhook may rewrite a reference
// to a mirror, or turn its tag into a digest, so only two different digests or two different tags count as a
// difference.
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
