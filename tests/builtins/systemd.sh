#!/bin/bash
# syslog and setupntp under real systemd, with Debian's units.
# shellcheck source=../guest/lib.sh
. "$(dirname "$0")/../guest/lib.sh"
enter_guest 'systemd rsyslog chrony' --systemd

echo '_chrony:x:903:903::/:/bin/false' >>/etc/passwd
echo '_chrony:x:903:' >>/etc/group
mkdir -p /var/spool/rsyslog /etc/rsyslog.d
cp /usr/share/chrony/chrony.conf /etc/chrony
echo 'DAEMON_OPTS=-x' >/etc/default/chrony

pid_of() { systemctl show --value --property=MainPID "$1"; }

test_rsyslog_is_started_and_restarted_only_for_a_change() {
    local pid
    MASTER=10.9.0.1 succeeds railyard-node syslog
    contains "$out" 'unmet: rsyslog.service is disabled'
    systemctl enable rsyslog
    MASTER=10.9.0.1 succeeds railyard-node syslog
    contains "$out" 'start rsyslogd'
    pid=$(pid_of rsyslog)
    MASTER=10.9.0.1 succeeds railyard-node syslog
    equal "$(pid_of rsyslog)" "$pid"
    MASTER=10.9.0.2 succeeds railyard-node syslog
    [[ $(pid_of rsyslog) != "$pid" ]]
}

# On a busy node systemctl gives up with status 1, which must not be read as "not running".
test_systemctl_is_asked_again_if_it_gives_up() {
    local pid
    MASTER=10.9.0.1 succeeds railyard-node syslog
    pid=$(pid_of rsyslog)
    cat >/usr/local/sbin/systemctl <<'END'
#!/bin/sh
if [ "$1" = is-active ] && rm /run/gives-up 2>/dev/null; then sleep 21; exit 1; fi
exec /bin/systemctl "$@"
END
    chmod +x /usr/local/sbin/systemctl
    touch /run/gives-up
    MASTER=10.9.0.1 run railyard-node syslog
    rm /usr/local/sbin/systemctl
    hash -r
    [[ ! -e /run/gives-up ]] || fail 'systemctl did not give up'
    equal "$status $(pid_of rsyslog)" "0 $pid"
}

test_chrony_is_started_and_enabled() {
    MASTER=10.9.0.1 succeeds railyard-node setupntp
    equal "$(systemctl is-enabled chrony) $(systemctl is-active chrony)" 'enabled active'
    equal "$(chronyc -c -n sources | cut -d, -f3)" 10.9.0.1
    MASTER=10.9.0.1 succeeds railyard-node setupntp --check
}

test_the_service_functions_of_xcatlib() {
    local pid
    # shellcheck source=/dev/null
    . "$TESTS_DIR/../postscripts/external/xcatlib.sh"
    # rsyslog would be started again through its socket.
    succeeds startservice chrony
    succeeds stopservice chrony
    run checkservicestatus chrony
    equal "$status $out" '1 inactive'
    succeeds disableservice syslog
    equal "$(systemctl is-enabled rsyslog)" disabled
    succeeds enableservice syslog
    succeeds startservice rsyslog.service
    pid=$(pid_of rsyslog)
    succeeds restartservice syslog
    [[ $(pid_of rsyslog) != "$pid" ]]
    equal "$(systemctl is-enabled rsyslog) $(checkservicestatus syslog)" 'enabled active'
    printf '[Service]\nType=oneshot\nExecStart=/bin/false\n' >/run/systemd/system/broken.service
    fails startservice broken
    contains "$err" broken.service
    run checkservicestatus broken
    equal "$status $out" '2 failed'
}

run_tests
