#!/bin/bash
# nodeset on the exported cluster: its files, its refusals and its prescripts.
# shellcheck disable=SC2016  # iPXE's and xCAT's variables, not the shell's
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

image=rocky9-x86_64-netboot-compute
state='netboot rocky9.4-x86_64-compute'
scripts=tftp/xcat/xnba/nodes

before_each() {
    restorexCATdb -p "$TESTS_DIR/definitions/export/dumpxCATdb"
    chdef -t site "tftpdir=$WORK/tftp" "installdir=$WORK/install"
    make_image $image "$WORK/install/compute"
}

files() { find tftp ! -type d -printf '%P %l\n' 2>/dev/null | sort; }
attribute() { lsdef "$1" -c -i "$2" | cut -d= -f2-; }

# refused TEXT ARGUMENT...: nodeset fails so, and leaves no trace.
refused() {
    local before
    before=$(files; railyard history)
    fails nodeset "${@:2}"
    contains "$err" "$1"
    equal "$out" ''
    equal "$(files; railyard history)" "$before"
}

test_a_forgotten_step_of_the_image_is_told() {
    local folder=install/compute
    mkdir -p $folder/rootimg/etc
    succeeds nodeset cn001-cn002 osimage
    equal "$(grep -c 'will not call railyard serve' <<<"$err")" 1
    install -D /dev/null $folder/rootimg/etc/railyard/node.conf
    touch -d yesterday $folder/rootimg.cpio.gz
    succeeds nodeset cn001 osimage
    contains "$err" "pack it again: packimage $image"
    touch $folder/rootimg.cpio.gz
    succeeds nodeset cn001 osimage
    lacks "$err" 'pack it again'
}

test_ipxe_gets_the_whole_kernel_line() {
    local line="imgurl=http://10.10.0.1:80$WORK/install/compute/rootimg.cpio.gz XCAT=10.10.0.1:3001 NODE=cn001"
    line+=' FC=0 XCATHTTPPORT=80 nonodestatus BOOTIF=02:10:00:00:00:01 console=tty0 console=ttyS0,115200 selinux=0'
    chdef cn001 'addkcmdline=quiet rack=#NODEATTRIB:nodepos:rack# R::later dyndbg="file a.c +p"'
    chdef -t osimage $image addkcmdline=iommu=pt
    succeeds nodeset cn001 stat
    equal "$out" 'cn001: offline'
    umask 077
    succeeds nodeset cn001-cn002 osimage
    equal "$out" "cn001: $state"$'\n'"cn002: $state"
    contains "$err" 'R::later is left out'
    equal "$(<$scripts/cn001)" "#!gpxe
#$state
imgfetch -n kernel http://\${next-server}:80/tftpboot/xcat/osimage/$image/kernel
imgload kernel
imgargs kernel $line quiet rack=r1 dyndbg=\"file a.c +p\" iommu=pt BOOTIF=01-\${netX/mac:hexhyp}
imgfetch -n initrd http://\${next-server}:80/tftpboot/xcat/osimage/$image/initrd-stateless.gz
imgexec kernel"
    contains "$(<$scripts/cn001.uefi)" ' initrd=initrd'
    cmp install/compute/kernel tftp/xcat/osimage/$image/kernel
    equal "$(find tftp ! -perm -o+r)" ''
    equal "$(attribute cn001 kcmdline)" "$line"
    equal "$(attribute cn001 currstate)" "$state"
    equal "$(nodeset cn001 stat --json)" "{\"node\":\"cn001\",\"state\":\"$state\"}"
}

test_boot_and_offline() {
    nodeset cn001 osimage
    succeeds nodeset cn001 boot
    equal "$out" 'cn001: boot'
    equal "$(<$scripts/cn001)" $'#!gpxe\n#boot\nexit'
    equal "$(nodeset cn001 stat)" 'cn001: boot'
    succeeds nodeset cn001 offline
    equal "$(ls -A $scripts)" ''
    equal "$(nodeset cn001 stat)" 'cn001: offline'
}

test_a_second_run_touches_only_what_differs() {
    local before
    nodeset compute osimage
    before=$(find tftp -type f -printf '%i %p\n' | sort)
    nodeset compute osimage
    equal "$(find tftp -type f -printf '%i %p\n' | sort)" "$before"
    echo 'a new kernel' >install/compute/kernel
    touch -d tomorrow install/compute/rootimg.tar.xz # empty, so it does not count
    echo root >install/compute/rootimg.sfs
    touch -d yesterday install/compute/rootimg.cpio.gz
    nodeset cn001 osimage
    equal "$(<tftp/xcat/osimage/$image/kernel)" 'a new kernel'
    contains "$(<$scripts/cn001)" '/rootimg.sfs '
}

