#!/bin/bash
# railyard init, railyard check --services and makedns, against the real dnsmasq, nginx and Apache
# with the configuration that Debian ships. init_systemd.sh has the real systemd.
# shellcheck source=setup_lib.sh
. "$(dirname "$0")/setup_lib.sh"
enter_new_host 'dnsmasq nginx apache2 ipxe'

ip netns add client
ip -batch - <<END
link add eth1 type veth peer name eth0 netns client
address add 10.1.0.1/16 dev eth1
link set eth1 up
link add eth2 type veth peer name eth3
address add 192.0.2.7/24 dev eth2
link set eth2 up
END
ip -n client -batch - <<END
link set eth0 address 02:00:00:00:00:11 up
address add 10.1.0.11/16 dev eth0
END
# shellcheck disable=SC2016  # udhcpc's argument
printf '%s\n' '#!/bin/sh' '[ "$1" != bound ] || env' >/run/bound
chmod +x /run/bound

before_each() {
    unset RAILYARD_STATE
    : >"$RAILYARD_CONFIG"
    : >/etc/resolv.conf
    echo '127.0.0.1 localhost' >/etc/hosts
    rm -rf /tftpboot/* /install/* /etc/{dnsmasq*,nginx,apache2,httpd} /run/{units,xcat} "$HOME" "$(default_state)"
    chmod 755 /install
    install_config dnsmasq nginx apache2
}

after_each() {
    local unit
    stop_all
    for path in "${hidden[@]}"; do mv "$path.hidden" "$path"; done
    for unit in dnsmasq nginx apache2 railyard-serve; do systemctl stop $unit; done
    tail -n 20 /run/units/*/log /var/log/apache2/error.log 2>/dev/null || true
}

hidden=()
hide() {
    for path; do mv "$path" "$path.hidden"; done
    hidden+=("$@")
}

on_node() { ip netns exec client "$@"; }
lease() { on_node busybox udhcpc -i eth0 -fqn -T 1 -t 30 -s /run/bound "${@:2}" | sed -n "s/^$1=//p"; }
fetch() { on_node busybox wget -qO- "http://10.1.0.1:${port:-80}$1"; }
requests() { xargs </run/units/requests && : >/run/units/requests; }
all_files() { find /etc/{dnsmasq*,nginx,apache2} /install /tftpboot "$HOME" -printf '%p %T@ %s\n' 2>/dev/null | sort; }

# lookup NAME|ADDRESS: what a node's resolver gets, or nothing.
lookup() {
    local type=(-type=a)
    [[ $1 != [0-9]* ]] || type=()
    { on_node busybox nslookup "${type[@]}" "$1" 10.1.0.1 || true; } |
        sed -n '3,$ { s/^Address: //p; s/.*name = //p; }' | xargs
}

