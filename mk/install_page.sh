#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: install_page.sh page docsdir examplesdir file ...
#
# Prints a Markdown page with its links changed to suit an installation, where
# the files are side by side in docsdir and docs/prometheus is in examplesdir.
# A link to anything else becomes text: a manual page may be compressed or in
# another package, and the source is not installed.

set -eu

page=$1
docs=$2
examples=$3
shift 3

# Climb from docsdir to the folder that also holds examplesdir.
up=
while [ "${examples#"$docs"/}" = "$examples" ] && [ "${docs%/*}" != "$docs" ]; do
	docs=${docs%/*}
	up=../$up
done

awk -v page="$page" -v files=" $* " -v examples="$up${examples#"$docs"/}" '
# Returns the path from the top of the tree.
function resolve(target,    path)
{
	path = page
	sub("[^/]*$", target, path)
	while (sub("[^/]+/[.][.]/", "", path))
		continue
	return path
}

# Appends the end of a link, whose "[" and text are already in the output.
function finish_link(target,    path, anchor)
{
	anchor = match(target, /#/) ? substr(target, RSTART) : ""
	path = resolve(substr(target, 1, length(target) - length(anchor)))
	if (target ~ /^(#|[a-z]+:)/) {
		out = out "](" target ")"
	} else if (index(files, " " path " ")) {
		sub(".*/", "", path)
		out = out "](" path anchor ")"
	} else if (path ~ "^docs/prometheus/") {
		sub("docs", "", path)
		out = out "](" examples path ")"
	} else {
		match(out, /\[[^[]*$/)
		out = substr(out, 1, RSTART - 1) substr(out, RSTART + 1)
		if (path !~ /\.[1-9]$/)
			out = out " (`" path "` in the source)"
	}
}

{
	rest = $0
	while (match(rest, /\]\([^) ]+\)/)) {
		out = out substr(rest, 1, RSTART - 1)
		target = substr(rest, RSTART + 2, RLENGTH - 3)
		rest = substr(rest, RSTART + RLENGTH)
		finish_link(target)
	}
	out = out rest "\n"
}

END {
	printf "%s", out
}' "$page"
