#!/bin/bash
# Nodes with Debian 11 under this host. Its dnf is as old as that of Red Hat Enterprise Linux 8.
# Its networkd and netplan are left out; docs/platforms.md says why.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

MINICLUSTER_RELEASE=bullseye run_scripts "${node_scripts[@]}"