test_a_named_image_becomes_the_provmethod() {
    make_image deb "$WORK/install/deb" osvers=ubuntu22.04
    echo 'boot = { port = 4000; };' >"$RAILYARD_CONFIG"
    chdef cn001 installnic=eno1 serialflow=hard
    succeeds nodeset cn001 osimage=deb
    equal "$(attribute cn001 provmethod) $(attribute cn001 os)" 'deb ubuntu22.04'
    contains "$(<$scripts/cn001)" 'ifname=eno1:02:10:00:00:00:01 netdev=eno1 BOOTIF=02:10:00:00:00:01 console=tty0 console=ttyS0,115200n8r railyard.server=10.10.0.1:4000 B'
}

test_other_names_follow_the_mac_and_the_loader() {
    chdef cn001,cn002 netboot=pxe
    nodeset cn001,cn002 osimage
    chdef cn001 mac=02:10:00:00:00:02
    chdef cn002 mac=02:10:00:00:00:01
    nodeset cn001,cn002 boot
    equal "$(files | grep pxelinux | xargs)" "$(printf 'pxelinux.cfg/%s ' '01-02-10-00-00-00-01 cn002' \
        '01-02-10-00-00-00-02 cn001' '0A0A0101 cn001' '0A0A0102 cn002' cn001 cn002 | xargs)"
    contains "$(<tftp/pxelinux.cfg/cn001)" 'LOCALBOOT 0'
    ln tftp/pxelinux.cfg/{cn001,0A0A0909} # as xCAT leaves them
    chdef cn001,cn002 netboot=grub2-http 'addkcmdline=a=$b;c d="e f"'
    succeeds nodeset cn001,cn002 osimage
    contains "$err" 'boot/grub2/grub2.x86_64 is missing'
    lacks "$(files)" pxelinux
    contains "$(files)" 'boot/grub2/grub2-cn001 grub2.x86_64'
    contains "$(<tftp/boot/grub2/grub.cfg-0A0A0101)" "selinux=0 'a=\$b;c' 'd=e f' BOOTIF=\$net_default_mac"$'\n  initrd /tftpboot/xcat/'
    equal "$(nodeset cn001 stat)" "cn001: $state"
    nodeset cn001,cn002 boot
    lacks "$(files)" grub2-cn001
    nodeset cn001,cn002 offline
    lacks "$(files)" grub
}

# line_has TEXT: nodeset gives cn001 a kernel command line with the text.
line_has() {
    succeeds nodeset cn001 osimage
    contains "$(attribute cn001 kcmdline) " "$1"
}

test_the_attributes_of_the_image_and_the_site_reach_the_kernel() {
    chdef cn001 nfsserver=10.10.0.7 tftpserver=10.10.0.8 installnic=MAC 'addkcmdline=log=!myipfn!:514'
    chdef -t osimage $image dump=nfs:///crash nodebootif=eth3
    line_has ' crashkernel=128M dump=nfs:///crash '
    contains "$(<$scripts/cn001)" ' imgurl=http://10.10.0.7:80/'
    contains "$(<$scripts/cn001)" ' ifname=eth3:02:10:00:00:00:01 netdev=eth3 '
    contains "$(<$scripts/cn001)" ' log=10.10.0.1:514 '
    chdef cn001 'nfsserver=<xcatmaster>' installnic=eno1
    chdef -t osimage $image osarch=ppc64le crashkernelsize=1G-4G:192M,4G-:256M
    line_has ' netdev=eno1 BOOTIF=02:10:00:00:00:01 console=tty0 console=hvc0,115200 crashkernel=1G-4G:192M,4G-:256M dump='
    contains "$(<$scripts/cn001)" ' imgurl=http://10.10.0.8:80/'
    chdef -t osimage $image dump=fadump:nfs:///crash crashkernelsize= osvers=sles15.4
    chdef -t site xcatdebugmode=2
    line_has ' fadump=on fadump_reserve_mem=512M fadump_target=net,10.10.0.1:/crash fadump_default=noreboot dump=nfs://10.10.0.1/crash ip=dhcp LOGSERVER=10.10.0.1 '
    contains "$(<$scripts/cn001)" ' xcatdebugmode=2 '
    chdef -t osimage $image 'dump=a ; shell'
    refused 'must each be one word' cn001 osimage
}

