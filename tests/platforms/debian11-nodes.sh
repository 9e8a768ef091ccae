#!/bin/bash
# Nodes with Debian 11 under this host. Its dnf is as old as that of Red Hat Enterprise Linux 8.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

MINICLUSTER_RELEASE=bullseye run_scripts "${node_scripts[@]}" tests/managers/{networkd,netplan}.sh