test_a_new_host_is_set_up_once() {
    local before
    systemctl start dnsmasq # as its package does
    systemctl start nginx
    requests
    before=$(all_files)
    succeeds railyard init --interface eth1 --dry-run
    contains "$out" 'would write /etc/nginx/conf.d/railyard.conf'
    contains "$out" 'would start railyard-serve'
    equal "$(all_files)$(requests)" "$before"
    [[ ! -e $(default_state) ]]

    (umask 077 && succeeds railyard init --interface eth1)
    equal "$(requests)" 'restart dnsmasq enable dnsmasq enable nginx reload nginx enable railyard-serve start railyard-serve'
    equal "$(gettab key=master site.value) $(gettab key=domain site.value)" '10.1.0.1 cluster'
    equal "$(lsdef -t network -c -i mgtifname)" '10_1_0_0-255_255_0_0: mgtifname=eth1'
    contains "$(tabdump postscripts)" '"xcatdefaults","syslog,remoteshell,syncfiles","otherpkgs",,'
    ssh-keygen -y -f "$HOME/.ssh/id_ed25519"
    equal "$(stat -c %a /install/postscripts)" 755

    before=$(all_files)
    succeeds railyard init
    equal "$(head -n1 <<<"$out")" 'nothing needs to be changed'
    equal "$(all_files)$(requests) $(railyard history | grep -c ' init')" "$before 1"
    succeeds railyard check --services
    equal "$out" 'ok: dnsmasq listens for DHCP
ok: fetched tftp://10.1.0.1/xcat/xnba.kpxe
ok: fetched tftp://10.1.0.1/xcat/xnba.efi
ok: fetched http://10.1.0.1:80/tftpboot/xcat/xnba/nodes/railyard@check
ok: fetched http://10.1.0.1:80/install/netboot/railyard@check/rootimg.gz
ok: called the boot server at 10.1.0.1:3003'
    fails busybox wget -qO- http://192.0.2.7/tftpboot/xcat/xnba/nodes/railyard@check

    make_image compute /install/netboot/compute
    mkdef cn01 groups=compute ip=10.1.0.11 mac=02:00:00:00:00:11
    makehosts && makedhcp -a && nodeset cn01 osimage=compute
    equal "$(lsdef cn01 -c -i arch,netboot | xargs)" 'cn01: arch=x86_64 cn01: netboot=xnba'
    equal "$(lease boot_file)" xcat/xnba.kpxe
    on_node busybox tftp -g -l loader -r xcat/xnba.kpxe 10.1.0.1
    cmp loader /usr/lib/ipxe/undionly.kpxe
    contains "$(fetch /tftpboot/xcat/xnba/nodes/cn01)" 'imgexec kernel'
    succeeds railyard check
    equal "$out" ''
    chdef -t osimage compute osarch=ppc64le
    mkdef cn02 groups=compute ip=10.1.0.12 mac=02:00:00:00:00:12
    fails nodeset cn02 osimage=compute
    contains "$err" 'netboot is not set'
}

test_in_fips_mode_the_ssh_key_is_of_a_type_that_is_allowed() {
    mkdir bin
    # shellcheck disable=SC2016  # the script's arguments
    printf '%s\n' '#!/bin/sh' 'case $* in *"-t ed25519"*) exit 255 ;; esac' 'exec /usr/bin/ssh-keygen "$@"' >bin/ssh-keygen
    chmod +x bin/ssh-keygen
    PATH=$WORK/bin:$PATH succeeds railyard init --interface eth1
    equal "$(cd "$HOME/.ssh" && echo id_*)" 'id_ecdsa id_ecdsa.pub'
}

# serves_the_sites_own SERVER
serves_the_sites_own() {
    local port=8080
    mkdir -p /run/site/{tftp/xcat,files} "$HOME/.ssh"
    echo 'our loader' >/run/site/tftp/xcat/xnba.kpxe
    ssh-keygen -q -t ed25519 -N 'a passphrase' -f "$HOME/.ssh/id_ed25519"
    chdef -t site master=10.1.0.1 domain=hpc.test httpport=$port tftpdir=/run/site/tftp installdir=/run/site/files
    mkdef -t network boot net=10.1.0.0 mask=255.255.0.0 gateway=10.1.0.254
    chtab node=xcatdefaults postscripts.postscripts=syncfiles
    mkdef mgmt groups=__mgmtnode ip=10.1.0.1
    dumpxCATdb -p before
    fails railyard init --domain other.test
    contains "$err" 'site.domain is already hpc.test'
    succeeds railyard init
    contains "$out" "started $1"
    contains "$out" "made the SSH key $HOME/.ssh/id_ecdsa"
    dumpxCATdb -p after
    for table in site networks postscripts nodelist; do cmp {before,after}/$table.csv; done
    equal "$(</run/site/tftp/xcat/xnba.kpxe)" 'our loader'
    contains "$(fetch /run/site/files/netboot/railyard@check/rootimg.gz)" 'check --services'
    fails fetch /run/site/files/netboot/railyard@check/private
    fails fetch /
    rm -r /run/site
}

test_what_a_site_has_set_is_kept_with_nginx() { serves_the_sites_own nginx; }

test_what_a_site_has_set_is_kept_with_apache() {
    hide /usr/sbin/nginx
    serves_the_sites_own apache2
}

