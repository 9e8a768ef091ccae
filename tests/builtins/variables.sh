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
    has login1 NTYPE=service SERVICEGROUP=login1 ENABLESSHBETWEENNODES=YES
    chdef cn001 servicenode=login1,login2 xcatmaster=10.10.4.1 syslog=ignore "currstate=netboot $image"
    has cn001 MONSERVER=login1 MONMASTER=10.10.4.1 NFSSERVER=10.10.0.1 XCATSERVER=10.10.4.1:3001 \
        SYSLOG=ignore NODESETSTATE=netboot ENABLESSHBETWEENNODES=NO
    chtab zonename=open zone.defaultzone=yes
    chtab zonename=shut zone.sshbetweennodes=no
    has cn001 ZONENAME=open ENABLESSHBETWEENNODES=YES
    mkdef leaf1 groups=switch,__mgmtnode zonename=shut monserver=a,b
    chtab switch=switch switches.username=admin switches.snmpversion=3
    has leaf1 SWITCHNAME=leaf1 SNMPUSER=admin SNMPVERSION=3 SNMPAUTH= NTYPE=MN NFSSERVER=10.10.0.1 \
        MONSERVER=a MONMASTER=b ZONENAME=shut ENABLESSHBETWEENNODES=NO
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
