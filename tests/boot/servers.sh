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
ip -n client link set eth0 up # Kea opens only an interface that has link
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
    if [[ -e /run/netns/far ]]; then
        ip -n client link delete eth1
        ip netns delete far
        ip route delete 10.30.0.0/24
        ip -n client address flush eth0
    fi
    cat daemons.log 2>/dev/null || true
}

# ask MAC [UDHCPC-OPTION]...: keeps the lease in $lease.
ask() {
    ip -n "${from:-client}" link set eth0 address "$1" up
    lease=$(ip netns exec "${from:-client}" busybox udhcpc -i eth0 -fqn -T 1 -t "${tries:-30}" -s /run/bound -O mtu -O search -O 224 "${@:2}")
}
got() { sed -n "s/^$1=//p" <<<"$lease"; }

# serves SERVER SCRIPT: SCRIPT is the name of cn001's in the URL.
serves() {
    chdef cn002 netboot=pxe
    chdef cn003 netboot=grub2
    chdef cn004 'mac=02:10:00:00:00:04|02:10:00:00:01:04!cn004-bmc|02:10:00:00:02:04!*NOIP*' otherinterfaces=-bmc:10.10.9.4
    chdef cn005 'mac=02:10:00:00:00:05|02:10:00:00:01:05!cn005-b|02:10:00:00:02:05!second.test' hostnames=cn005-b
    grep -q second.test /etc/hosts || echo '10.10.1.5 second.test' >>/etc/hosts
    chdef cn006 netboot=petitboot
    mkdef -t network storage net=10.90.0.0 mask=255.255.0.0 domain=store.hpc.test
    chdef -t site 'dhcpinterfaces=eno1:noboot,!remote!'
    succeeds makedhcp -a
    "start_$1"
    ask 02:10:00:00:00:01
    equal "$(for name in ip subnet router dns ntpsrv domain mtu hostname lease siaddr boot_file; do got $name; done | xargs)" \
        '10.10.1.1 255.255.0.0 10.10.0.1 10.10.0.1 10.10.0.1 hpc.test 1500 cn001 43200 10.10.0.1 xcat/xnba.kpxe'
    equal "$(got search)" 'hpc.test ib.hpc.test store.hpc.test'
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
    ask 02:10:00:00:00:06 -O pxeconffile
    equal "$(got pxeconffile) $(got boot_file)" 'http://10.10.0.1:80/tftpboot/petitboot/cn006 '
    ask 02:10:00:00:01:05 -V PXEClient:Arch:00000
    equal "$(got ip) $(got hostname) $(got boot_file) $(got lease)" '10.10.1.5 cn005 xcat/xnba.kpxe 43200'
    ask 02:10:00:00:00:05
    equal "$(got ip) $(got lease)" '10.10.1.5 43200'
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
    ask 02:10:00:00:02:05
    equal "$(got ip) $(got hostname) $(got lease)" '10.10.1.5 cn005 43200'
    ask 02:10:00:00:00:05 # the system itself moves to another port
    equal "$(got ip) $(got lease)" '10.10.1.5 43200'
}

# relays SERVER: a node in a network in which this host has no address gets its lease through a relay.
relays() {
    ip netns add far
    ip -n client -batch - <<END
link add eth1 type veth peer name eth0 netns far
address add 10.30.0.1/24 dev eth1
address add 10.10.0.2/16 dev eth0
link set eth0 up
link set eth1 up
END
    ip route add 10.30.0.0/24 via 10.10.0.2
    mkdef -t network far net=10.30.0.0 mask=255.255.255.0 gateway=10.30.0.1 'mgtifname=!remote!'
    chdef cn001 ip=10.30.0.11
    chdef -t site "dhcpbackend=$1" 'dhcpinterfaces=eno1,!remote!'
    succeeds makedhcp cn001
    "start_$1"
    in_background ip netns exec client dnsmasq -k -C /dev/null --pid-file= --log-facility=- --user=nobody -p 0 \
        --dhcp-relay=10.30.0.1,10.10.0.1
    from=far ask 02:10:00:00:00:01
    equal "$(got ip) $(got router) $(got siaddr)" '10.30.0.11 10.30.0.1 10.10.0.1'
}

test_dnsmasq_answers_a_relay() { relays dnsmasq; }
test_kea_answers_a_relay() { relays kea; }

# listens_on VALUE INTERFACES: site.dhcpinterfaces with that value gives those.
listens_on() {
    chdef -t site "dhcpinterfaces=$1"
    succeeds makedhcp -n --dry-run
    equal "$(sed -n 's/^interface=//p' <<<"$out" | xargs)" "$2"
}

test_the_forms_of_dhcpinterfaces() {
    listens_on 'br1:noboot,br0' 'br0 br1'
    listens_on 'br0,!remote!,!remote!br2 br3:1' 'br0 br2 br3'
    listens_on 'other|eth7;mgmt|eno1,eno2' 'eno1 eno2'
    mkdef head groups=heads,__mgmtnode ip=10.10.0.1
    listens_on 'compute|eth7; heads | eno3:noboot' eno3
    listens_on 'other|eth7' eno1
    contains "$err" 'names no interface of this host'
    chdef -t site dhcpinterface=eno4
    listens_on '' eno4
    chdef -t site dhcpinterfaces=eno1:nobot
    fails makedhcp -n
    contains "$err" "'eno1:nobot'"
}

