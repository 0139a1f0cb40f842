#!/usr/bin/env bash
# Installs the programs that the sandbox, the generators and the linters run.
#
# Usage: install.sh [TOOL...]    With no names, everything that the sandbox needs.
#
#   SANDBOX_TOOLS_DIR   where the programs go
#   SANDBOX_ASSETS_DIR  a directory that already has the Kubernetes programs, helm, promtool or
#                       golangci-lint; those it has are used instead of being downloaded
set -euo pipefail

readonly kubernetes_version=1.34.3 helm_version=4.2.0 golangci_lint_version=2.12.2 prometheus_version=2.42.0
readonly crd_ref_docs_version=0.3.0
readonly olm=github.com/operator-framework/operator-lifecycle-manager
readonly default_tools=(kube-apiserver kube-controller-manager kube-scheduler kubectl helm
  etcd olm catalog packageserver catalogserver gitopsoperator argocd
  governance-policy-propagator governance-policy-framework-addon config-policy-controller)

bin=${SANDBOX_TOOLS_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/gitops-policy-addon/bin}
mkdir -p "$bin/.state"
bin=$(cd "$bin" && pwd)
state=$bin/.state
assets=${SANDBOX_ASSETS_DIR:+$(cd "$SANDBOX_ASSETS_DIR" && pwd)}
cd "$(dirname "${BASH_SOURCE[0]}")"

say() { echo "tools: $*" >&2; }
die() { say "$*"; exit 1; }

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum -a 256; fi | cut -d' ' -f1
}

# go_package prints the package of a tool that is built from Go source, and nothing for any other.
go_package() {
  case $1 in
    etcd) echo go.etcd.io/etcd/server/v3 ;;
    olm | catalog) echo "$olm/cmd/$1" ;;
    argocd | catalogserver | packageserver) echo "./$1" ;;
    gitopsoperator) echo ./ ;;
    controller-gen) echo sigs.k8s.io/controller-tools/cmd/controller-gen ;;
    config-policy-controller | governance-policy-*) echo "open-cluster-management.io/$1" ;;
  esac
}

# go_module prints the directory of the module that builds a tool. The GitOps operator and Argo CD
# share one of their own, because they need older Kubernetes libraries than OLM does.
go_module() {
  case $1 in
    argocd | gitopsoperator) echo gitopsoperator ;;
    *) echo . ;;
  esac
}

# conda_package prints NAME=VERSION for a tool that is installed prebuilt, and nothing for any other.
conda_package() {
  case $1 in
    kube-apiserver | kube-controller-manager | kube-scheduler) echo "kubernetes-server=$kubernetes_version" ;;
    kubectl) echo "kubernetes-client=$kubernetes_version" ;;
    helm) echo "kubernetes-helm=$helm_version" ;;
    golangci-lint) echo "golangci-lint=$golangci_lint_version" ;;
  esac
}

# release_only prints the version of a tool that conda-forge lacks, and nothing for any other.
release_only() {
  case $1 in
    promtool) echo "$prometheus_version" ;;
    crd-ref-docs) echo "$crd_ref_docs_version" ;;
  esac
}

in_assets() { [[ -n $assets && -x $assets/$1 ]]; }

