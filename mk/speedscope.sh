#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# Unpacks speedscope, with which a test reads the text of pmcctl script.  It is
# a web page that comes as an npm package; none of that package's scripts is run.

set -eu

version=1.25.0
digest=2831f1e0d26df914b477e522d78b8485511495a6af81a0b88158f8b48f9e0d03
cache=${XDG_CACHE_HOME:-$HOME/.cache}/pmcd
archive=speedscope-$version.tgz

[ ! -d "$cache/speedscope" ] || exit 0
mkdir -p "$cache"
work=$(mktemp -d "$cache/unpacking.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
if ! npm pack --silent --ignore-scripts "speedscope@$version" >/dev/null; then
	echo "npm is missing or cannot fetch speedscope, so its test will be skipped."
	exit 0
fi
echo "$digest  $archive" | sha256sum --check --quiet
tar -xzf "$archive"
mv package/dist/release "$cache/speedscope"
