package kubelet

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// secretMounts returns the Secret volumes whose mount path is the value of a --flag=value
// argument, by that path. A local process can be pointed at no others.
func (c *container) secretMounts() map[string]*corev1.SecretVolumeSource {
	mounts := map[string]*corev1.SecretVolumeSource{}
	for _, mount := range c.spec.VolumeMounts {
		named := slices.ContainsFunc(c.spec.Args, func(arg string) bool { return strings.HasSuffix(arg, "="+mount.MountPath) })
		for _, volume := range c.pod.Spec.Volumes {
			if named && volume.Name == mount.Name && volume.Secret != nil {
				mounts[mount.MountPath] = volume.Secret
			}
		}
	}
	return mounts
}

// dir holds the logs and the volumes of the pods of one namespace.
func (c *container) dir() string {
	return filepath.Join(c.kubelet.cluster.Dir, "pods", c.pod.Namespace)
}

// localPath returns the directory that stands for a mount path.
func (c *container) localPath(mountPath string) string {
	return filepath.Join(c.dir(), c.pod.Name+".volumes", mountPath)
}

// mount brings the files of the container's Secret volumes up to date.
func (c *container) mount(ctx context.Context) error {
	for path, source := range c.secretMounts() {
		secret := &corev1.Secret{}
		if err := c.kubelet.cluster.Client.Get(ctx, client.ObjectKey{Namespace: c.pod.Namespace, Name: source.SecretName}, secret); err != nil {
			return fmt.Errorf("mounting %s: %w", path, err)
		}
		files := secret.Data
		if len(source.Items) > 0 {
			files = map[string][]byte{}
			for _, item := range source.Items {
				files[item.Path] = secret.Data[item.Key]
			}
		}
		if err := writeFiles(c.localPath(path), files); err != nil {
			return fmt.Errorf("mounting %s: %w", path, err)
		}
	}
	return nil
}

// writeFiles leaves a file that has not changed alone, since programs watch their certificates.
func writeFiles(dir string, files map[string][]byte) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for name, data := range files {
		path := filepath.Join(dir, name)
		if old, err := os.ReadFile(path); err == nil && slices.Equal(old, data) {
			continue
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}
