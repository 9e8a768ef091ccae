#!/bin/bash
# The variables of a node's job, for the cluster that xCAT exported.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"

image=rocky9-x86_64-netboot-compute

before_each() { restorexCATdb -p "$TESTS_DIR/definitions/export/dumpxCATdb"; }

# has NODE NAME=VALUE...; a bare NAME must be unset.
has() {
    local wanted
    succeeds "$SHOW_JOB" "$1"
    for wanted in "${@:2}"; do
        if [[ $wanted == *=* ]]; then
            equal "$(grep "^${wanted%%=*}=" <<<"$out")" "$wanted"
        else
            lacks $'\n'"$out" $'\n'"$wanted="
        fi
    done
}

test_the_values_are_those_of_xcat() {
    has cn001 {SITEMASTER,MASTER,MASTER_IP,MONMASTER,NFSSERVER,NTPSERVERS}=10.10.0.1 \
        XCATSERVER=10.10.0.1:3001 "MONSERVER=$(uname -n)" {NODE,NICNODE}=cn001 IPADDR=10.10.1.1 \
        {MACADDRESS,MACMAC}=02:10:00:00:00:01 {INSTALLNIC,PRIMARYNIC}=mac {NTYPE,PROFILE}=compute \
        GROUP=compute,dualrail,ipmi,all ARCH=x86_64 OSVER=rocky9.4 PROVMETHOD=$image \
        NODESETSTATE=offline {NOSYNCFILES,UPDATENODE}=1 ENABLESSHBETWEENNODES=YES NETWORKS_LINES=7 \
        NODEROUTENAMES=archive ROUTE_archive=10.60.0.0,255.255.0.0,10.20.255.254,ib0 \
        SNMP{AUTH,PASSWD,PRIV,USER,VERSION}= {SERVICEGROUP,SWITCHNAME,SYSLOG,ZONENAME,CFGMGR}= \
        OSPKGS OSPKGDIR OTHERPKGDIR OTHERPKGS_INDEX
    has login1 PROFILE=server NODEROUTENAMES= ROUTE_archive
}

test_roles_servers_and_states() {
    chtab node=login servicenode.tftpserver=1
    chdef -t site sshbetweennodes=gpu,storage
    has login1 NTYPE=service SERVICEGROUP= ENABLESSHBETWEENNODES=YES
    chdef cn001 servicenode=login1,login2 xcatmaster=10.10.4.1 syslog=ignore "currstate=netboot $image"
    has cn001 MONSERVER=login1 MONMASTER=10.10.4.1 NFSSERVER=10.10.0.1 XCATSERVER=10.10.4.1:3001 \
        SERVICEGROUP=login1,login2 NTYPE=compute SYSLOG=ignore NODESETSTATE=netboot ENABLESSHBETWEENNODES=NO
    chtab zonename=open zone.defaultzone=yes
    chtab zonename=shut zone.sshbetweennodes=no
    has cn001 ZONENAME=open ENABLESSHBETWEENNODES=YES
    mkdef leaf1 groups=switch,__mgmtnode zonename=shut monserver=a,b
    chtab switch=switch switches.username=admin switches.snmpversion=3
    has leaf1 SWITCHNAME=leaf1 SNMPUSER=admin SNMPVERSION=3 SNMPAUTH= NTYPE=MN NFSSERVER=10.10.0.1 \
        MONSERVER=a MONMASTER=b ZONENAME=shut ENABLESSHBETWEENNODES=NO
}

test_the_mac_address_is_the_nodes_own() {
    local m=02:00:00:00:00:0
    picks() {
        chdef cn001 "mac=$1"
        has cn001 "MACADDRESS=$2" "MACMAC=$1"
    }
    picks "${m}1!*NOIP*|${m}2!cn001|${m}3" ${m}2
    picks "${m}1|${m}2|${m}3!other|${m}4!*NOIP*" ${m}2
    picks "${m}1!*NOIP*" ''
}

test_the_rarer_variables_of_xcats_template() {
    mkdir -p sles15/x86_64/sdk{1,2}
    chdef -t site "installdir=$WORK"
    mkdef chef groups=servers os=sles15 arch=x86_64 ip=10.10.9.9
    chdef cn001,cn002 cfgserver=chef cfgmgtroles=web
    has chef NICNODE= CFGCLIENTLIST=cn001,cn002 HASHcn002roles=web \
        "SDKDIR=$WORK/sles15/x86_64/sdk1,$WORK/sles15/x86_64/sdk2"
    has cn001 CFGCLIENTLIST SDKDIR CFGSERVER=chef
}

# template: the site's mypostscript.tmpl is standard input.
template() {
    mkdir -p postscripts
    chdef -t site "installdir=$WORK"
    cat >postscripts/mypostscript.tmpl
}

unhonoured() {
    { railyard check || true; } | sed -n 's/.*tmpl:\([0-9]*\): this line has no effect.*/\1/p' | sort -n | xargs
}

