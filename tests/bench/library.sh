#!/bin/sh
# SPDX-License-Identifier: BSD-2-Clause
#
# usage: library.sh program
#
# Runs a client of the shared library against a daemon of its own.

set -eu

folder=$(mktemp -d)
pmcd/pmcd -f /dev/null -s "$folder/sock" -P "$folder/pid" -o state-dir="$folder"
daemon=$(cat "$folder/pid")
trap 'kill "$daemon"; while [ -S "$folder/sock" ]; do sleep 0.1; done; rm -rf "$folder"' EXIT

PMCD_CONTROL=$folder/sock LD_LIBRARY_PATH=libpmcd "$1"