test_settings_that_have_no_effect_are_told() {
    local key told
    echo enable=no >partitions
    chdef -t osimage $image "partitionfile=$PWD/partitions"
    chdef -t site nodestatus=y useflowcontrol=no httpmethod=http
    succeeds nodeset cn001 osimage
    lacks "$err" 'no effect'
    echo enable=yes >partitions
    chdef -t osimage $image crashkernelsize=1G
    chdef -t site nodestatus=n useflowcontrol=yes httpmethod=https
    chtab node=cn001 iscsi.server=10.10.0.9 iscsi.target=iqn.disk
    succeeds nodeset cn001 osimage
    told=$err
    run railyard check
    for key in iscsi partitionfile crashkernelsize site.nodestatus site.useflowcontrol site.httpmethod; do
        grep "$key.* has no effect" <<<"$told"
        grep "$key.* has no effect" <<<"$out"
    done
    equal "$(grep -c 'status is always recorded' <<<"$out")" 1
}

test_a_second_mac_under_an_alias_boots_the_node_too() {
    chdef cn001 netboot=grub2 hostnames=first,second 'mac=02:10:00:00:00:01!first|02:10:00:00:01:01!second.hpc.test'
    succeeds nodeset cn001 osimage
    equal "$(files | grep -c 'grub.cfg-01-02-10-00-00-0[01]-01 cn001')" 2
    equal "$(grep -o 'BOOTIF=.*' tftp/boot/grub2/cn001)" 'BOOTIF=$net_default_mac'
}

test_makehosts_tells_of_aliases_that_have_no_address() {
    mkdef bare groups=spare hostnames=other otherinterfaces=-bmc:10.10.9.9
    succeeds makehosts bare
    contains "$err" 'bare: ip is not set'
}

test_petitboot_gets_urls_and_follows_the_node() {
    local url=http://10.10.0.1:80/tftpboot/xcat/osimage/$image
    chdef cn001 netboot=petitboot 'addkcmdline=a="b c"'
    succeeds nodeset cn001 osimage
    lacks "$err" 'is missing'
    equal "$(<tftp/petitboot/cn001)" "#$state
default railyard
label railyard
  kernel $url/kernel
  initrd $url/initrd-stateless.gz
  append $(attribute cn001 kcmdline) a=\"b c\" railyard.end
  ipappend 2"
    chdef cn001 -n cn099
    equal "$(ls tftp/petitboot) $(nodeset cn099 stat)" "cn099 cn099: $state"
    chdef cn099 addkcmdline=rd.initrd=x
    refused Petitboot cn099 osimage
    nodeset cn099 boot
    equal "$(<tftp/petitboot/cn099)" '#boot'
    nodeset cn099 offline
    equal "$(ls tftp/petitboot)" ''
}

test_a_relative_tftpdir_is_not_stored() {
    fails chdef cn001 tftpdir=tftp
    contains "$err" "'tftp' is not a full path"
    fails chdef -t group compute tftpdir=./tftp
    fails chdef -t site tftpdir=tftp
    contains "$err" "'tftp' is not a full path"
    fails chtab key=installdir site.value=install
}

test_bond_options_may_be_joined_by_semicolons() {
    printf '%s\n' '#node,nicextraparams' '"cn001","bond7!mode=balance-xor;miimon=250"' >nics.csv
    succeeds tabrestore nics.csv
    equal "$(attribute cn001 nicextraparams.bond7)" 'mode=balance-xor;miimon=250'
}

test_one_fault_stops_all_before_anything_is_written() {
    chdef cn002,cn003 mac=
    refused 'cn[002-003]: mac has no Ethernet address' cn001-cn004 osimage
    refused 'installs onto a disk' cn001,login1 osimage
    refused "$image" cn001 osimage=rocky9-x86_64-netboot-comput
    make_image lite "$WORK/install/lite" provmethod=statelite
    refused provmethod=statelite cn001 osimage=lite
    chdef cn004 netboot=yaboot
    refused 'netboot is yaboot' cn004 boot
    refused genesis cn001 runcmd=bmcsetup
    refused 'unknown state' cn001 osimage=
    mkdir -p $scripts/cn005
    refused 'is a directory' cn001,cn005 osimage
    rm install/compute/rootimg.cpio.gz
    refused packimage cn001 osimage
    rm install/compute/kernel
    refused 'has no kernel' cn001 osimage
}