test_the_web_server_that_runs_is_used() {
    systemctl start apache2
    succeeds railyard init --interface eth1
    contains "$out" 'reloaded apache2'
    [[ ! -e /etc/nginx/conf.d/railyard.conf ]]
    echo '# an older release' >>/etc/apache2/sites-available/railyard.conf
    succeeds railyard check --services --json
    equal "$(jq -r .kind <<<"$out")" out-of-date

    # As xCAT leaves it.
    rm /etc/apache2/sites-*/railyard.conf
    printf '%s\n' 'Alias /install /install' 'Alias /tftpboot /tftpboot' '<Location />' 'Require all granted' \
        '</Location>' >/etc/apache2/conf-enabled/xcat.conf
    systemctl restart apache2
    succeeds railyard init
    contains "$out" 'nothing needs to be changed'
    contains "$out" 'note: service http: the web server gives anyone every readable file in /install'
}

# keeps_the_sites_virtual_host SERVER FILE TEXT
keeps_the_sites_virtual_host() {
    echo "$3" >"$2"
    systemctl start "$1"
    fails railyard init --interface eth1
    contains "$err" "the virtual host in $2 would no longer answer at 10.1.0.1:80"
    chdef -t site httpport=8080
    succeeds railyard init
    echo mirror >/var/www/html/index.txt
    equal "$(on_node busybox wget -qO- --header 'Host: mirror' http://10.1.0.1/index.txt)" mirror
}

test_nginx_keeps_the_sites_virtual_host() {
    keeps_the_sites_virtual_host nginx /etc/nginx/conf.d/mirror.conf 'server { listen 80; server_name mirror; root /var/www/html; }'
}

test_apache_keeps_the_sites_virtual_host() {
    keeps_the_sites_virtual_host apache2 /etc/apache2/sites-enabled/mirror.conf \
        $'<VirtualHost *:80>\nServerName mirror\nDocumentRoot /var/www/html\n</VirtualHost>'
}

# serves_packages_and_no_secret: to the real apt, from a flat repository and from one with dists.
serves_packages_and_no_secret() {
    local path flat=/install/post/otherpkgs/debian12/x86_64 media=/install/debian12/x86_64
    local apt=(apt-get -o "Dir=$WORK/apt" -o Dir::State::status=/dev/null -o APT::Sandbox::User=root -o APT::Update::Error-Mode=any)
    railyard init --interface eth1
    mkdir -p apt/{etc/apt,var/{lib/apt/lists,cache/apt/archives}/partial} $flat $media/{pool,dists/bookworm/main/binary-all}
    index_package one $flat . >$flat/Packages
    index_package two $media pool | gzip >$media/dists/bookworm/main/binary-all/Packages.gz
    printf 'deb [trusted=yes arch=all] http://10.1.0.1%s\n' "$flat ./" "$media bookworm main" >apt/etc/apt/sources.list
    echo "Dir \"$WORK/apt\";" >apt.conf
    APT_CONFIG=$WORK/apt.conf succeeds on_node "${apt[@]}" update
    APT_CONFIG=$WORK/apt.conf succeeds on_node "${apt[@]}" download one two
    cmp one_1_all.deb $flat/one.deb
    for path in /install/rocky9/x86_64/BaseOS/{repodata/{repomd.xml,0a-primary.xml.zst},Packages/g/gcc-c++-11.x86_64.rpm}; do
        install -D -m 644 /dev/stdin "$path" <<<"$path"
        equal "$(fetch "$path")" "$path"
    done
    for path in /install/{postscripts/{hostkeys/key,a.rpm},syncfiles/Release,custom/munge.key,.git/a.deb,a/.old/a.rpm} \
        /install/netboot/a/rootimg{,.new}/{a.rpm,repodata/key} $flat/{site.key,Release.key,repodata/.key}; do
        install -D -m 644 /dev/stdin "$path" <<<secret
        fails fetch "$path"
        contains "$err" 403
    done
    fails fetch $flat/repodata/../site.key
    fails fetch $flat/repodata/
    rm -r /install/.git
}

