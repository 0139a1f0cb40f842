#!/usr/bin/env bash
# Installs the last commit outside the checkout, and runs test/e2e/release on what was installed.
#
# Usage: test-release.sh [go-install] [dist]    With no names, both.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
module=$(go list -m)
commit=$(git rev-parse HEAD)
git clone --quiet . "$work/source"

# run_fleet DIR VERSION checks the version of the programs in a directory, and runs a fleet with them.
run_fleet() {
  local reported
  for reported in "$("$1/manager" --version)" "$("$1/agent" --version)" "$("$1/kubectl-gitops" version)"; do
    [[ $reported == "$2" ]] || { echo "a program in $1 is version $reported, not $2" >&2; exit 1; }
  done
  echo "Running a fleet with version $2"
  SANDBOX_PROGRAMS_DIR=$1 go -C test test -count=1 -timeout 20m ./e2e/release
}

# go_from_clone runs the go command in no module, with the clone in place of the project's repository.
go_from_clone() (
  cd "$work"
  export GOPRIVATE=${module%/*} GIT_ALLOW_PROTOCOL=file
  export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=url.file://$work/source.insteadOf GIT_CONFIG_VALUE_0=https://$module
  GOBIN=$work/go-install go "$@"
)

from_go_install() {
  go_from_clone install "$module/cmd/"{manager,agent,kubectl-gitops}"@$commit"
  run_fleet "$work/go-install" "$(go_from_clone list -m -f '{{.Version}}' "$module@$commit")"
}

from_dist() {
  local version=0.0.0-test program
  make -C "$work/source" dist VERSION=$version DIST="$work/dist"
  (cd "$work/dist" && sha256sum --check --quiet checksums.txt)
  mkdir "$work/downloaded"
  for program in manager agent kubectl-gitops; do
    install "$work/dist/${program}_linux_$(go env GOHOSTARCH)" "$work/downloaded/$program"
  done
  run_fleet "$work/downloaded" $version
}

(($# > 0)) || set -- go-install dist
for source in "$@"; do
  case $source in
    go-install) from_go_install ;;
    dist) from_dist ;;
    *) echo "unknown source: $source" >&2; exit 2 ;;
  esac
done