test_the_forms_of_the_command_line_and_of_mac() {
    succeeds makedhcp -a cn001,cn002 -V -r -l
    contains "$err" "$config has changed"
    succeeds makedhcp -a -d cn002
    equal "$(makedhcp -q | cut -d: -f1)" cn001
    chdef cn001 'mac=02-10-00-00-00-01!cn001.hpc.test||02:10:00:00:01:01!nowhere|20:00:55:04:01:fe:80:00:00'
    succeeds makedhcp cn001
    contains "$err" '02:10:00:00:01:01 gets no DHCP entry'
    contains "$err" 'an InfiniBand address gets no DHCP entry'
    equal "$(makedhcp -q cn001)" 'cn001: ip-address = 10.10.1.1, hardware-address = 02:10:00:00:00:01'
    chdef cn001 'mac=02:10:00:00:01:01!nowhere'
    fails makedhcp cn001
    chdef -t site externaldhcpservers=10.10.0.9
    fails makedhcp -n
    contains "$err" externaldhcpservers
}

test_a_long_search_list_displaces_no_other_option() {
    for i in 1 2 3 4 5 6; do
        mkdef -t network "n$i" "net=10.9$i.0.0" mask=255.255.0.0 "domain=$(printf "d%050d" $i).test."
    done
    succeeds makedhcp cn001
    contains "$err" 'the search list is full'
    start_dnsmasq
    ask 02:10:00:00:00:01
    equal "$(got router) $(got dns) $(got domain) $(got mtu) $(got hostname)" '10.10.0.1 10.10.0.1 hpc.test 1500 cn001'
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
    ask 02:20:00:00:00:01
    equal "$(got opt224)" "$(printf cn001 | od -An -tx1 | tr -d ' ')"
    equal "$(</etc/kea/kea-dhcp4.conf.before-railyard~)" '{ "Dhcp4": {} }'
}

# The pauses outlast Kea's own lease, and then its ten seconds between rounds of reclaiming.
test_kea_renews_a_lease_that_it_has_let_expire() {
    local pause pid
    chdef -t site dhcpbackend=kea dhcpinterfaces=eno1
    chdef cn005 'mac=02:10:00:00:00:05|02:10:00:00:01:05'
    mkdir /etc/kea
    succeeds makedhcp -a
    start_kea
    printf '%s\n' '#!/bin/sh' '[ "$1" != bound ] || ip address add $ip/16 dev eth0' 'echo $1 $ip $lease >>events' >note
    chmod +x note
    ip -n client link set eth0 address 02:10:00:00:01:05
    ip netns exec client busybox udhcpc -i eth0 -f -T 1 -s ./note &
    pid=$!
    soon grep -q bound events
    for pause in 3 13; do
        : >events
        sleep $pause
        kill -USR1 $pid
        soon test -s events
        equal "$(<events)" 'renew 10.10.1.5 43200'
    done
    kill $pid
    ip -n client address flush eth0
}

test_kea_without_its_hook_shortens_only_a_loaders_lease() {
    chdef -t site dhcpbackend=kea dhcpinterfaces=eno1
    chdef cn005 'mac=02:10:00:00:00:05|02:10:00:00:01:05'
    mkdir -p /etc/kea bare/sbin
    cp "$(command -v kea-dhcp4)" bare/sbin
    PATH=$PWD/bare/sbin:$PATH succeeds makedhcp -a
    start_kea
    ask 02:10:00:00:01:05 -V PXEClient:Arch:00000
    equal "$(got ip) $(got lease)" '10.10.1.5 20'
    ask 02:10:00:00:01:05
    equal "$(got ip) $(got lease)" '10.10.1.5 43200'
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
    chdef -t site domain=hpc.test 'dhcpinterfaces=eno1#'
    fails makedhcp -n
    chdef -t site dhcpinterfaces=eno1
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
    chdef cn002 netboot=petitboot
    nodeset cn001,cn002 osimage
    mkdir -p /install/postscripts/hostkeys $top/rootimg/etc /tftpboot/mypostscripts
    touch /install/postscripts/hostkeys/key $top/rootimg/{etc/shadow,rootimg.gz} /tftpboot/mypostscripts/cn001 \
        /tftpboot/xcat/xnba/nodes/.cn001.railyard-new
    "start_$1"
    for path in /tftpboot/xcat/xnba/nodes/cn001{,.uefi} /tftpboot/petitboot/cn002 /tftpboot/xcat/osimage/*/* $top/rootimg.cpio.gz; do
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

full_only test_dnsmasq_answers_a_relay test_kea_answers_a_relay test_a_long_search_list_displaces_no_other_option \
    test_kea_without_its_hook_shortens_only_a_loaders_lease test_kea_renews_a_lease_that_it_has_let_expire
run_tests