# index_package NAME REPOSITORY FOLDER: builds the package there, and prints its entry for the index.
index_package() {
    local file=$2/$3/$1.deb
    mkdir -p "$1/DEBIAN"
    printf '%s\n' "Package: $1" 'Version: 1' 'Architecture: all' 'Maintainer: test' 'Description: test' | tee "$1/DEBIAN/control"
    dpkg-deb -Zgzip -b "$1" "$file" >&2
    printf '%s\n' "Filename: $3/$1.deb" "Size: $(stat -c %s "$file")" "SHA256: $(sha256sum <"$file" | cut -c-64)"
}

test_nginx_serves_packages_and_no_secret() { serves_packages_and_no_secret; }

test_apache_serves_packages_and_no_secret() {
    systemctl start apache2
    serves_packages_and_no_secret
}

# These are the active lines of EL9's dnsmasq.conf, and its names for the loaders. The programs are
# still Debian's.
test_red_hats_files() {
    printf '%s\n' user=dnsmasq group=nogroup interface=lo bind-interfaces \
        conf-dir=/etc/dnsmasq.d,.rpmnew,.rpmsave,.rpmorig >/etc/dnsmasq.conf
    : >/etc/default/dnsmasq
    mkdir -p /usr/share/ipxe
    cp /usr/lib/ipxe/undionly.kpxe /usr/share/ipxe
    cp /usr/lib/ipxe/snponly.efi /usr/share/ipxe/ipxe-snponly-x86_64.efi
    hide /usr/lib/ipxe/{undionly.kpxe,snponly.efi}
    echo port=54 >/etc/dnsmasq.d/old.conf.rpmsave
    succeeds railyard init --interface eth1
    mkdef cn01 groups=compute ip=10.1.0.11 mac=02:00:00:00:00:11
    makedhcp -a
    succeeds makedns
    equal "$(lease ip) $(lookup cn01)" '10.1.0.11 10.1.0.11'
    rm -r /usr/share/ipxe
}

test_all_that_is_in_the_way_is_named_before_anything_changes() {
    local before
    before=$(all_files)
    fails railyard init
    contains "$err" 'this host has eth1 (10.1.0.1/16), eth2 (192.0.2.7/24)'
    fails railyard init --interface eth9
    contains "$err" 'there is no interface eth9'
    fails railyard init --interface eth3
    contains "$err" 'there is no IPv4 network on eth3'
    fails railyard init --interface eth1 --domain $'a\nb'

    mkdir -p /run/xcat/sbin
    touch /run/xcat/sbin/xcatd
    fails railyard init --interface eth1
    contains "$err" take_over
    rm -r /run/xcat

    hide /usr/lib/ipxe/snponly.efi /usr/sbin/{nginx,apache2} /usr/lib/systemd/system/dnsmasq.service
    in_background busybox httpd -f -p 3003
    cp "$(realpath /usr/sbin/dnsmasq)" in.tftpd
    in_background ./in.tftpd -k -C /dev/null --port=0 --pid-file= --enable-tftp
    soon listens -t 3003
    soon listens -u 69
    fails railyard init --interface eth1
    contains "$out" 'dnsmasq is missing; install the package dnsmasq'
    contains "$out" 'install the package ipxe (Debian) or ipxe-bootimgs-x86 (Red Hat)'
    contains "$out" 'there is no web server'
    contains "$out" 'UDP port 69 of 10.1.0.1 is in use by in.tftpd'
    contains "$out" 'TCP port 3003 of 10.1.0.1 is in use by busybox'
    equal "$(all_files)$(tabdump site | tail -n +2)" "$before"
}

test_a_configuration_that_a_daemon_refuses_stops_no_daemon() {
    printf '%s\n' '# ours' dhcp-lease-max=50 >/etc/dnsmasq.d/site.conf
    echo 'no such directive;' >/etc/nginx/conf.d/site.conf
    systemctl start dnsmasq
    requests
    fails railyard init --interface eth1 --dry-run
    fails railyard init --interface eth1
    contains "$out" 'illegal repeated keyword at line 2 of /etc/dnsmasq.d/site.conf'
    equal "$(requests)$(ls -A /etc/dnsmasq.d)" $'README\nsite.conf'
    rm /etc/dnsmasq.d/site.conf
    fails railyard init --interface eth1
    contains "$err" 'unknown directive "no" in /etc/nginx/conf.d/site.conf:1'
    equal "$(ls -A /etc/nginx/conf.d)" site.conf
    rm /etc/nginx/conf.d/site.conf
    succeeds railyard init
}

