#!/bin/bash
# remoteshell with an sshd whose "sshd -T" prints its keywords in mixed case, as from OpenSSH 10.4 on.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

from_conda MINICLUSTER_OPENSSH openssh=10.5
TEST_ONLY=${TEST_ONLY:-'host_key|curve'} run_scripts tests/builtins/daemons.sh