# stamp prints a value that changes whenever the tool has to be installed again.
stamp() {
  local package
  package=$(go_package "$1")
  if [[ $package == ./* ]]; then
    (cd "$(go_module "$1")" && cat go.mod "$package"/*.go) | sha256
  elif [[ -n $package ]]; then
    sha256 <go.mod
  elif in_assets "$1"; then
    echo "$assets"
  else
    echo "$(conda_package "$1")$(release_only "$1")"
  fi
}

is_current() { [[ -x $bin/$1 && -f $state/$1.stamp && $(<"$state/$1.stamp") == "$(stamp "$1")" ]]; }

# lock waits for other runs. The lock is a symbolic link to its owner's PID, since macOS has no flock.
lock() {
  local owner waited=0
  until ln -s $$ "$state/lock" 2>/dev/null; do
    owner=$(readlink "$state/lock" || true)
    if [[ -n $owner ]] && ! kill -0 "$owner" 2>/dev/null; then
      rm -f "$state/lock"
      continue
    fi
    ((waited > 0)) || say "waiting for another run (PID $owner)"
    ((++waited < 3600)) || die "gave up waiting for $state/lock"
    sleep 1
  done
  trap 'rm -rf "$state/work" "$state/lock"' EXIT
}

# download URL CHECKSUM_URL FILE. The checksum stands alone, or on a line that ends with the file's name.
download() {
  local want
  curl -fL --retry 3 --max-time 900 --progress-bar -o "$3" "$1"
  want=$(curl -fsSL --retry 3 --max-time 60 "$2" | awk -v name="${1##*/}" 'NF == 1 || $2 == name { print $1 }')
  [[ $(sha256 <"$3") == "$want" ]] || die "$1 does not match its published checksum"
}

from_release() {
  local tool=$1 out=$2 os arch url
  os=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH)
  case $tool in
    golangci-lint)
      GOBIN=$(dirname "$out") go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$golangci_lint_version"
      ;;
    crd-ref-docs)
      CGO_ENABLED=0 GOBIN=$(dirname "$out") go install "github.com/elastic/crd-ref-docs@v$crd_ref_docs_version"
      ;;
    helm)
      url=https://get.helm.sh/helm-v$helm_version-$os-$arch.tar.gz
      download "$url" "$url.sha256sum" "$out.tar.gz"
      tar -xzOf "$out.tar.gz" "$os-$arch/helm" >"$out"
      ;;
    promtool)
      local name=prometheus-$prometheus_version.$os-$arch
      url=https://github.com/prometheus/prometheus/releases/download/v$prometheus_version
      download "$url/$name.tar.gz" "$url/sha256sums.txt" "$out.tar.gz"
      tar -xzOf "$out.tar.gz" "$name/promtool" >"$out"
      ;;
    *)
      [[ $os == linux || $tool == kubectl ]] ||
        die "Kubernetes releases $tool for Linux only: install micromamba, or set SANDBOX_ASSETS_DIR"
      url=https://dl.k8s.io/release/v$kubernetes_version/bin/$os/$arch/$tool
      download "$url" "$url.sha256" "$out"
      ;;
  esac
  chmod +x "$out"
}

from_conda() {
  local tool=$1 out=$2 package prefix
  package=$(conda_package "$tool")
  prefix=$state/conda/${package/=/-}
  if [[ ! -x $prefix/bin/$tool ]]; then
    rm -rf "$prefix"
    micromamba create -q -y -p "$prefix" -c conda-forge "$package" >&2
  fi
  ln -s "$prefix/bin/$tool" "$out"
}

install_tool() {
  local tool=$1 out=$state/work/$1 package
  package=$(go_package "$tool")
  if [[ -n $package ]]; then
    say "building $tool (the first build can take minutes)"
    CGO_ENABLED=0 go build -C "$(go_module "$tool")" -o "$out" "$package"
  elif in_assets "$tool"; then
    say "linking $tool from $assets"
    ln -s "$assets/$tool" "$out"
  elif [[ -z $(release_only "$tool") ]] && command -v micromamba >/dev/null; then
    say "installing $tool from conda-forge"
    from_conda "$tool" "$out"
  else
    say "installing $tool from its project's release"
    from_release "$tool" "$out"
  fi
  # A rename leaves a sandbox that is running the old program undisturbed.
  mv -f "$out" "$bin/$tool"
  stamp "$tool" >"$state/$tool.stamp"
}

(($# > 0)) || set -- "${default_tools[@]}"
missing=()
for tool in "$@"; do
  [[ -n $(go_package "$tool")$(conda_package "$tool")$(release_only "$tool") ]] || die "unknown tool: $tool"
  is_current "$tool" || missing+=("$tool")
done
((${#missing[@]} > 0)) || exit 0

lock
rm -rf "$state/work"
mkdir "$state/work"
for tool in "${missing[@]}"; do
  is_current "$tool" || install_tool "$tool"
done
say "ready in $bin"