# shellcheck disable=SC2016  # these stay text
test_a_sites_template_adds_variables() {
    local odd='a "b" $(touch ran) $NODE #IPADDR#'
    chdef compute "rack=$odd" 'unit=|u($1)|'
    chtab rackname=r1 rack.room=cellar
    echo 'export MORE=included' >extra
    sed "s|@|$WORK|" <<'END' | template
CABINET=#TABLE:nodepos:$NODE:rack#
export CABINET
place='#TABLE:rack:rackname=r1:room#/#TABLE:nodepos:THISNODE:u#' # isn't exported
export PLACE="$place on ${NODE}"\ $NODE_ib; export TFTP=#TABLE:noderes:$NODE:tftpserver# EMPTY=
ARCH=${ARCH}_v3
PATH=$PATH:/opt/bin
TWO="one
two"; export SAME=#IPADDR#:$NSETSTATE:'$HOME'
tabdump(routes)
#INCLUDE:@/extra#
END
    has cn001 "CABINET=$odd" place 'PLACE=cellar/u1 on cn001 cn001_ib' TFTP=10.10.0.1 EMPTY= ARCH=x86_64_v3 TWO \
        PATH=/xcatpost:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin \
        'SAME=10.10.1.1:offline:$HOME' ROUTES_LINES=1 MORE=included
    has login1 CABINET=r6
    equal "$(unhonoured)" ''
}

test_the_lines_of_the_stock_template_change_nothing() {
    local before
    template </dev/null
    before=$("$SHOW_JOB" cn001)
    template <<'END'
## remark
#SITE_TABLE_ALL_ATTRIBS_EXPORT#
tabdump(networks)
NODE=$NODE
MASTER=#TABLE:noderes:$NODE:xcatmaster#
export MASTER
NICIPS=#TABLE:nics:$NODE:nicips#
SNMPPASSWD=#TABLE:switches:$NODE:password#
NTYPE=#Subroutine:xCAT::Postage::getNodeType:$NODE#
PATH=`dirname $0`:$PATH
UPDATENODE=0
#INCLUDE:/opt/xcat/share/xcat/mypostscript/mypostscript_cloud.tmpl#
#INCLUDE_POSTBOOTSCRIPTS_LIST#
END
    equal "$("$SHOW_JOB" cn001)" "$before"
    equal "$(unhonoured)" ''
}

test_check_names_the_lines_of_the_template_that_have_no_effect() {
    template <<'END'
export A=$(hostname)
export B=$A/x
if [ "$ARCH" = ppc64le ]; then
    export C=1
fi
cat >/etc/x <<EOF
export D=1
EOF
export E=#TABLE:ipmi:$NODE:password#
tabdump(passwd)
export F=#TABLE:nodepos:$NODE:rak#
test -e /x &&
    export G=1
H=1 command
export H KEPT=1
#INCLUDE:/absent#
#INCLUDE_POSTBOOTSCRIPTS_LIST#
export I=1
END
    has cn001 A B C D E F G H I PASSWD_LINES KEPT=1
    equal "$(unhonoured)" '1 2 3 6 9 10 11 12 14 16 18'
    # shellcheck disable=SC2016  # Railyard expands it
    { echo export X=x && printf 'X=$X$X\n%.0s' {1..40}; } | template
    fails "$SHOW_JOB" cn001
    contains "$err" 'the variable X is over the limit'
}

test_package_lists() {
    mkdir sub
    # shellcheck disable=SC2016  # Railyard expands it
    printf '\xef\xbb\xbf# base\r\n  vim \r\n\r\n#INCLUDE:sub/a#\r\n@ Some Tools\r\n#INCLUDE:${TOP}/c#' >os
    printf 'gcc\t# why\n#INCLUDE:b# as xCAT does, from the first file\n' >sub/a
    echo -nano >b
    echo '#ENV:A=1#' >c
    printf '%s\n' x/one '#NEW_INSTALL_LIST#' '#ENV:B=2#' '#ENV:C=3#' two '#NEW_INSTALL_LIST#' >other
    chdef -t osimage $image "pkglist=$WORK/os" "otherpkglist=$WORK/other,$WORK/b" otherpkgdir=/o \
        "environvar=TOP=$WORK,NODE=x" synclists=/s
    has cn001 'OSPKGS=vim,gcc,-nano,@ Some Tools' ENVLIST=A=1 OSPKGDIR=/install/rocky9.4/x86_64 \
        OTHERPKGS_INDEX=3 OTHERPKGS1=x/one OTHERPKGS2=two OTHERPKGS3=-nano 'ENVLIST2=B=2 C=3' ENVLIST1 \
        OTHERPKGDIR=/o "TOP=$WORK" NODE=cn001 NOSYNCFILES
    has login1 OSPKGS NOSYNCFILES=1
    printf '#INCLUDE:c#\n#INCLUDE:c#\n' >c
    has cn001 OSPKGS OTHERPKGS_INDEX=3
    chdef -t osimage $image pkglist= pkgdir=/media
    has cn001 OSPKGDIR=/media
}

run_tests
