#!/bin/bash
# Debian 13 as the host, from a clean root in which ./dev installs what it needs. With the variable
# SCRIPTS, only those scripts run there.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
needs git mmdebstrap rsync

if [[ ${SCRIPTS:-} ]]; then
    # shellcheck disable=SC2086  # a list of words
    on_debian13 ./dev test $SCRIPTS
else
    on_debian13 ./dev demo && on_debian13 ./dev test
fi
