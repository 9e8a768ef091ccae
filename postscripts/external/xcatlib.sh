# shellcheck shell=sh
# shellcheck disable=SC3043  # every sh on Linux has "local"
# shellcheck disable=SC2016  # the text for eval
# Nodes get this as /xcatpost/xcatlib.sh where the site has none of its own. It has the functions
# that xCAT's file of this name gives to postscripts; those that start with xcatlib_ are private.

# msgutil_r SERVER LEVEL MESSAGE [FILE] [LABEL]: logs to syslog, on SERVER unless that is empty,
# and to FILE. A failure to log does not fail the caller.
msgutil_r() (
    server=${1:-} level=${2:-debug} message=${3:-} file=${4:-} label=${5:-xcat}
    case $level in
    error) priority=err ;;
    emerg | alert | crit | err | warning | notice | info) priority=$level ;;
    *) priority=debug ;;
    esac
    {
        [ -n "$server" ] && logger -n "$server" -t "$label" -p "local4.$priority" -- "$message"
    } 2>/dev/null || logger -t "$label" -p "local4.$priority" -- "$message" 2>/dev/null || true
    [ -n "$file" ] || return 0
    mkdir -p -- "$(dirname -- "$file")" || return 0
    umask 077
    printf '%s [%s]: %s: %s\n' "$(date)" "$level" "$label" "$message" >>"$file" || true
)

# msgutil LEVEL MESSAGE [FILE] [LABEL]: the same, to the node's own syslog.
msgutil() {
    msgutil_r '' "$@"
}

xcatlib_fail() {
    echo "xcatlib.sh: $*" >&2
    return 1
}

# hashencode TEXT: prints the text with letters in place of the punctuation in NIC and host names.
hashencode() {
    printf '%s\n' "${1:-}" | sed 's/[.]/xDOTx/g; s/:/xCOLONx/g; s/,/xCOMMAx/g; s/-/xHYPHENx/g'
}

xcatlib_hash_variable() {
    set -- "$(hashencode "hash${1:-}${2:-}")"
    case $1 in
    *[!A-Za-z0-9_]*) xcatlib_fail "the name and key of a hash can have only letters, digits and _.:,-" ;;
    *) echo "$1" ;;
    esac
}

# hashset HASH KEY VALUE, hashget HASH KEY: keep values in the calling shell.
hashset() {
    local name
    name=$(xcatlib_hash_variable "$@") && eval "$name=\${3:-}"
}

hashget() {
    local name
    name=$(xcatlib_hash_variable "$@") && eval "printf '%s\n' \"\${$name:-}\""
}

# xcatlib_number TEXT LIMIT: prints a decimal number, which may follow a slash, without leading zeros.
xcatlib_number() {
    set -- "${1#/}" "$2"
    while [ "${1#0?}" != "$1" ]; do set -- "${1#0}" "$2"; done
    case $1 in
    '' | *[!0-9]* | ????*) ;;
    *) [ "$1" -gt "$2" ] || { echo "$1" && return; } ;;
    esac
    xcatlib_fail "'$1' is not a number from 0 to $2"
}

xcatlib_v4_number() (
    IFS=. address=$1 number=0
    set -f
    # shellcheck disable=SC2086  # split at the dots
    set -- $address
    [ $# = 4 ] || xcatlib_fail "'$address' is not an IPv4 address" || return
    for byte; do
        byte=$(xcatlib_number "$byte" 255) || return
        number=$((number << 8 | byte))
    done
    echo "$number"
)

xcatlib_v4_text() {
    echo "$(($1 >> 24 & 255)).$(($1 >> 16 & 255)).$(($1 >> 8 & 255)).$(($1 & 255))"
}

# Takes a mask or a prefix length.
xcatlib_v4_mask() (
    case $1 in
    *.*) xcatlib_v4_number "$1" ;;
    *) length=$(xcatlib_number "$1" 32) && echo $((0xffffffff << (32 - length) & 0xffffffff)) ;;
    esac
)

# v4mask2prefix MASK, v4prefix2mask LENGTH: convert between 255.255.240.0 and 20.
v4mask2prefix() (
    mask=$(xcatlib_v4_number "${1:-}") || return
    length=0
    while [ $((mask >> 31)) = 1 ]; do
        mask=$((mask << 1 & 0xffffffff)) length=$((length + 1))
    done
    [ "$mask" = 0 ] || xcatlib_fail "'$1' is not a netmask" || return
    echo "$length"
)

v4prefix2mask() (
    mask=$(xcatlib_v4_mask "${1:-0}") && xcatlib_v4_text "$mask"
)

# v4calcnet ADDRESS MASK, v4calcbcase ADDRESS MASK: print the network's and the broadcast address.
# MASK may be a prefix length.
v4calcnet() (
    address=$(xcatlib_v4_number "${1:-}") && mask=$(xcatlib_v4_mask "${2:-}") &&
        xcatlib_v4_text $((address & mask))
)

