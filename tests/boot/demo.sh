#!/bin/bash
# What ./dev demo-boot shows: from an empty management node to a booted diskless node. It checks each
# step, so ./dev test-full runs it as a test.
# shellcheck source=demo_lib.sh
. "$(dirname "$0")/demo_lib.sh"
[[ -d /run/mgmthost ]] || echo 'Preparing a management node, a registry and an emulated machine, apart from this host...'
enter_demo_site
exec 2>&1

fail() { printf '\ndemo: FAILED: %s\n\n' "$*" && exit 1; }
say() { printf '\n# %s\n' "$*"; }

# show COMMAND-LINE: runs it as typed, and keeps its output in $out.
show() {
    echo "\$ $1"
    bash -c "$1" </dev/null 2>&1 | tee $site/output || fail "exit status $?: $1"
    out=$(<$site/output)
}

# reaches STAGE COMMAND...: waits until the command succeeds, unless the boot has gone wrong.
reaches() {
    until "${@:2}" &>/dev/null; do
        machine status || fail "the machine went off before this stage: $1"
        ! has_status cn01 failed || fail "cn01 failed before this stage: $1"
        ((SECONDS - switched_on < 900)) || fail "cn01 did not reach this stage: $1"
        sleep 0.5
    done
    printf '  %3d s  %s\n' $((SECONDS - switched_on)) "$1"
}

served() { tail -n "+$((requests + 1))" /var/log/nginx/access.log | grep "GET [^ ]*$1 .* 200 "; }
status_time() { lsdef cn01 -c -i statustime; }
has_called() { [[ $(status_time) != "$last_status_time" ]]; }

boot() {
    requests=$(wc -l </var/log/nginx/access.log) last_status_time=$(status_time)
    switched_on=$SECONDS
    machine on
    reaches 'iPXE has its address from dnsmasq, and its script from nginx' served /nodes/cn01
    reaches 'the kernel and the initramfs are loaded' served '/initrd[^ ]*'
    reaches 'dracut has fetched the root' served /rootimg.sfs
    reaches 'the node has called the boot server' has_called
    reaches booted has_status cn01 booted
}

has_the_secret() {
    show 'sha256sum /etc/munge.key'
    show 'xdsh cn01 "sha256sum /etc/munge/munge.key; stat -c %A /etc/munge/munge.key"'
    equal "$out" "cn01: $(sha256sum </etc/munge.key | cut -c-64)  /etc/munge/munge.key"$'\ncn01: -r--------'
}

set -eE -o pipefail
trap 'fail "line $LINENO: $BASH_COMMAND"' ERR
trap '(($? == 0)) || { show_site_logs; echo "demo: FAILED; the cause is above these logs"; }' EXIT
start_demo_site
start_bmc

say 'Set up the management node. Its nodes are on eth1.'
show 'railyard init --interface eth1'

say 'Make a bootable image from a container image of Debian.'
show 'railyard import-image compute docker://registry.example/node:12'
show 'packimage compute'

say 'The image is public, so a secret goes into its synclist instead.'
show '(umask 377 && head -c 1024 /dev/urandom >/etc/munge.key)'
show "echo '/etc/munge.key -> /etc/munge/munge.key' >/install/compute.synclist"
show 'chdef -t osimage compute synclists=/install/compute.synclist'

say 'These kernel options make an emulated machine boot faster.'
show "chdef -t osimage compute addkcmdline='$emulator_options'"

say 'Define a node and its BMC, which is simulated.'
show 'mkdef cn01 groups=compute ip=10.1.0.11 mac=02:00:00:00:00:11'
show 'chdef cn01 mgt=ipmi bmc=10.2.0.11 bmcusername=admin bmcpassword=testonly'
show 'makehosts && makedhcp -a'
show 'rpower cn01 stat'
equal "$out" 'cn01: off'

say 'Switch it on, and follow it into the image.'
show 'rinstall cn01 osimage=compute --wait'
for stage in on 'address given' loader kernel 'root requested' 'root fetched' booted; do
    contains "$out"$'\n' "cn01: $stage"$'\n'
done

say "It has run xCAT's default postscripts, and has the secret."
show 'lsdef cn01 -i status,postscripts,postbootscripts'
contains "$out" postscripts=syslog,remoteshell,syncfiles
has_the_secret
show 'xdsh cn01 logger hello from the node'
soon grep -q 'cn01 .*hello from the node' $site/syslog
show "grep hello $site/syslog"

say 'Its first boot has enrolled its TPM, which proves the node from now on.'
show 'railyard approve --list'

say 'Cut the power, and switch it on again. Nobody approves this boot.'
machine off
boot
equal "$(railyard approve --list cn01 --json | jq -r .proof)" tpm
has_the_secret
show 'railyard status'

say 'Switch it off. Its BMC tells that from a node that hangs.'
show 'rpower cn01 off'
show 'railyard status --live'
contains "$out" 'powered off'

say "From an empty management node to a node that has booted twice: $SECONDS s, on an emulated CPU."
