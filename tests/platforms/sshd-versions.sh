#!/bin/bash
# Other versions of OpenSSH, each as the nodes' sshd and as the management node's ssh.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

status=0
for version in ${VERSIONS:-8.7 9.6 9.9 10}; do
    echo "== OpenSSH $version"
    from_conda MINICLUSTER_OPENSSH "openssh=$version"
    # The build reads its own ssh_config, and the same files of the user.
    only_ssh=$(mktemp -d)
    ln -s "$MINICLUSTER_OPENSSH/bin/ssh" "$only_ssh"
    TEST_FULL=1 PATH=$only_ssh:$PATH run_scripts tests/cluster/{keys,hardened,shell}.sh || status=1
    rm -r "$only_ssh"
done
exit $status
