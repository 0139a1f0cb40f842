#!/usr/bin/env bash
# Builds the image from programs that are already built. `make image` calls it.
#
# Usage: image.sh BUILDER IMAGE VERSION DIST ARCH...
set -euo pipefail

builder=$1 image=$2 version=$3 dist=$4
shift 4
root=$(dirname "${BASH_SOURCE[0]}")/..

context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
# The modes are set here because the image's user owns none of the files.
install -m 0644 "$root/Dockerfile" "$root/LICENSE" "$context"
platforms=
for arch in "$@"; do
  install -m 0755 "$dist/manager_linux_$arch" "$dist/agent_linux_$arch" "$context"
  platforms+=${platforms:+,}linux/$arch
done

name_flag=--tag
if [[ ${builder##*/} != docker ]]; then
  # A second build would add to the first one's list of images.
  "$builder" manifest rm "$image" &>/dev/null || true
  if (($# > 1)); then
    "$builder" rmi "$image" &>/dev/null || true
    name_flag=--manifest
  fi
fi
"$builder" build --platform "$platforms" --build-arg PROGRAMS=prebuilt --build-arg "VERSION=$version" "$name_flag" "$image" "$context"