test_addkcmdline_never_becomes_a_command() {
    local text
    for text in 'a || shell' 'a ; reboot' 'a=${mac}' '#a' "a\\" 'a="b' $'a\nshell' '#NODEATTRIB:no:such#' "$(printf %02000d 0)"; do
        chdef cn001 "addkcmdline=$text"
        refused addkcmdline cn001 osimage
    done
}

test_a_dry_run_shows_all_and_writes_nothing() {
    succeeds nodeset cn001 osimage --dry-run
    contains "$out" "would write $WORK/$scripts/cn001:"
    contains "$out" currstate
    [[ ! -e tftp ]]
    equal "$(attribute cn001 currstate)" ''
}

prescript() {
    mkdir -p install/prescripts
    printf '%s\n' '#!/bin/sh' "${@:2}" >"install/prescripts/$1"
    chmod +x "install/prescripts/$1"
}

test_prescripts_run_round_the_change() {
    prescript first 'echo "$ACTION $NODES $* $(nodeset cn001 stat)"' 'chdef cn001 addkcmdline=from-script >/dev/null'
    prescript each '#xCAT setting: MAX_INSTANCE=2' 'echo "$NODES $(nodeset $NODES stat)"'
    prescript never 'exit 9'
    chtab node=xcatdefaults 'prescripts.begin=first $x'
    chdef -t group compute 'prescripts-end=boot:never|osimage:each'
    succeeds nodeset cn001-cn003 osimage=$image
    contains "$out" "first: osimage=$image cn001,cn002,cn003 \$x cn001: offline"
    equal "$(grep -c "^each: \(cn00.\) \1: $state" <<<"$out")" 3
    contains "$(<$scripts/cn001)" from-script
    fails nodeset cn001 boot
    contains "$out" $'cn001: boot\nRunning end script never for nodes cn001.\nnever: exited with code 9'
}

# cn003 starts only once cn002 has ended, and cn001 ends after that.
test_prescript_output_keeps_its_order_unless_too_much_would_wait() {
    local size
    prescript each '#xCAT setting: MAX_INSTANCE=2' 'echo $NODES' 'case $NODES in' \
        'cn001) until [ -e third ]; do sleep 0.1; done ;;' \
        'cn002) head -c $SIZE /dev/zero | tr "\\0" "\\n"; exit 1 ;;' 'cn003) touch third ;;' 'esac'
    chdef -t group compute prescripts-begin=each
    for size in 1:cn001,cn002 17M:cn002,cn001; do
        rm -f third
        SIZE=${size%:*} fails nodeset cn001-cn003 osimage=$image
        equal "$(sed -n 's/^each: cn/cn/p' <<<"$out" | paste -sd,)" "${size#*:},cn003"
        equal "$(grep -c 'exited with code 1' <<<"$out")" 1
    done
}

test_a_prescript_that_prints_too_much_stops_the_change() {
    prescript loud 'truncate -s 257M /dev/stdout' 'sleep 1000'
    chdef cn001 prescripts-begin=loud
    fails nodeset cn001 osimage
    contains "$err" 'loud printed more than 256 MiB'
    [[ ! -e tftp ]]
}

test_a_failed_begin_script_stops_the_change() {
    prescript one 'exit 1'
    prescript two 'exit 2'
    prescript last 'echo ran'
    chdef cn001 prescripts-begin=one,last
    fails nodeset cn001 osimage
    contains "$out" 'last: ran'
    chdef cn001 prescripts-begin=two,last
    fails nodeset cn001 osimage
    lacks "$out" last
    [[ ! -e tftp ]]
    chdef cn001 prescripts-begin=last prescripts-end=absent
    refused 'prescripts/absent' cn001 osimage
}

test_the_folder_of_a_live_xcat_is_left_alone() {
    mkdir -p xcat/sbin tftp/xcat
    touch xcat/sbin/xcatd
    export XCATROOT=$WORK/xcat
    refused take_over cn001 osimage
    chdef -t site "tftpdir=$WORK/trial"
    succeeds nodeset cn001 osimage
    succeeds nodeset cn001 boot
    fails chdef -t site "tftpdir=$WORK/tftp"
    contains "$err" take_over
    echo 'take_over = true;' >"$RAILYARD_CONFIG"
    chdef -t site "tftpdir=$WORK/tftp"
    succeeds nodeset cn001 osimage
}

run_tests
