#!/bin/bash
# makedhcp and the web snippets, against the real dnsmasq, Kea, nginx and Apache.
# shellcheck disable=SC2016  # iPXE's and udhcpc's variables, not the shell's
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_management 'dnsmasq-base kea-dhcp4-server nginx apache2'

ip netns add client
ip -batch - <<END
link add eno1 type veth peer name eth0 netns client
address add 10.10.0.1/16 dev eno1
link set eno1 up
END
printf '%s\n' '#!/bin/sh' '[ "$1" != bound ] || env' >/run/bound
chmod +x /run/bound
ipxe=(-x 77:69505845) uefi=(-x 93:0007)
config=/etc/dnsmasq.d/railyard.conf

before_each() {
    rm -rf /tftpboot/* /install/* /etc/dnsmasq.d /etc/kea
    restorexCATdb -p "$TESTS_DIR/definitions/export/dumpxCATdb"
    make_image rocky9-x86_64-netboot-compute /install/netboot/compute
}

after_each() {
    stop_all
    rm -rf /run/systemd
    cat daemons.log 2>/dev/null || true
}

# ask MAC [UDHCPC-OPTION]...: keeps the lease in $lease.
ask() {
    ip -n client link set eth0 address "$1" up
    lease=$(ip netns exec client busybox udhcpc -i eth0 -fqn -T 1 -t "${tries:-30}" -s /run/bound -O mtu -O 224 "${@:2}")
}
got() { sed -n "s/^$1=//p" <<<"$lease"; }

# serves SERVER SCRIPT: SCRIPT is the name of cn001's in the URL.
serves() {
    chdef cn002 netboot=pxe
    chdef cn003 netboot=grub2
    chdef cn004 'mac=02:10:00:00:00:04|02:10:00:00:01:04!cn004-bmc|02:10:00:00:02:04!*NOIP*' otherinterfaces=-bmc:10.10.9.4
    succeeds makedhcp -a
    "start_$1"
    ask 02:10:00:00:00:01
    equal "$(for name in ip subnet router dns ntpsrv domain mtu hostname lease siaddr boot_file; do got $name; done | xargs)" \
        '10.10.1.1 255.255.0.0 10.10.0.1 10.10.0.1 10.10.0.1 hpc.test 1500 cn001 43200 10.10.0.1 xcat/xnba.kpxe'
    ask 02:10:00:00:00:01 "${uefi[@]}"
    equal "$(got boot_file)" xcat/xnba.efi
    ask 02:10:00:00:00:01 "${ipxe[@]}" -x 61:ff0102030405
    equal "$(got ip) $(got boot_file)" "10.10.1.1 $2"
    ask 02:10:00:00:00:01 "${ipxe[@]}" "${uefi[@]}"
    equal "$(got boot_file)" "$2.uefi"
    ask 02:10:00:00:00:02
    equal "$(got boot_file)" pxelinux.0
    ask 02:10:00:00:00:03
    equal "$(got boot_file)" /boot/grub2/grub2-cn003
    ask 02:10:00:00:01:04
    equal "$(got ip) $(got hostname) $(got boot_file)" '10.10.9.4 cn004-bmc '
    tries=1 fails ask 02:10:00:00:02:04
    if [[ ${TEST_FULL:-} ]]; then # dnsmasq takes seconds to see that an address is free
        ask 02:99:00:00:00:01
        contains "$(got ip)" 10.10.250.
    fi

    # A replaced node gets the address that its old MAC still has a lease on.
    chdef cn001 mac=02:20:00:00:00:01
    nodeset cn001 osimage
    stop_all
    "start_$1"
    ask 02:20:00:00:00:01
    equal "$(got ip)" 10.10.1.1
}

test_dnsmasq_serves_the_nodes() {
    serves dnsmasq http://10.10.0.1:80/tftpboot/xcat/xnba/nodes/cn001
    busybox tftp -g -l fetched -r xcat/osimage/rocky9-x86_64-netboot-compute/kernel 10.10.0.1
    cmp fetched /install/netboot/compute/kernel
}

test_kea_serves_the_nodes() {
    chdef -t site dhcpbackend=kea
    mkdir /etc/kea
    echo '{ "Dhcp4": {} }' >/etc/kea/kea-dhcp4.conf
    serves kea 'http://${next-server}:80/tftpboot/xcat/xnba/nodes/${224:string}'
    equal "$(got opt224)" "$(printf cn001 | od -An -tx1 | tr -d ' ')"
    equal "$(</etc/kea/kea-dhcp4.conf.before-railyard~)" '{ "Dhcp4": {} }'
}

test_entries_change_only_for_the_nodes_named() {
    nodeset cn001 osimage
    [[ ! -e $config ]]
    succeeds makedhcp -n
    succeeds makedhcp cn001-cn003
    chdef cn002 mac=02:20:00:00:00:02
    succeeds makedhcp cn001
    equal "$(makedhcp -q cn002)" 'cn002: ip-address = 10.10.1.2, hardware-address = 02:10:00:00:00:02'
    chdef cn001 mac=02:10:00:00:00:03
    fails makedhcp cn001,cn004
    contains "$err" 'cn003: this node and cn001 both have 02:10:00:00:00:03'
    equal "$(makedhcp -q cn001,cn004 --json | jq -r .mac | xargs)" '02:10:00:00:00:01 02:10:00:00:00:04'
    chdef cn001 mac=02:10:00:00:00:02
    succeeds makedhcp cn001,cn002
    makedhcp -d cn001
    nodeset cn002 offline
    rmdef cn003
    chdef -t site dhcpsetup=n
    nodeset cn005 osimage
    makedhcp -n
    equal "$(grep -c ^dhcp-host $config) $(makedhcp -q -a | cut -d: -f1)" '1 cn004'
    chdef cn006 mac=
    fails makedhcp cn006
    succeeds makedhcp -a
    contains "$err" 'warning: cn006: mac has no'
    makedhcp -a -d
    lacks "$(<$config)" dhcp-host
}

test_a_file_that_the_server_refuses_replaces_nothing() {
    chdef -t site dhcpbackend=kea
    makedhcp cn001
    cp /etc/kea/kea-dhcp4.conf before
    chdef -t network mgmt 'dynamicrange=10.10.250.1-10.10.250.9;10.10.250.5-10.10.250.20'
    fails makedhcp cn002
    contains "$err" 'did not pass the test'
    contains "$err" 10.10.250.5
    fails nodeset cn002 osimage
    equal "$(nodeset cn002 stat) $(makedhcp -q cn002)" 'cn002: offline '
    cmp before /etc/kea/kea-dhcp4.conf
    equal "$(ls -A /etc/kea)" kea-dhcp4.conf
}

test_bad_definitions_never_reach_the_file() {
    chdef -t site $'domain=a\ndhcp-script=/bin/false'
    fails makedhcp -n
    contains "$err" 'is not a valid domain'
    chdef -t site domain=hpc.test dhcpinterfaces=eno1:noboot
    fails makedhcp -n
    chdef -t site 'dhcpinterfaces=other|eth7;mgmt|eno1,eno2'
    succeeds makedhcp -n --dry-run
    equal "$(grep ^interface <<<"$out" | xargs)" 'interface=eno1 interface=eno2'
    [[ ! -e $config ]]
    mkdir -p xcat/sbin
    touch xcat/sbin/xcatd
    XCATROOT=$WORK/xcat fails makedhcp -n
    contains "$err" take_over
}

# A script stands in for systemctl here.
test_the_server_is_restarted_until_that_succeeds() {
    mkdir -p bin /run/systemd/system
    printf '%s\n' '#!/bin/sh' '[ $1 = show ] || { echo "$*" >>asked; ! cat broken 2>/dev/null; }' >bin/systemctl
    chmod +x bin/systemctl
    PATH=$WORK/bin:$PATH
    echo 'Job failed' >broken
    fails makedhcp cn001
    contains "$err" 'cannot restart dnsmasq: systemctl exited with code 1: Job failed'
    rm broken
    makedhcp cn001
    makedhcp cn001
    nodeset cn001 osimage
    equal "$(uniq -c asked | xargs)" '2 restart -- dnsmasq'
}

start_apache() {
    local module
    {
        for module in mpm_event authz_core alias; do
            echo "LoadModule ${module}_module /usr/lib/apache2/modules/mod_$module.so"
        done
        printf '%s\n' 'Listen 80' 'ServerName mgmt' 'User nobody' 'Group nogroup' 'PidFile /run/apache.pid' \
            "ErrorLog $WORK/daemons.log" 'DocumentRoot /run/lock' '<Directory />' 'Require all denied' '</Directory>' \
            "Include $(snippet apache)"
    } >/run/apache.conf
    in_background setsid apache2 -f /run/apache.conf -DFOREGROUND
    soon listens -t 80
}

# answer PATH [METHOD]: the status, for the path just as it is.
answer() {
    local code
    exec 3<>/dev/tcp/10.10.0.1/80
    printf '%s %s HTTP/1.0\r\n\r\n' "${2:-GET}" "$1" >&3
    read -r _ code _ <&3
    echo "$code"
}

serves_only_boot_files() {
    local path top=/install/netboot/compute
    nodeset cn001 osimage
    mkdir -p /install/postscripts/hostkeys $top/rootimg/etc /tftpboot/mypostscripts
    touch /install/postscripts/hostkeys/key $top/rootimg/{etc/shadow,rootimg.gz} /tftpboot/mypostscripts/cn001 \
        /tftpboot/xcat/xnba/nodes/.cn001.railyard-new
    "start_$1"
    for path in /tftpboot/xcat/xnba/nodes/cn001{,.uefi} /tftpboot/xcat/osimage/*/* $top/rootimg.cpio.gz; do
        busybox wget -qO- "http://10.10.0.1$path" | cmp - "$path"
    done
    for path in /install/ /install/postscripts/hostkeys/key $top/ $top/rootimg/{etc/shadow,rootimg.gz} \
        $top/rootimg.cpio.gz/../rootimg/etc/shadow $top//rootimg//rootimg.gz /tftpboot/mypostscripts/cn001 \
        /tftpboot/xcat/xnba/nodes/{,.cn001.railyard-new,../../../mypostscripts/cn001}; do
        equal "$path $(answer "$path")" "$path 403"
    done
    equal "$(answer $top/rootimg.cpio.gz DELETE)" 403
}

test_nginx_serves_only_boot_files() { serves_only_boot_files nginx; }
test_apache_serves_only_boot_files() { serves_only_boot_files apache; }

run_tests
