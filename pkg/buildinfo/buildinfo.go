// Package buildinfo tells which build of the add-on is running.
package buildinfo

import "runtime/debug"

// stamped is set by the linker in release builds.
var stamped string

// String returns the stamped version, else the module version that go install recorded, else "dev".
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "dev"
}
