# shellcheck shell=bash
# The site of ./dev demo-boot and of the guide Getting started: a management node on which the packages
# have just been installed, a container registry, and a machine on eth1 that is switched off.
# shellcheck source=pack_lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/pack_lib.sh"
# shellcheck source=setup_lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/setup_lib.sh"

site=/run/site
# shellcheck disable=SC2034  # for the scripts
emulator_options='console=ttyS0 quiet mitigations=off cryptomgr.notests no_timer_check lsm=capability'

enter_demo_site() {
    PATH=$PATH:/usr/sbin:/sbin
    [[ $(uname -m) == x86_64 ]] || skip 'the guest needs an x86_64 host'
    ((EUID == 0)) || skip 'namespaces need root'
    needs curl mksquashfs mmdebstrap modprobe qemu-system-x86_64 skopeo
    debian=$("$TESTS_DIR/rigs/noderoot" rsyslog) || exit
    enter_new_host 'dnsmasq nginx ipxe swtpm rsyslog docker-registry freeipmi-tools openipmi'
}

# Debian starts dnsmasq and nginx when it installs them.
start_demo_site() {
    unset RAILYARD_STATE https_proxy HTTPS_PROXY
    rm -rf "$(default_state)" /etc/nginx
    mkdir -p $site "$HOME"
    export RAILYARD_CONFIG=$site/railyard.conf
    echo 'ssh = { connect_timeout = 60; };' >"$RAILYARD_CONFIG" # the emulator can be slow
    ip -batch - <<END
tuntap add eth1 mode tap
address add 10.1.0.1/16 dev eth1
link set eth1 up
END
    install_config dnsmasq nginx
    systemctl start dnsmasq
    systemctl start nginx
    start_registry
    start_log_server
}

# It has one image, registry.example/node:12, and speaks plain HTTP on loopback.
start_registry() {
    echo '127.0.0.2 registry.example' >>/etc/hosts
    mkdir -p /etc/containers
    printf '%s\n' '[[registry]]' 'prefix = "registry.example"' 'location = "registry.example:5000"' 'insecure = true' \
        >/etc/containers/registries.conf
    printf '%s\n' 'version: 0.1' "storage: {filesystem: {rootdirectory: $site/registry}}" 'http: {addr: "127.0.0.2:5000"}' \
        >$site/registry.yml
    docker-registry serve $site/registry.yml &>$site/registry.log &
    copy_small_root $site/root
    tar -C $site/root --xattrs --xattrs-include='*' -cf $site/root.tar .
    soon listens -t 5000
    skopeo copy -q --dest-tls-verify=false --dest-compress-format zstd --dest-compress-level 1 \
        tarball:$site/root.tar docker://registry.example:5000/node:12
    rm -r $site/root $site/root.tar
}

start_log_server() {
    printf '%s\n' 'module(load="imudp")' 'input(type="imudp" port="514")' "*.* $site/syslog" >$site/rsyslog.conf
    rsyslogd -f $site/rsyslog.conf -i $site/rsyslog.pid
}

# machine on|off|status
machine() { "$TESTS_DIR/rigs/pxeguest" $site/machine "$1"; }

# The machine's BMC is ipmi_sim at 10.2.0.11, with the user "admin" and the password "testonly".
start_bmc() {
    mkdir $site/bmc
    printf '#!/bin/sh\nexec "%s" %s on\n' "$TESTS_DIR/rigs/pxeguest" $site/machine >$site/bmc/start
    sed 's/ on$/ off/' $site/bmc/start >$site/bmc/stop
    chmod +x $site/bmc/{start,stop}
    ip address add 10.2.0.11/32 dev lo
    "$TESTS_DIR/rigs/bmc" ipmi 10.2.0.11 $site/bmc &>$site/bmc.log &
    soon listens -u 623
}

# Prints what helps to find out why the node did not boot.
show_site_logs() {
    tail -n 25 $site/machine/console $site/bmc/errors /var/log/nginx/*.log /run/units/*/log 2>/dev/null || true
    railyard diagnose || true
}
