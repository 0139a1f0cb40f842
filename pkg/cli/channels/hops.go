package channels

import (
	"strings"

	"github.com/gitops-policy-addon/gitops-policy-addon/pkg/operatorversion"
)

// forbiddenHop returns a version that the way to a destination leads through, and that limits do not
// allow, or zero.
func (v View) forbiddenHop(limits operatorversion.Limits, destination operatorversion.Version) operatorversion.Version {
	if hop := v.forbiddenOffer(limits, destination); !hop.IsZero() {
		return hop
	}
	return v.forbiddenEntry(limits, destination)
}

// forbiddenEntry returns the first release of the destination's minor version if that is not allowed. OLM cannot skip it.
func (v View) forbiddenEntry(limits operatorversion.Limits, destination operatorversion.Version) operatorversion.Version {
	if v.Installed.IsZero() || minorOf(v.Installed) == minorOf(destination) {
		return operatorversion.Version{}
	}
	var first operatorversion.Version
	for _, r := range v.Channel {
		if first.IsZero() && minorOf(r.Version) == minorOf(destination) {
			first = r.Version
		}
		// A rebuild of the first release also leads into the minor version, and so does a release that OLM offers directly.
		enters := !first.IsZero() && (r.Version.Within(first.Base()) || r.Version.Compare(v.Offered) == 0)
		if enters && limits.AllowsVersion(r.Version) {
			return operatorversion.Version{}
		}
	}
	return first
}

func minorOf(version operatorversion.Version) string {
	major, rest, _ := strings.Cut(version.String(), ".")
	minor, _, _ := strings.Cut(rest, ".")
	return major + "." + minor
}

// forbiddenOffer returns OLM's offer if that is a hop, and no release up to it is allowed.
func (v View) forbiddenOffer(limits operatorversion.Limits, destination operatorversion.Version) operatorversion.Version {
	if v.Offered.Compare(v.Installed) <= 0 || v.Offered.Compare(destination) >= 0 {
		return operatorversion.Version{}
	}
	if _, allowed := limits.Destination(v.Installed, v.Channel.UpTo(v.Offered)); allowed {
		return operatorversion.Version{}
	}
	return v.Offered
}
