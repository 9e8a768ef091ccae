#!/bin/bash
# DHCP entries, boot files and the other state of a node follow removal, rename, undo and restore.
# shellcheck disable=SC2016  # Railyard's expressions
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
enter_management 'dnsmasq-base kea-dhcp4-server nginx apache2'

ip link add eno1 type veth peer name other
ip address add 10.1.0.250/16 dev eno1
config=/etc/dnsmasq.d/railyard.conf
netboot='netboot rocky9.4-x86_64-compute'

before_each() {
    rm -rf /tftpboot/* /etc/dnsmasq.d /etc/kea
    chdef -t site master=10.1.0.250
    mkdef -t network lan net=10.1.0.0 mask=/16
    mkdef n1 groups=all ip=10.1.0.1 mac=02:00:00:00:00:01 netboot=xnba
    mkdef n2 groups=all ip=10.1.0.2 mac=02:00:00:00:00:02 netboot=pxe
    mkdef n3 groups=all ip=10.1.0.3 mac=02:00:00:00:00:03 netboot=grub2
    make_image compute "$WORK/compute"
}

# "MAC's last byte=address's last byte" for each entry of dnsmasq's file.
entries() { sed -n 's/^dhcp-host=02:00:00:00:00:\(..\),.*\.\([0-9]*\)$/\1=\2/p' $config | sort | xargs; }
files() { (cd /tftpboot && find . ! -type d ! -path '*/osimage/*' -printf '%P %l ' \( -type f -exec cksum {} \; -o -printf '\n' \) | sort); }
stale() { railyard check --json | jq -r 'select(.kind == "out-of-date").objects[]' | sort -u | xargs; }

test_a_restore_into_a_new_folder_keeps_the_entries() {
    makedhcp -a
    chdef n2 ip=10.1.0.22 # not written yet
    dumpxCATdb -p bak
    rm -r state $config
    restorexCATdb -p bak
    makedhcp n1
    equal "$(entries)" '01=1 02=2 03=3'
}

test_a_dump_without_the_state_keeps_them_too() {
    local backend
    for backend in dnsmasq kea; do
        chdef -t site dhcpbackend=$backend
        makedhcp n1,n2
        dumpxCATdb -p bak
        rm -rf state bak/x_teal*
        restorexCATdb -p bak
        makedhcp n1
        equal "$(makedhcp -q all | cut -d: -f1 | xargs)" 'n1 n2'
    done
    equal "$(entries) $(grep -c hw-address /etc/kea/kea-dhcp4.conf)" '01=1 02=2 2'
    rm -r state
    restorexCATdb -p bak
    chdef n2 ip=10.9.0.2
    fails makedhcp n1
    contains "$err" 'has an entry for n2 that the database lacks'
}

test_a_mac_moves_to_another_node() {
    makedhcp -a
    chdef n1 mac=
    chdef n2 mac=02:00:00:00:00:01
    succeeds makedhcp -a
    equal "$(entries)" '01=2 03=3'
    chdef n2 mac=
    chdef n1 mac=02:00:00:00:00:01 ip=10.1.0.3
    chdef n3 ip=10.1.0.33
    succeeds makedhcp n1 # the old holders of its MAC and its address are not named
    equal "$(entries)" '01=3 03=33'
}

test_entries_follow_and_the_file_waits_for_makedhcp() {
    makedhcp -a
    cp $config before
    equal "$(stale)" ''
    chdef -t node -o n1 -n m1
    rmdef n2
    cmp $config before
    equal "$(stale)" makedhcp
    railyard undo
    makedhcp n3
    equal "$(entries) $(grep -c '"m1"' $config) $(stale)" '01=1 02=2 03=3 1 '
    chdef n3 ip=10.1.0.33
    equal "$(stale)" n3
    noderm n2
    mkdef n2 groups=all
    equal "$(makedhcp -q n2)" ''
}

test_undo_takes_a_nodeset_back() {
    local on_disk with_image
    make_image other "$WORK/other"
    nodeset all boot
    on_disk=$(files)
    nodeset all osimage=compute
    with_image=$(files)
    nodeset all osimage=other
    nodeset all offline
    railyard undo
    contains "$(cat /tftpboot/pxelinux.cfg/n2)" osimage/other/
    succeeds railyard undo --dry-run
    contains "$out" 'would write /tftpboot/pxelinux.cfg/n2'
    railyard undo
    equal "$(files)" "$with_image"
    railyard undo
    equal "$(files) $(nodeset n1 stat)" "$on_disk n1: boot"
    railyard undo
    equal "$(files)" ''
}

test_boot_files_follow_removal_and_rename() {
    local node before
    nodeset all osimage=compute
    before=$(files)
    rmdef all
    equal "$(files)" ''
    railyard undo
    equal "$(files)" "$before"
    make_image next "$WORK/next"
    chdef all provmethod=next # for the next nodeset
    for node in 1 2 3; do chdef -t node -o n$node -n m$node; done
    equal "$(nodeset all stat | xargs)" "m1: $netboot m2: $netboot m3: $netboot"
    equal "$(files | grep -c 'n[123]') $(grep -rlE 'NODE=n|next/' /tftpboot | wc -l)" '0 0'
    equal "$(readlink /tftpboot/pxelinux.cfg/01-02-00-00-00-00-02) $(stale)" 'm2 '
    for node in 1 2 3; do railyard undo; done
    equal "$(files)" "$before"
    chtab -d node=n2 nodelist
    equal "$(files | grep -c pxelinux)" 0
}

test_a_change_that_the_files_cannot_follow_is_refused() {
    local before
    nodeset n1 osimage=compute
    nodeset n2 osimage=compute
    nodeset n2 boot
    before=$(files; railyard history -s)
    rm compute/kernel
    fails chdef -t node -o n1 -n m1
    contains "$err" 'its boot file cannot follow this change: image compute has no kernel'
    fails railyard undo
    equal "$(files; railyard history -s)" "$before"
}

test_a_restore_brings_the_boot_files_back_but_a_copy_touches_none() {
    local with_image on_disk
    nodeset all osimage=compute
    with_image=$(files)
    dumpxCATdb -p bak
    nodeset all boot
    on_disk=$(files)
    RAILYARD_STATE=$WORK/copy restorexCATdb -p bak
    RAILYARD_STATE=$WORK/copy succeeds rmdef n1
    contains "$err" 'boot files are left as they are'
    equal "$(files)" "$on_disk"
    restorexCATdb -p bak
    equal "$(files)" "$with_image"
    rm -r state /tftpboot/pxelinux.cfg/*
    RAILYARD_STATE=$WORK/new restorexCATdb -p bak
    equal "$(files)" "$with_image"
}

test_boot_files_follow_the_tftp_folder() {
    local before
    nodeset n1,n2 osimage=compute
    nodeset n3 boot
    before=$(files)
    ln -s /tftpboot same
    chdef -t site "tftpdir=$WORK/same"
    equal "$(files)" "$before"
    succeeds chdef -t site "tftpdir=$WORK/new"
    contains "$err" 'makedhcp -n'
    equal "$(files)$(nodeset all stat | xargs) $(stale)" "n1: $netboot n2: $netboot n3: boot "
    cmp new/xcat/osimage/compute/kernel compute/kernel
    railyard undo
    equal "$(files)$(find new ! -type d ! -path '*/osimage/*')" "$before"
    mkdef -t group apart "tftpdir=$WORK/apart"
    chdef -p n2 groups=apart
    equal "$(files | grep -c pxelinux) $(nodeset n2 stat)" "0 n2: $netboot"
    chdef -t group apart tftpdir=
    equal "$(files)" "$before"
    fails chdef n1 tftpdir=relative
    rm compute/kernel
    fails chdef -t site "tftpdir=$WORK/third"
    contains "$err" 'its boot file cannot follow this change'
    equal "$(files)" "$before"
}

test_a_change_removes_the_dhcp_draft_of_a_killed_nodeset() {
    makedhcp -a
    mkdir bin && printf '#!/bin/sh\nkill -9 "$(cat pid)"\n' >bin/dnsmasq && chmod +x bin/dnsmasq
    PATH=$PWD/bin:$PATH bash -c 'echo $$ >pid; exec nodeset n1 offline' || true
    [[ -e /etc/dnsmasq.d/.railyard.conf.railyard-new ]]
    chdef n2 room=a
    equal "$(ls -A /etc/dnsmasq.d)" railyard.conf
}

test_an_image_in_use_stays() {
    make_image other "$WORK/other"
    nodeset n1 osimage=compute
    chdef n1 provmethod=other
    fails rmdef -t osimage compute
    contains "$err" 'n1: it is set to boot the image compute'
    fails chdef -t osimage -o compute -n renamed
    succeeds rmdef -t osimage other
    contains "$err" 'n1: its provmethod is the image other'
    nodeset n1 boot
    succeeds rmdef -t osimage compute
}

test_skip_invalid_loses_no_boot_file_and_no_warning() {
    local before
    nodeset n1 osimage=compute
    before=$(files)
    rm compute/kernel
    printf 'clustersite:\n objtype=site\n tftpdir=%s\n' "$WORK/new" >stanza
    fails chdef -z <stanza
    lacks "$err" --skip-invalid
    fails chdef -z --skip-invalid <stanza
    contains "$err" 'its boot file cannot follow this change'
    equal "$(files)$(nodeset n1 stat)" "${before}n1: $netboot"
    { tabdump osimage | head -n 1 && echo '"unclosed'; } >osimage.csv
    succeeds tabrestore --skip-invalid osimage.csv
    contains "$err" 'n1: it is set to boot the image compute'
}

test_a_service_node_in_use_stays() {
    mkdef sn1,sn2 groups=service
    chdef n1 servicenode=sn2,sn1
    fails rmdef sn1
    contains "$err" 'n1: its servicenode is sn1'
    chdef n1 servicenode=
    chdef -t group all 'servicenode=|sn($1)|'
    fails chdef -t node -o sn2 -n sn9
    contains "$err" 'n2: its servicenode is sn2'
    succeeds rmdef n1,sn1
}

test_check_names_boot_files_of_undefined_nodes() {
    nodeset all osimage=compute
    dumpxCATdb -p bak
    mkdef n4 groups=all ip=10.1.0.4 mac=02:00:00:00:00:04 netboot=xnba
    mkdef n5 groups=all ip=10.1.0.5 mac=02:00:00:00:00:05 netboot=pxe
    mkdef n6 groups=all ip=10.1.0.6 mac=02:00:00:00:00:06 netboot=grub2
    nodeset n4,n6 osimage=compute
    nodeset n5 boot
    echo '# a menu' >/tftpboot/pxelinux.cfg/default
    rm -r state
    restorexCATdb -p bak
    equal "$(stale)" 'n4 n5 n6'
    mkdef n4-n6 groups=all
    rmdef n4-n6
    equal "$(stale)$(files | grep -c 'n[456]')" 0
}

# Format 1 recorded no owner, and its upgrade adds none.
test_a_folder_without_an_owner_on_record_may_be_a_copy() {
    local before
    nodeset all osimage=compute
    before=$(files)
    sqlite3 state/railyard.db "DELETE FROM railyard_site WHERE name = 'boot_files'"
    cp -a state copy
    RAILYARD_STATE=$WORK/copy fails rmdef n1
    contains "$err" 'run nodeset once'
    RAILYARD_STATE=$WORK/copy fails chdef -t site "tftpdir=$WORK/new"
    equal "$(files)" "$before"
    nodeset n2 osimage
    succeeds rmdef n1
    equal "$(files | grep -c n1)" 0
}

test_check_names_boot_files_that_are_out_of_date() {
    nodeset all osimage=compute
    chdef n2 addkcmdline=quiet
    equal "$(stale)" n2
    nodeset n2 osimage
    equal "$(stale)" ''
}

test_a_rename_leaves_the_kernel_that_others_boot() {
    local published=/tftpboot/xcat/osimage/compute/kernel before
    nodeset all osimage=compute
    before=$(cksum <$published)
    echo newer >>"$WORK/compute/kernel"
    chdef -t node -o n1 -n m1
    equal "$(cksum <$published) $(stale)" "$before nodeset"
}

test_a_rebuilt_management_node_gets_its_boot_files() {
    local before
    nodeset all osimage=compute
    before=$(files)
    dumpxCATdb -p bak
    rm -r state /tftpboot/*
    restorexCATdb -p bak
    equal "$(files)" "$before"
    cmp /tftpboot/xcat/osimage/compute/kernel "$WORK/compute/kernel"
    nodeset n2 boot
    RAILYARD_STATE=$WORK/copy restorexCATdb -p bak
    equal "$(RAILYARD_STATE=$WORK/copy stale)" n2
}

test_a_restore_over_damage_tells_two_images_of_one_profile_apart() {
    local before
    make_image second "$WORK/second"
    nodeset all osimage=compute
    before=$(files)
    dumpxCATdb -p bak
    nodeset all osimage=second
    : >state/railyard.db
    restorexCATdb -p bak
    equal "$(files)" "$before"
}

test_a_new_state_folder_keeps_the_entries() {
    makedhcp -a
    export RAILYARD_STATE=$WORK/new
    chdef -t site master=10.1.0.250
    mkdef -t network lan net=10.1.0.0 mask=/16 dynamicrange=10.1.9.1-10.1.9.9
    fails makedhcp -n
    contains "$err" 'has never had a node'
    equal "$(entries)" '01=1 02=2 03=3'
}


# Such a file is tested in parts, so the server's test would not see the two entries together.
test_a_long_file_is_tested_whole() {
    mkdef 'x[1-2000]' groups=many 'ip=|10.1.($1/200+1).($1%200+1)|' netboot=pxe \
        "mac=|02:00:00:01:(sprintf('%02x',\$1/256)):(sprintf('%02x',\$1%256))|"
    succeeds makedhcp -a
    equal "$(grep -c ^dhcp-host $config) $(ls -A /etc/dnsmasq.d)" '2003 railyard.conf'
    cp $config before
    mkdir bin && printf '#!/bin/sh\n! grep "^# x999$" "$3"\n' >bin/dnsmasq && chmod +x bin/dnsmasq
    chdef n2 ip=10.1.0.22
    PATH=$PWD/bin:$PATH fails makedhcp n2
    contains "$err" 'did not pass the test'
    sqlite3 state/railyard.db "UPDATE railyard_dhcp SET value = replace(value, '10.1.5.200', '10.1.0.1')"
    fails makedhcp n2
    contains "$err" 'both have 10.1.0.1'
    cmp before $config
}


run_tests
