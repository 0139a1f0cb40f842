package operatorversion

import (
	"fmt"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/apis/v1alpha1"
)

// Minor returns the first two parts of a version, such as 1.21, or "" for the zero value.
func (v Version) Minor() string {
	if v.IsZero() {
		return ""
	}
	return fmt.Sprintf("%d.%d", v.base.Major(), v.base.Minor())
}

// Lag says how far a version is behind some releases. It is zero if either is missing.
func Lag(installed Version, catalog Channel) v1alpha1.CatalogLag {
	if installed.IsZero() || len(catalog) == 0 {
		return v1alpha1.CatalogLag{}
	}
	lag, last := v1alpha1.CatalogLag{NewestVersion: catalog.Head().Version.String()}, installed.Base()
	for _, r := range catalog {
		switch version := r.Version.Base(); {
		case version.Compare(last) <= 0:
			continue
		case version.Minor() == installed.Minor():
			lag.Patches++
		case version.Minor() != last.Minor():
			lag.Minors++
		}
		last = r.Version.Base()
	}
	return lag
}

// BelowMinimum reports whether an installed version is lower than operator.minVersion. Either may be empty. An
// installed version that cannot be read counts as lower.
func BelowMinimum(installed, minVersion string) bool {
	have, _ := Parse(installed)
	minimum, _ := Parse(minVersion)
	return installed != "" && have.Compare(minimum) < 0
}
