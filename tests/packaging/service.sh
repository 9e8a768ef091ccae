#!/bin/bash
# Part of debs.sh and rpms.sh: runs in a guest under systemd, with the packages in /srv.
# shellcheck source=../guest/lib.sh
. "$(dirname "$0")/../guest/lib.sh"
in_guest || skip 'debs.sh and rpms.sh start this in a guest'

# An upgrade is to the same version, which runs the same scripts as one to a later version.
if compgen -G '/srv/railyard_*.deb' >/dev/null; then
    install_packages() { dpkg -i /srv/railyard_*.deb /srv/railyard-node_*.deb; }
    upgrade_packages() { install_packages; }
    remove_package() { dpkg -r railyard; }
    purge_package() { dpkg -P railyard; }
else
    install_packages() { rpm -i --nodeps /srv/railyard-{,node-}[0-9]*.rpm; }
    upgrade_packages() { rpm --reinstall --nodeps /srv/railyard-{,node-}[0-9]*.rpm; }
    remove_package() { rpm -e railyard; }
    purge_package() { ! rpm -q railyard; }
fi

server_pid() { systemctl show --value -p MainPID railyard-serve; }
timer_state() { systemctl show --value -p ActiveState railyard-drift.timer; }
listens() { [[ $(ss -Hltn 'sport = 3003') ]]; }

# Setting up the unit's sandbox can take an emulated machine minutes on a busy host.
await_server() {
    local deadline=$((SECONDS + 600))
    until listens; do
        ((SECONDS < deadline)) || fail "the server does not listen: $(journalctl -n 20 -u railyard-serve)"
        sleep 1
    done
}

test_install_upgrade_and_removal() {
    local first
    unset RAILYARD_STATE RAILYARD_CONFIG
    # All that the server needs is there, so only the packages keep it from running.
    install -D -m 644 /dev/stdin /etc/railyard/railyard.conf <<<'boot = { listen = "127.0.0.1"; };'
    install -d -m 700 /root/.ssh
    ssh-keygen -q -t ed25519 -N '' -f /root/.ssh/id_ed25519
    succeeds install_packages
    lacks "$err" fail
    railyard mkdef n1 groups=all
    upgrade_packages
    equal "$(systemctl is-enabled railyard-serve || true) $(server_pid)" 'disabled 0'
    equal "$(systemctl is-enabled railyard-drift.timer || true) $(timer_state)" 'disabled inactive'

    systemctl enable --now railyard-serve railyard-drift.timer
    await_server
    first=$(server_pid)
    upgrade_packages
    await_server
    [[ $(server_pid) != "$first" ]] || fail 'the old server still runs'
    equal "$(readlink "/proc/$(server_pid)/exe") $(systemctl show --value -p NeedDaemonReload railyard-serve)" \
        '/usr/bin/railyard no'
    equal "$(systemctl is-enabled railyard-serve) $(timer_state)" 'enabled active'

    systemctl stop railyard-serve
    upgrade_packages
    equal "$(systemctl is-enabled railyard-serve) $(server_pid)" 'enabled 0'
    systemctl start railyard-serve
    await_server

    remove_package
    ! listens || fail 'the server outlived its package'
    [[ $(timer_state) != active ]] || fail 'the timer outlived its package'
    purge_package
    [[ -s /var/lib/railyard/railyard.db ]]
    equal "$(find /etc/systemd -name 'railyard*')" ''
}

run_tests
