#!/bin/bash
# The driver rule under real systemd, with a unit shaped like the vendor's.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_guest systemd --systemd
# shellcheck source=driver_cases.sh
. "$TESTS_DIR/guest/driver_cases.sh"

install -D -t /usr/local/sbin "$TESTS_DIR/guest/openibd"
cat >/run/systemd/system/slow.service <<'END'
[Service]
Type=oneshot
ExecStart=/bin/sh -c 'while [ -e /run/openibd/hold ]; do sleep 0.2; done'
END

install_service() {
    [[ ! -e /run/systemd/system/openibd.service ]] || return 0
    cat >/run/systemd/system/openibd.service <<'END'
[Unit]
After=slow.service
StartLimitIntervalSec=0
[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=/usr/local/sbin/openibd start
ExecStop=/usr/local/sbin/openibd stop
ExecReload=/usr/local/sbin/openibd restart
END
    systemctl daemon-reload
}

remove_service() {
    rm /run/systemd/system/openibd.service
    systemctl daemon-reload
}

# Reloading systemd is slow here, so the unit stays from case to case.
after_each() {
    rm -f /run/openibd/hold
    systemctl stop openibd || true
    systemctl reset-failed
}

start_service() {
    if [[ -e /run/openibd/hold ]]; then systemctl start --no-block openibd; else systemctl start openibd; fi
}

test_a_queued_start_is_awaited() {
    touch /run/openibd/hold
    systemctl start --no-block slow openibd
    equal "$(systemctl show -P ActiveState openibd)" inactive
    count_from_here
    configib_waits
    equal "$(restarts)" 1 # the queued one
    lacks "$(<output)" restart
}

test_reloading_is_awaited() {
    start_service
    touch /run/openibd/hold
    systemctl reload --no-block openibd
    soon grep -q '^restart$' /run/openibd/requests
    count_from_here
    configib_waits
    undisturbed
}

test_failed_is_restarted_once() {
    touch /run/openibd/broken
    fails start_service
    rm /run/openibd/broken
    count_from_here
    succeeds configib
    rails_are_up
    equal "$(restarts)" 1
}

test_active_but_stopped_by_its_script_is_restarted_once() {
    start_service
    openibd stop
    equal "$(systemctl is-active openibd)" active
    count_from_here
    succeeds configib
    contains "$out" 'driver: restart openibd'
    rails_are_up
    touch /run/openibd/empty
    openibd stop
    fails configib --wait 0
    contains "$out" 'openibd is stopped, but was already restarted in this boot'
    equal "$(restarts)" 1
}

test_a_restart_by_hand_is_awaited() {
    start_service
    touch /run/openibd/hold
    /usr/local/sbin/openibd restart &
    soon test ! -e /sys/module/simhca
    count_from_here
    configib_waits
    undisturbed
}

# Without the second question the state would be unknown, and the rails would stay missing.
test_a_systemctl_that_hangs_once_is_asked_again() {
    cat >/usr/local/sbin/systemctl <<'END'
#!/bin/sh
if [ "$1" = show ] && rm /run/openibd/hang 2>/dev/null; then exec sleep 600; fi
exec /bin/systemctl "$@"
END
    chmod +x /usr/local/sbin/systemctl
    touch /run/openibd/hang
    count_from_here
    run configib
    rm /usr/local/sbin/systemctl
    hash -r
    [[ ! -e /run/openibd/hang ]] || fail 'systemctl did not hang'
    equal "$status" 0
    lacks "$out" 'the state of openibd'
    rails_are_up
    equal "$(restarts)" 1
}

full_only "${same_under_each[@]}"
run_tests
