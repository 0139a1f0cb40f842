package resolve

// MaxInstallSize is the most bytes of JSON that a GitOpsInstallSpec may have in order to be delivered.
// OCM refuses a ManifestWork whose manifests exceed 500 KiB, and 1 KiB of that is left for the rest
// of the GitOpsInstall.
const MaxInstallSize = 499 << 10
