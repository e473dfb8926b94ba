#!/bin/sh
# Make a Debian base image with no registry, from the package sources that this host uses.
# Usage: make-base.sh [TAG [PACKAGE...]]      then: export ABTEST_BASE_IMAGE=TAG
# Name the packages of a bundled Dockerfile, and that image then builds with no network.
# It is Debian 13, unless TAG has `bookworm` in it or SUITE names another release.
set -eu
tag=${1:-abtest-base:trixie}
case $tag in *bookworm*) suite=bookworm ;; *) suite=${SUITE:-trixie} ;; esac
[ $# -eq 0 ] || shift
command -v mmdebstrap >/dev/null || { echo "Install mmdebstrap first." >&2; exit 2; }
sources=/etc/apt/sources.list.d/debian.sources
[ -f "$sources" ] || sources=/etc/apt/sources.list
grep -qs "$suite" "$sources" || sources=
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
mmdebstrap --variant=apt ${1:+"--include=$*"} "$suite" "$folder/root.tar" ${sources:+"$sources"}
docker import "$folder/root.tar" "$tag"