v4calcbcase() (
    address=$(xcatlib_v4_number "${1:-}") && mask=$(xcatlib_v4_mask "${2:-}") &&
        xcatlib_v4_text $((address | ~mask))
)

# v6expand ADDRESS[/LENGTH]: prints all eight groups of the address.
v6expand() {
    local address="${1:-}" eight='*:*:*:*:*:*:*:*'
    address=${address%%/*}
    case $address in ::*) address=0$address ;; esac
    case $address in *::) address=${address}0 ;; esac
    # shellcheck disable=SC2295  # $eight is a pattern
    while [ "${address#*::}" != "$address" ] && [ -n "${address##$eight:*}" ]; do
        address=${address%%::*}:0::${address#*::}
    done
    [ "${address#*::}" = "$address" ] || address=${address%%::*}:${address#*::}
    printf '%s\n' "$address" | grep -Ex '([[:xdigit:]]{1,4}:){7}[[:xdigit:]]{1,4}' ||
        xcatlib_fail "'${1:-}' is not an IPv6 address"
}

# v6prefix2mask [/]LENGTH: prints the mask, as eight groups.
v6prefix2mask() (
    left=$(xcatlib_number "${1:-}" 128) || return
    for end in : : : : : : : '\n'; do
        bits=$((left < 16 ? left : 16))
        left=$((left - bits))
        printf '%x%b' $((0xffff << (16 - bits) & 0xffff)) "$end"
    done
)

# v6calcnet ADDRESS MASK: prints the network's address, as eight groups. MASK may be a prefix length.
v6calcnet() (
    address=$(v6expand "${1:-}") || return
    case ${2:-} in
    *:*) mask=$(v6expand "$2") ;;
    *) mask=$(v6prefix2mask "${2:-}") ;;
    esac || return
    for end in : : : : : : : '\n'; do
        printf '%x%b' $((0x${address%%:*} & 0x${mask%%:*})) "$end"
        address=${address#*:} mask=${mask#*:}
    done
)

# servicemap SERVICE MANAGER: prints the name that the service has under that manager, or an empty
# line. MANAGER is 0 for init scripts, 1 for systemd and 2 for Upstart. A unit's own name is tried
# before its aliases, which systemctl refuses to enable.
servicemap() (
    set -f
    unset IFS
    case ${1:-} in
    dhcp) names='dhcpd isc-dhcp-server dhcp3-server kea-dhcp4' ;;
    firewall) names='iptables firewalld ufw' ;;
    http) names='apache2 httpd' ;;
    mysql) names='mysqld mysql' ;;
    named) names='named bind9' ;;
    nfs) names='nfs-server nfsserver nfs nfs-kernel-server' ;;
    ntpserver) names='ntpd ntp' ;;
    ssh) names='ssh sshd' ;;
    syslog) names='rsyslog syslog syslogd' ;;
    *) names=${1:-} ;;
    esac
    case ${2:-} in
    0) program=service dirs=/etc/init.d suffix= ;;
    2) program=initctl dirs=/etc/init suffix=.conf ;;
    *)
        program=systemctl suffix=.service
        dirs='/etc/systemd/system /run/systemd/system /usr/local/lib/systemd/system
            /usr/lib/systemd/system /lib/systemd/system'
        ;;
    esac
    command -v "$program" >/dev/null || names=
    for name in $names; do
        name=${name%.service}
        for dir in $dirs; do
            if [ -e "$dir/$name$suffix" ] || { [ "${name#*@}" != "$name" ] && [ -e "$dir/${name%%@*}@$suffix" ]; }; then
                echo "$name"
                return
            fi
        done
    done
    echo
)

# specialservicemgr SERVICE ACTION: controls SUSE's old firewall, which has a command of its own.
# Returns 127 for any other service.
specialservicemgr() {
    [ "${1:-}" = firewall ] && command -v SuSEfirewall2 >/dev/null || return 127
    case ${2:-} in
    start | stop) SuSEfirewall2 "$2" ;;
    restart) SuSEfirewall2 stop && SuSEfirewall2 start ;;
    enable) SuSEfirewall2 on ;;
    disable) SuSEfirewall2 off ;;
    status) service SuSEfirewall2_setup status ;;
    *) return 127 ;;
    esac
}

xcatlib_systemd() (
    if [ "$2" = status ]; then
        state=$(systemctl show --property=ActiveState -- "$1") || return 3
        echo "${state#*=}"
        case ${state#*=} in
        active) return 0 ;;
        inactive) return 1 ;;
        failed) return 2 ;;
        activating) return 17 ;;
        *) return 3 ;;
        esac
    fi
    status=0
    said=$(systemctl "$2" -- "$1" 2>&1) || status=$?
    # In a chroot, systemctl starts nothing and exits with 0.
    case $2:$said in
    enable:* | disable:*) ;;
    *'Running in chroot'*) status=1 ;;
    esac
    [ "$status" = 0 ] || printf '%s\n' "$said" >&2
    return "$status"
)

xcatlib_upstart() {
    case $2:$(initctl status "$1") in
    status:*running*) echo running ;;
    status:*) echo waiting && return 2 ;;
    start:*running* | stop:*waiting*) ;;
    restart:*waiting*) initctl start "$1" ;;
    enable:* | disable:*) xcatlib_init_script "$@" ;;
    *) initctl "$2" "$1" ;;
    esac
}

xcatlib_init_script() {
    case $2:$(command -v chkconfig) in
    enable:) update-rc.d "$1" defaults ;;
    enable:*) chkconfig "$1" on ;;
    disable:) update-rc.d -f "$1" remove ;;
    disable:*) chkconfig "$1" off ;;
    *) service "$1" "$2" ;;
    esac
}

xcatlib_service() (
    status=0
    specialservicemgr "$1" "$2" || status=$?
    [ "$status" = 127 ] || return "$status"
    for manager in 1:systemd 2:upstart 0:init_script; do
        name=$(servicemap "$1" "${manager%:*}")
        [ -n "$name" ] || continue
        "xcatlib_${manager#*:}" "$name" "$2"
        return
    done
    xcatlib_fail "there is no service '$1'" || return 127
)

# Each of these takes a service's name, and returns 127 if the node has no such service.
startservice() { xcatlib_service "${1:-}" start; }
stopservice() { xcatlib_service "${1:-}" stop; }
restartservice() { xcatlib_service "${1:-}" restart; }
enableservice() { xcatlib_service "${1:-}" enable; }
disableservice() { xcatlib_service "${1:-}" disable; }

# Prints the state, and returns 0 for active, 1 for inactive, 2 for failed, 17 for activating, and
# otherwise 3. An init script gives its own status.
checkservicestatus() { xcatlib_service "${1:-}" status; }

# get_nic_extra_params NIC NICEXTRAPARAMS: fills the array array_nic_params with the NIC's settings,
# one element for each of its addresses. This and the next function need bash; their arrays are
# hidden in eval so that sh can read the rest of this file.
get_nic_extra_params() {
    local rest="${2:-}," entry
    eval 'array_nic_params=()'
    while [ -n "$rest" ]; do
        entry=${rest%%,*} rest=${rest#*,}
        case $entry in
        "${1:-}!"* | "${1:-}:"*) entry=${entry#"${1:-}"} ;;
        *) continue ;;
        esac
        case $entry in :*!*) continue ;; esac # This is another NIC, such as eth0:1.
        eval 'IFS="|" read -r -a array_nic_params <<<"${entry#?}"'
        return
    done
}

# parse_nic_extra_params SETTINGS: fills the arrays array_extra_param_names and
# array_extra_param_values from "NAME=VALUE NAME=VALUE". In a value, ";" stands for a blank.
parse_nic_extra_params() {
    eval 'local setting settings value
        array_extra_param_names=() array_extra_param_values=()
        IFS=" " read -r -a settings <<<"${1:-}"
        for setting in ${settings[@]+"${settings[@]}"}; do
            value=${setting#*=}
            array_extra_param_names+=("${setting%%=*}") array_extra_param_values+=("${value//;/ }")
        done'
}

# debianpreconf: moves each NIC's stanzas from /etc/network/interfaces into interfaces.d/NIC, where a
# script can replace them. The old file is kept as interfaces.bak, and is replaced last.
debianpreconf() (
    main=/etc/network/interfaces
    mkdir -p "$main.d" && touch -a "$main" || return
    ! grep -q '^#XCAT_CONFIG' "$main" || return 0
    [ -e "$main.bak" ] || cp -p "$main" "$main.bak" || return
    awk -v dir="$main.d" '
        function file_of(nic) { sub(/:.*/, "", nic); return dir "/" nic }
        BEGIN { print "#XCAT_CONFIG"; print "source " dir "/*" }
        $1 ~ /^(auto|allow-.*)$/ {
            for (i = 2; i <= NF && $i !~ /^#/; i++)
                print $1, $i > file_of($i)
            stanza = ""
            next
        }
        $1 == "iface" || $1 == "mapping" { stanza = file_of($2) }
        $1 ~ /^(source|source-directory|rename|no-auto-down|no-scripts)$/ { stanza = "" }
        $1 ~ /^source/ && $2 ~ /^(\/etc\/network\/)?interfaces\.d\/?\*?$/ { next }
        stanza != "" { print > stanza; next }
        { print }' "$main" >"$main.new" && mv "$main.new" "$main"
)
