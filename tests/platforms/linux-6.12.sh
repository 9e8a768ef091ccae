#!/bin/bash
# The guest with Debian 13's kernel: the rig's own tests, and bonds, VLANs and rails under the network
# managers that "./dev test" leaves to a full run.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
needs git mmdebstrap rsync

if [[ ${SCRIPTS:-} ]]; then
    # shellcheck disable=SC2086  # a list of words
    on_debian13 ./dev test $SCRIPTS
    exit
fi
failed=0
on_debian13 ./dev test tests/guest/{rails,keep_{networkd,netplan,networkmanager}}.sh || failed=1
# shellcheck disable=SC2016  # for the inner shell
on_debian13 sh -ec 'cd tests/rigs/ibvm; ./ibvm --timeout 900 --layer "$(../unpack ibverbs-utils)" ./selftest' || failed=1
exit $failed
