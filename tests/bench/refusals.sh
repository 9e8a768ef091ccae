#!/bin/bash
# How long it takes to be refused past each limit, under the memory caps of tests/limits. None may
# take over a second. It shows the slowest.
set -euo pipefail
REFUSAL_TIMES=$(mktemp -p "$PWD")
trap 'rm -f "$REFUSAL_TIMES"' EXIT
STAGE=$(command -v railyard)
export REFUSAL_TIMES TEST_FULL=1 KIT_CC=cc STAGE=${STAGE%/tests/stage/*}/tests/stage

for script in definitions runs; do
    bash "$(dirname "$0")/../limits/$script.sh" | grep -v '^ok\|^1\.\.' || ((PIPESTATUS[0] == 0))
done
printf '\nThe slowest of %d refusals, in ms\n' "$(wc -l <"$REFUSAL_TIMES")"
sort -rn "$REFUSAL_TIMES" | awk 'NR <= 8 { time = $1; $1 = ""; printf "%7d %s%s\n", time, $0, (time > 1000 ? "  OVER" : "") }'