test_the_check_names_what_has_broken_and_init_repairs_it() {
    fails railyard check --services
    contains "$err" 'run railyard init'
    railyard init --interface eth1
    systemctl stop railyard-serve
    systemctl disable nginx
    rm /tftpboot/xcat/xnba.efi
    chmod 700 /install
    fails railyard check --services --json
    equal "$(jq -r '.kind + ":" + .objects[0]' <<<"$out" | xargs)" 'missing-file:tftp no-answer:http not-running:call not-enabled:http'
    contains "$out" 'the status is 403; check that everyone can read'
    chmod 755 /install
    succeeds railyard init
    chmod 600 /tftpboot/xcat/xnba.kpxe
    fails railyard check --services
    contains "$out" 'Permission denied'
    chmod 644 /tftpboot/xcat/xnba.kpxe

    succeeds railyard init --interface eth1 --interface eth2
    contains "$out" 'ok: fetched tftp://192.0.2.7/xcat/xnba.efi'
    contains "$out" 'ok: called the boot server at 192.0.2.7:3003'

    # The run ends after it has written the virtual host, with which the server still passes the test.
    # shellcheck disable=SC2016  # the script's arguments
    printf '%s\n' '#!/bin/sh' '[ "$1" != reload ] || exec kill -9 $PPID' 'exec /run/bin/systemctl "$@"' >systemctl
    chmod +x systemctl
    PATH=$WORK:$PATH railyard init --interface eth1 || equal $? 137
    succeeds railyard init
    contains "$out" 'reloaded nginx'
    chdef -t site nameservers='<xcatmaster>'
    succeeds railyard check --services
    contains "$out" 'the nodes are given 10.1.0.1 as their name server, but nothing listens there'
    lacks "$(cat /etc/dnsmasq.d/railyard.conf /etc/nginx/conf.d/railyard.conf)" 192.0.2
}

test_a_host_that_asks_dnsmasq_keeps_its_name_service() {
    local server
    echo '10.1.0.200 nas' >>/etc/hosts
    systemctl start dnsmasq
    for server in 127.0.0.1 10.1.0.1; do
        echo "nameserver $server # this host" >/etc/resolv.conf
        succeeds railyard init --interface eth1
        contains "$(busybox nslookup -type=a nas $server)" 10.1.0.200
    done
    echo 'nameserver 2001:db8::1' >/etc/resolv.conf
    succeeds railyard init
    grep -qx port=0 /etc/dnsmasq.d/railyard.conf
}

test_the_sites_own_use_of_dnsmasq_is_not_broken() {
    printf '%s\n' address=/wiki.test/192.0.2.80 dhcp-range=192.0.2.50,192.0.2.60 >/etc/dnsmasq.d/lab.conf
    echo '192.0.2.81 printer' >>/etc/hosts
    systemctl start dnsmasq
    fails railyard init --interface eth1
    contains "$out" 'name server on all interfaces (line 1 of /etc/dnsmasq.d/lab.conf)'
    contains "$out" 'already serves DHCP (line 2 of /etc/dnsmasq.d/lab.conf)'
    sed -i 's/^dhcp-range.*/interface=eth2/' /etc/dnsmasq.d/lab.conf
    succeeds railyard init --interface eth1
    contains "$(busybox nslookup -type=a wiki.test 192.0.2.7)" 192.0.2.80
    succeeds makedns
    contains "$(busybox nslookup -type=a printer 192.0.2.7)" 192.0.2.81
}

