#!/bin/bash
# Boots and network changes, with nodes that only OpenSSH's ssh can reach.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

TEST_THROUGH_SSH=1 run_scripts tests/boot/{identity,serve}.sh tests/cluster/watchdog.sh
