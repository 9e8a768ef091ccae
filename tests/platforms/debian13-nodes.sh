#!/bin/bash
# Nodes with Debian 13 under this host: its sshd, network managers, daemons and package managers.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

MINICLUSTER_RELEASE=trixie run_scripts "${node_scripts[@]}" tests/managers/{networkd,netplan}.sh