test_only_the_given_interface_and_the_defined_nodes_are_served() {
    echo "log-facility=/run/dnsmasq.log" >/etc/dnsmasq.d/log.conf
    mkdef -t network boot net=10.1.0.0 mask=255.255.0.0 mgtifname=eth2 # as on the former host
    mkdef -t network campus net=192.0.2.0 mask=255.255.255.0
    mkdef login groups=all ip=192.0.2.9 mac=02:00:00:00:00:09
    makedhcp -a
    fails railyard init --interface eth1
    contains "$out" 'would lose their DHCP entries'
    makedhcp -d login
    chdef -t site dhcpinterfaces=eth2
    fails railyard init --interface eth1
    contains "$out" 'site.dhcpinterfaces lacks eth1'
    chdef -t site dhcpinterfaces=
    succeeds railyard init --interface eth1
    succeeds makedhcp -a
    contains "$err" 'network campus gets no DHCP, although nodes such as login have entries'
    succeeds makedns
    equal "$(lookup login)" 192.0.2.9
    equal "$(cat /etc/dnsmasq.d/railyard*.conf | grep '^interface=')" interface=eth1

    # dnsmasq would refuse the request of any client that it does not ignore.
    equal "$(lease ip -t 1)" ''
    soon grep -q 'DHCPDISCOVER(eth1) 02:00:00:00:00:11 ignored' /run/dnsmasq.log
    chdef -t network boot dynamicrange=10.1.9.9-10.1.9.9
    echo no-ping >/etc/dnsmasq.d/log.conf
    makedhcp -n
    equal "$(lease ip)" 10.1.9.9
}

test_the_nodes_keep_their_name_server_when_the_database_is_replaced() {
    railyard init --interface eth1
    mkdef cn01 groups=compute ip=10.1.0.11
    dumpxCATdb -p dump
    makedns
    systemctl stop railyard-serve
    rm -r "$(default_state)"
    restorexCATdb -p dump
    succeeds railyard init
    equal "$(lookup cn01)" 10.1.0.11
}

test_makedns_answers_for_the_nodes_and_forwards_the_rest() {
    ip netns exec client dnsmasq -k -C /dev/null --pid-file= --no-resolv --host-record=www.example.test,192.0.2.80 &
    daemons+=($!)
    printf '%s\n' '127.0.1.1 mgmt' $'10.1.0.200\tnas # storage\r' '198.51.100.1 elsewhere' '10.1.0.99 cn02' >>/etc/hosts
    railyard init --interface eth1
    mkdef -t network ib net=10.20.0.0 mask=255.255.240.0 domain=ib.cluster
    # shellcheck disable=SC2016  # Railyard's expressions
    mkdef -t group compute 'ip=|10.1.0.($1+10)|' 'nicips.ib0=|10.20.0.($1)|'
    mkdef cn01-cn03 groups=compute
    chdef cn01 mac=02:00:00:00:00:11 hostnames=login
    makedhcp cn01
    chdef -t site forwarders=10.1.0.11
    succeeds makedns --dry-run
    contains "$out" '+10.1.0.12 cn02.cluster cn02'
    contains "$out" 'local=/15.20.10.in-addr.arpa/'
    [[ ! -e /etc/dnsmasq.d/railyard-dns.conf ]]
    requests
    (umask 077 && succeeds makedns)
    equal "$(requests) $(lease dns) $(lease domain)" 'restart dnsmasq 10.1.0.1 cluster'
    equal "$(for name in cn02 cn02.cluster login.cluster cn03-ib0.ib.cluster nas.cluster mgmt www.example.test; do lookup $name; done | xargs)" \
        '10.1.0.12 10.1.0.12 10.1.0.11 10.20.0.3 10.1.0.200 10.1.0.1 192.0.2.80'
    equal "$(lookup 10.1.0.13) $(lookup 10.20.0.1)" 'cn03.cluster cn01-ib0.ib.cluster'
    equal "$(lookup elsewhere)$(lookup cn09.cluster)$(lookup 10.1.0.99)" ''

    chdef cn02 ip=10.1.0.42
    chdef cn03 ip=10.1.0.43
    succeeds makedns cn02
    equal "$(lookup cn02) $(lookup cn03)" '10.1.0.42 10.1.0.13'
    succeeds railyard check
    contains "$out" 'cn03: its DNS records are out of date; run makedns'
    succeeds makedns -d cn02
    equal "$(lookup cn02)$(lookup 10.1.0.42)$(lookup cn02-ib0) $(lookup cn01)" ' 10.1.0.11'
    equal "$(requests)" 'reload-or-restart dnsmasq reload-or-restart dnsmasq'
    makedhcp -n
    succeeds railyard check --services
    contains "$out" 'ok: looked up names at 10.1.0.1'

    chdef -t site $'forwarders=10.1.0.11\nconf-script=/bin/false' || true
    fails makedns
    fails makedns -d
    fails makedns -e
}

