# shellcheck shell=bash
# Helpers for the tests of booting.
# shellcheck source=../lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# enter_management "PACKAGE...": starts the calling script again, on a management node of its own.
enter_management() {
    [[ ! -d /run/mgmthost ]] || return 0
    PATH=$PATH:/usr/sbin:/sbin
    ((EUID == 0)) || skip 'namespaces need root'
    unshare --mount --net true || skip 'namespaces are not allowed here'
    needs apt-get busybox ip jq ssh-keygen
    exec "$TESTS_DIR/rigs/mgmthost" "$1" bash "$(realpath "$0")"
}

# make_image NAME FOLDER [ATTRIBUTE=VALUE]...: defines an image whose three files hold their names.
make_image() {
    local file
    mkdir -p "$2"
    for file in kernel initrd-stateless.gz rootimg.cpio.gz; do echo "$file of $1" >"$2/$file"; done
    chdef -t osimage "$1" imagetype=linux provmethod=netboot osvers=rocky9.4 osarch=x86_64 \
        profile=compute "rootimgdir=$2"
    (($# < 3)) || chdef -t osimage "$1" "${@:3}"
}

# in_background COMMAND...: a daemon, until stop_all. Its output is in daemons.log.
in_background() {
    "$@" &>>"$WORK/daemons.log" &
    daemons+=($!)
}

stop_all() {
    ((${#daemons[@]})) || return 0
    kill "${daemons[@]}" 2>/dev/null || true
    wait "${daemons[@]}" 2>/dev/null || true
    daemons=()
}
daemons=()

listens() { [[ $(ss -Hln "$1" "sport = :$2") ]]; }

start_dnsmasq() {
    in_background dnsmasq -k -C /etc/dnsmasq.d/railyard.conf --pid-file= --log-facility=- --user=nobody "$@"
    soon listens -u 67
}

start_kea() {
    mkdir -p /run/kea /run/lock/kea
    in_background kea-dhcp4 -c /etc/kea/kea-dhcp4.conf
    soon listens -u 67
}

snippet() { find "$STAGE" -name "$1.conf"; }

start_nginx() {
    mkdir -p /var/lib/nginx /var/log/nginx
    echo "daemon off; pid /run/nginx.pid; user nobody nogroup; error_log stderr; events {}
        http { access_log $WORK/access.log; sendfile on; server { listen 80; root /nowhere; include $(snippet nginx); } }" >/run/nginx.conf
    in_background nginx -c /run/nginx.conf
    soon listens -t 80
}

start_server() {
    railyard serve &>>"$WORK/server.log" &
    server=$!
    daemons+=("$server")
    soon listens -t 3003
}

# boot_script NAME [LINE]...: it notes its name in /ran on the node, then runs the lines.
boot_script() {
    local path=${scripts_folder:-/install/postscripts}/$1
    printf '%s\n' '#!/bin/sh' "echo $1 >>/ran" "${@:2}" >"$path"
    chmod +x "$path"
}

boot_status() { lsdef "$1" -c -i status | cut -d= -f2 | sort -u | paste -sd,; }
has_status() { [[ $(boot_status "$1") == "$2" ]]; }

# eventually COMMAND...: as "soon", for what takes a whole boot. A case may set $boot_seconds.
eventually() {
    local deadline=$((SECONDS + ${boot_seconds:-400}))
    until "$@" &>/dev/null; do
        ((SECONDS < deadline)) || fail "never came true: $*"
        sleep 0.5
    done
}
