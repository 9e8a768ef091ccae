#!/bin/bash
# The driver rule with openibd as an upstart job.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest openssh-server
# shellcheck source=driver_cases.sh
. "$TESTS_DIR/guest/driver_cases.sh"

install_service() {
    install -D -t /usr/local/sbin "$TESTS_DIR"/guest/{openibd,initctl}
    install -D /dev/null /etc/init/openibd.conf
}

remove_service() { rm -f /etc/init/openibd.conf; }

start_service() {
    /usr/local/sbin/initctl start openibd &
    [[ -e /run/openibd/hold ]] || wait $!
}

full_only "${same_under_each[@]}"
run_tests