test_nodepurge_and_rmdef_take_nodes_out_of_dhcp_and_dns() {
    served() { grep -Eoh '02:00:00:00:00:1.' /etc/dnsmasq.d/railyard* | sort -u | cut -d: -f6 | xargs; }
    railyard init --interface eth1
    # shellcheck disable=SC2016  # Railyard's expressions
    mkdef cn01-cn04 groups=compute 'ip=|10.1.0.($1+10)|' 'mac=|02:00:00:00:00:($1+10)|'
    make_image needed /install/needed
    nodeset cn04 osimage=needed
    makehosts
    makedhcp -a
    makedns
    succeeds nodepurge cn01 --dry-run
    equal "$(lease ip) $(lookup cn01)" '10.1.0.11 10.1.0.11'
    succeeds nodepurge cn01
    equal "$(served), $(lookup cn01)$(lookup 10.1.0.11), $(lookup cn02)" '12 13 14, , 10.1.0.12'

    fails rmdef -C -t node,osimage cn02,needed
    equal "$(served)" '12 13 14'
    succeeds rmdef -C cn02
    equal "$(served), $(lookup cn02)" '13 14, 10.1.0.12'
    chdef -t site excludenodes=cn03
    succeeds rmdef -C -t node -a -f
    equal "$(served)" ''
}

test_makedns_alone_starts_no_dhcp_and_yields_to_another_name_server() {
    chdef -t site master=10.1.0.1 domain=cluster
    mkdef -t network boot net=10.1.0.0 mask=255.255.0.0 dynamicrange=10.1.9.1-10.1.9.9
    mkdef cn01 groups=compute ip=10.1.0.11
    cp "$(realpath /usr/sbin/dnsmasq)" named
    in_background ./named -k -C /dev/null --pid-file=
    soon listens -u 53
    fails makedns
    contains "$err" 'UDP port 53 of 10.1.0.1 is in use by named'
    stop_all
    fails makedns -d cn01
    succeeds makedns -n cn01
    equal "$(lookup cn01.cluster)" 10.1.0.11
    ! listens -u 67 || fail 'it serves DHCP'
    makedhcp -n
    equal "$(lookup cn01.cluster)" 10.1.0.11
}

test_an_image_that_the_web_server_would_not_serve_is_refused() {
    railyard init --interface eth1
    make_image compute "$WORK/compute"
    mkdef cn01 groups=compute ip=10.1.0.11 mac=02:00:00:00:00:11
    fails nodeset cn01 osimage=compute
    contains "$err" 'the rootimgdir of compute must be a path below /install'
    chmod -R a+rX "$WORK"
    ln -s "$WORK/compute" /install/linked
    chdef -t osimage compute rootimgdir=/install/linked
    nodeset cn01 osimage=compute
    fetch /install/linked/rootimg.cpio.gz | cmp - "$WORK/compute/rootimg.cpio.gz"
}

full_only test_in_fips_mode_the_ssh_key_is_of_a_type_that_is_allowed \
    test_an_image_that_the_web_server_would_not_serve_is_refused \
    test_what_a_site_has_set_is_kept_with_apache test_the_web_server_that_runs_is_used test_red_hats_files \
    test_the_check_names_what_has_broken_and_init_repairs_it test_a_host_that_asks_dnsmasq_keeps_its_name_service \
    test_makedns_alone_starts_no_dhcp_and_yields_to_another_name_server test_the_sites_own_use_of_dnsmasq_is_not_broken \
    test_the_nodes_keep_their_name_server_when_the_database_is_replaced test_nginx_keeps_the_sites_virtual_host \
    test_apache_keeps_the_sites_virtual_host test_nodepurge_and_rmdef_take_nodes_out_of_dhcp_and_dns

run_tests
