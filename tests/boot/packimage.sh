#!/bin/bash
# packimage, with real dracut and mksquashfs, and what nodeset and status make of its versions.
# shellcheck source=pack_lib.sh
. "$(dirname "$0")/pack_lib.sh"
enter_pack_rig

# The exlist below leaves out the libraries that a dynamic node program needs. Nothing runs that
# program here, so any static one can take its place in this rig's mounts.
if ldd "$(command -v railyard-node)" 2>/dev/null | grep -q '=>'; then
    mount --bind /sbin/ldconfig "$(command -v railyard-node)" || exit
fi

# The root is packed once here, so each case starts with an initramfs to reuse. The exlist makes the
# squashfs small, since nothing boots it.
printf '%s\n' './usr/lib/*-gnu/*' './usr/share/*' './var/*/*' './boot*' './usr/lib/modules*' './usr/lib/udev*' \
    './usr/bin/[!s]*' './usr/lib/systemd/systemd-*' >/run/small.exlist
(
    set -e
    export RAILYARD_STATE=/run/first RAILYARD_CONFIG=/dev/null
    copy_small_root /run/template/rootimg
    define_image exlist=/run/small.exlist rootimgdir=/run/template
    packimage compute
    rm -r /run/template/versions/[0-9a-fi]*
) >/run/first.log 2>&1
# shellcheck disable=SC2181  # as a condition, it would not stop at a failure
(($? == 0)) || { cat /run/first.log; exit 1; }

before_each() {
    rm -rf /tftpboot/* /run/changes
    mkdir -p $root /run/changes/{upper,work}
    mount -t overlay -o lowerdir=/run/template/rootimg,upperdir=/run/changes/upper,workdir=/run/changes/work overlay $root
    cp -a /run/template/versions $image
    define_image exlist=/run/small.exlist
    chdef -t site master=10.77.0.1
    mkdef -t network boot net=10.77.0.0 mask=255.255.255.0
    # shellcheck disable=SC2016  # xCAT's expressions
    mkdef 'n[1-3]' groups=all netboot=xnba 'ip=|n(\d)|10.77.0.1($1)|' 'mac=|n(\d)|52:54:00:00:00:0($1)|'
}

after_each() {
    stop_all
    umount -R $image/versions 2>/dev/null || true
    umount -R $root
    rm -rf /install/*
}

change_root() { echo "$1" >$root/etc/motd; }
pack_with() { change_root "$1" && packimage compute; }
unpack() { unsquashfs -q -n -d packed "$image/versions/$(latest)/rootimg.sfs" "$@"; }
entries() { find "$1" -mindepth 1 -maxdepth 1 -printf '%f\n' | LC_ALL=C sort; }
state_of() { find "$@" -printf '%p %s %T@ %C@\n' | sort | sha256sum; }

test_a_version_is_named_by_its_content_and_the_root_is_not_changed() {
    local before first
    before=$(state_of $root)
    succeeds packimage compute
    first=$(latest)
    contains "$out" "compute@$first is now the latest version"
    lacks "$err" initramfs
    # The root's dracut.conf.d asks for network modules, which would bring systemd.
    equal "$(zcat "$image/versions/$first/initrd" | cpio -i --quiet --to-stdout '*dracut/modules.txt' | xargs)" \
        'kernel-modules railyard udev-rules base'
    equal "$(state_of $root)" "$before"
    lacks "$(findmnt)" versions
    equal "$(sha256sum <"$image/versions/$first/rootimg.sfs")" "$(packimage --list --json | jq -r .sha256)  -"

    succeeds packimage compute
    contains "$out" "compute@$first is up to date"
    contains "$out" 'left out /etc/ssh/ssh_host_ed25519_key (host key)'
    equal "$err" ''

    # New inodes with the same content, and a damaged version, give the same version again.
    cp -p $root/etc/motd motd
    chmod --reference=motd $root/etc/motd
    echo damage >>"$image/versions/$first/rootimg.sfs"
    fails nodeset n1 osimage=compute
    contains "$err" 'is missing or damaged; run: packimage compute'
    succeeds packimage compute
    contains "$err" packing
    equal "$(versions)" "$first"
    nodeset n1 osimage=compute

    # The same size and mtime do not hide a change.
    tr '[:lower:]' '[:upper:]' <motd >$root/etc/motd
    touch -r motd $root/etc/motd
    packimage compute
    equal "$(versions)" "$(latest) $first"
}

test_secrets_are_left_out_and_named() {
    # shellcheck disable=SC2016  # hashes
    local hash='$6$salt$MARKERMARKERMARKER' name
    sed -i "s|^root:[^:]*|root:!$hash|" $root/etc/shadow
    printf '%s\n' "ann:$hash:19000::::::" "bob:!$hash:19000::::::" >>$root/etc/shadow
    cp $root/etc/shadow{,-}
    echo "staff2:$hash::" >>$root/etc/gshadow
    mkdir -p $root/{etc/munge,srv/keys,opt,root/.ssh}
    echo MARKER | tee $root/{srv/keys/m,etc/krb5.keytab,etc/machine-id,tmp/file,boot/initrd.img-1}
    ln -s /srv/keys/m $root/etc/munge/munge.key
    ssh-keygen -q -t ed25519 -N '' -f $root/root/.ssh/id_ed25519
    ssh-keygen -q -t ecdsa -m PEM -N 'a passphrase' -f $root/opt/deploy
    cp $root/opt/{deploy,wanted}
    jq -Rs '{key: .}' $root/root/.ssh/id_ed25519 >$root/etc/account.json
    echo 'if (starts_with(text, "-----BEGIN RSA PRIVATE KEY-----")) return KEY;' >$root/etc/parser.c
    mount -t tmpfs tmpfs $root/mnt
    echo MARKER >$root/mnt/file
    printf '%s\n' '+./opt/wanted' '+./etc/*' '+./etc/ssh/ssh_host_rsa_key' >exlist
    chdef -t osimage compute "exlist=/run/small.exlist,$PWD/exlist"

    succeeds packimage --dry-run compute
    contains "$out" 'left out /opt/deploy (private key)'
    equal "$(versions)" ''
    succeeds packimage compute
    for name in '/srv/keys/m (MUNGE key)' '/etc/krb5.keytab (keytab)' '/etc/machine-id (machine id)' \
        '/root/.ssh/id_ed25519 (private key)' '/opt/deploy (private key)' '/etc/account.json (private key)' \
        'the password hashes of root, ann, bob in /etc/shadow' 'the password hash of staff2 in /etc/gshadow'; do
        contains "$out" "left out $name"
    done
    contains "$out" 'packed /opt/wanted (private key), because the exlist asks for it'
    unpack
    equal "$(grep -rlI -e MARKER -e 'PRIVATE KEY' packed | sort | xargs)" 'packed/etc/parser.c packed/opt/wanted'
    equal "$(grep -E '^(root|ann|bob):' packed/etc/shadow | cut -d: -f1,2 | xargs)" 'root:* ann:* bob:!'
    equal "$(stat -c '%a %g' packed/etc/shadow)" "$(stat -c '%a %g' $root/etc/shadow)"
    equal "$(stat -c %s packed/etc/machine-id)" 0
    contains "$(<packed/root/.ssh/authorized_keys)" "$(cut -d' ' -f2 $HOME/.ssh/id_ed25519.pub)"
    cmp packed/usr/local/sbin/railyard-node "$(command -v railyard-node)"
}

test_private_files_that_the_synclist_brings_are_left_out() {
    local name
    mkdir -p tree/deep $root/{etc/site,opt/{tree,contents}/deep}
    for name in a b c.conf open ranged tree/deep/d; do echo MARKER >$name; done
    for name in etc/site/{a2,b,c.conf,own,ranged} opt/{tree,contents}/deep/d etc/ssh/b; do install -m 600 a "$root/$name"; done
    install -m 644 open $root/etc/site
    printf "$PWD/%s\n" 'a -> /etc/site/a2' 'b -> /etc/site/' '*.conf -> /etc/site' 'open -> /etc/site/open' 'b -> /etc/ssh/b' \
        'ranged -> (n1) /etc/site/ranged' 'tree -> /opt' 'tree/ -> /opt/contents' >synclist
    packimage compute
    chdef -t osimage compute "synclists=$PWD/synclist"
    succeeds packimage compute
    contains "$out" 'left out /etc/site/a2 (private file that the synclist brings)'
    equal "$(unsquashfs -l "$image/versions/$(latest)/rootimg.sfs" | sed 's|^squashfs-root||' | grep -E '^/(etc/site/|etc/ssh/b$|opt/.*/d$)' | xargs)" \
        '/etc/site/open /etc/site/own /etc/site/ranged /etc/ssh/b'
}

# shellcheck disable=SC2016  # hashes
test_copies_of_secrets_are_left_out() {
    local hash='$6$salt$MARKERMARKERMARKERMARKER' name
    mkdir -p $root/{etc/{munge,.git/objects},srv,opt,root/.gnupg/private-keys-v1.d,home/ann/.gnupg/private-keys-v1.d}
    echo "ann:$hash:19000::::::" >>$root/etc/shadow
    cp $root/etc/shadow $root/srv/shadow
    ln -sf ../srv/shadow $root/etc/shadow
    cp $root/srv/shadow $root/opt/shadow_old
    ln $root/srv/shadow $root/srv/accounts
    echo "rootpw --iscrypted $hash" >$root/root/anaconda-ks.cfg
    echo 'echo $1$2 $1$a_very_long_name_of_a_variable $5$averylongnameofsomeshellvariable' >$root/root/script
    echo MARKER | tee $root/{etc/{munge/munge.key,.git/objects/1},root/{.netrc,.gnupg/private-keys-v1.d/1.key}}
    ln $root/etc/munge/munge.key $root/opt/linked
    mkdir $root/etc/yum.repos.d
    echo 'deb https://ann:MARKER@mirror.example/debian bookworm main' >$root/etc/apt/sources.list
    printf '%s\n' '[site]' 'username = ann' 'password = MARKER' >$root/etc/yum.repos.d/site.repo
    printf '%s\n' '[open]' 'baseurl=http://mirror.example:8080/a@b' >$root/etc/yum.repos.d/open.repo
    echo ': MARKER' | railyard image-shell compute bash -i
    succeeds packimage compute
    for name in '/root/.bash_history (shell history)' '/opt/linked (MUNGE key)' '/etc/.git (history of /etc' \
        '/root/anaconda-ks.cfg (password hash)' '/opt/shadow_old (password hash)' '/root/.netrc (stored login)'; do
        contains "$out" "left out $name"
    done
    lacks "$out" /home/ann
    unpack
    equal "$(grep -rl MARKER packed/{etc,root,srv,opt})" ''
    contains "$(<packed/srv/shadow)" 'ann:*:'
    [[ -e packed/root/script && -e packed/etc/yum.repos.d/open.repo ]]
}

test_the_exlist_is_read_as_find_reads_it() {
    mkdir -p $root/opt/{a/deep,b,c,'d d'} lists
    touch $root/opt/{a/{one,deep/two,deep/keep},b/file,c/file,'d d'/file}
    printf '\xef\xbb\xbf./opt/a*  # all of it\r\n#INCLUDE:more#\r\n/opt/c*\r\n./opt/b\r\n' >lists/main
    printf '%s\n' '#INCLUDE:/run/small.exlist#' '+./opt/a/*/keep' '-./opt/d d*' | iconv -t UTF-16 >lists/more
    chdef -t osimage compute "exlist=$PWD/lists/main"
    succeeds packimage compute
    contains "$err" '/opt/c* matches nothing'
    contains "$err" './opt/b does not match the files in it'
    unpack opt
    equal "$(cd packed/opt && find . -mindepth 1 | sort | xargs)" './a ./a/deep ./a/deep/keep ./b ./b/file ./c ./c/file'

    echo './usr/sbin/*' >lists/more
    fails packimage compute
    contains "$err" 'the exlist leaves out sshd'
    echo '#INCLUDE:main#' >lists/more
    fails packimage compute
    contains "$err" 'include itself?'
    rm lists/more
    fails packimage compute
    contains "$err" "lists/main:2"
}

test_all_that_is_missing_is_named_at_once() {
    local flag
    chdef -t osimage compute kernelver=5.14
    fails packimage compute
    contains "$err" 'kernelver is 5.14, but the root has only 6.'
    sed -i /CONFIG_SQUASHFS_ZSTD/d $root/boot/config-*
    chdef -t osimage compute kernelver=
    fails packimage -c zstd compute
    contains "$err" 'cannot mount a squashfs made with zstd'
    setfacl -m u:1234:r $root/etc/hosts
    rm $root/{boot/vmlinuz*,usr/{sbin/sshd,lib/systemd/systemd,bin/{dracut,setfacl}}}
    fails packimage compute
    contains "$err" 'add these packages to it: linux-image-amd64 systemd-sysv openssh-server dracut-core acl'
    rm $root/etc/debian_version
    fails packimage compute
    contains "$err" 'add these packages to it: kernel systemd openssh-server dracut acl'
    fails nodeset n1 osimage=compute
    contains "$err" 'has not been packed; run: packimage compute'
    for flag in '-m cpio' '-m tar' '-c lzma' '-o rhels9' '-p compute' '-a x86_64' '--tracker x'; do
        # shellcheck disable=SC2086  # a flag and its value
        fails packimage $flag compute
        contains "$err" "${flag% *}"
    done
    chdef -t osimage empty imagetype=linux provmethod=netboot rootimgdir=/install/empty
    fails packimage empty
    contains "$err" 'make it with genimage or railyard import-image'
    [[ ! -e /install/empty ]]
}

test_a_root_that_waits_for_another_machines_disk_is_refused() {
    printf '%s\n' 'UUID=1 / xfs defaults 0 1' 'UUID=2 none swap sw' 'LABEL=scratch /scratch xfs defaults' \
        '#UUID=3 /boot xfs defaults' 'UUID=4 /boot/efi vfat umask=0077 0 2' >$root/etc/fstab
    fails packimage --dry-run compute
    contains "$err" 'mounts UUID=4 on /boot/efi, and a node without that disk'
    sed -i s/umask=0077/nofail/ $root/etc/fstab
    succeeds packimage --dry-run compute
}

test_acls_are_listed_for_setfacl_and_capabilities_are_packed() {
    local dir=$'opt/a b\\\n\xe9'
    mkdir -p "$root/$dir" $root/opt/plain
    touch "$root/$dir/file"
    chmod 3770 "$root/$dir"
    setfacl -m u:1234:rwx,g::r,d:g:99:rx "$root/$dir"
    setfacl -m d:o::- $root/opt/plain
    setfacl -m g:77:rw "$root/$dir/file"
    chroot $root setcap cap_net_raw=ep /usr/bin/sed
    packimage -m squashfs -c pigz --nosyncfiles compute
    contains "$(unsquashfs -s "$image/versions/$(latest)/rootimg.sfs")" 'Compression gzip'
    unpack
    (cd packed && setfacl --restore=etc/railyard/acls)
    equal "$(cd packed && getfacl -n "$dir" "$dir/file" opt/plain)" "$(cd $root && getfacl -n "$dir" "$dir/file" opt/plain)"
    contains "$(getfattr -m - packed/usr/bin/sed)" security.capability
}

test_the_initramfs_is_made_again_only_when_its_inputs_change() {
    echo 'ann:x:1000:1000::/:/bin/sh' >>$root/etc/passwd
    touch $root/usr/bin/{curl,something}
    succeeds packimage compute
    lacks "$err" initramfs
    printf '\0' >>$root/usr/bin/curl
    succeeds packimage compute
    contains "$err" 'making the initramfs'
    chdef -t osimage compute netdrivers=nosuch.ko
    fails packimage compute
    contains "$err" nosuch
    equal "$(versions | wc -w)" 2
}

test_settings_and_drivers_reach_the_initramfs_and_secrets_do_not() {
    packimage compute
    echo 'options dummy numdummies=0' >$root/etc/modprobe.d/site.conf
    echo 'install_optional_items+=" /etc/ssh/ssh_host_ed25519_key "' >$root/etc/dracut.conf.d/site.conf
    chdef -t osimage compute netdrivers=dummy.ko
    packimage compute
    out=$(zcat "$image/versions/$(latest)/initrd" | cpio -t --quiet)
    contains "$out" etc/modprobe.d/site.conf
    contains "$out" dummy.ko
    lacks "$out" ssh_host
    succeeds packimage --force compute
    contains "$err" 'making the initramfs'
    contains "$out" 'is up to date'
}

test_nodes_follow_unless_pinned_and_unused_versions_go() {
    local first second third
    pack_with 1
    first=$(latest)
    nodeset n1,n3 osimage=compute
    nodeset n2 "osimage=compute@$first"
    nodeset n3 boot
    equal "$(lsdef n2 -c -i provmethod)" 'n2: provmethod=compute'
    fails nodeset n1 osimage=compute@000000000000
    contains "$err" 'see: packimage --list compute'

    change_root 2
    succeeds packimage compute
    contains "$out" 'n1 will run it after the next boot'
    second=$(latest)
    equal "$(boots n1) $(boots n2) $(nodeset n3 stat)" "$second $first n3: boot"
    cmp "/tftpboot/$(lsdef n1 -c -i initrd | cut -d= -f2)" "$image/versions/$second/initrd"
    contains "$(packimage --list)" $'\n    pinned:     n2'
    lacks "$(railyard check 2>&1)" 'out of date'

    pack_with 3
    third=$(latest)
    equal "$(versions)" "$third $second $first"
    # The pin lasts through a nodeset without a name, a rename and an undo.
    nodeset n2 osimage
    chdef n2 ip=10.77.0.12 mac=52:54:00:00:00:02
    chdef n2 -n n4
    nodeset n4 osimage=compute
    equal "$(boots n4)" "$third"
    railyard undo
    equal "$(boots n4)" "$first"

    # A file keeps its version even if these definitions know nothing of it.
    cp /tftpboot/xcat/xnba/nodes/{n4,other}
    nodeset n4 osimage=compute
    packimage compute
    equal "$(versions)" "$third $second $first"
    rm /tftpboot/xcat/xnba/nodes/other
    succeeds packimage compute
    contains "$out" "removed compute@$first"
    equal "$(find /tftpboot $image/versions -name "*$first*")" ''
    equal "$(versions)" "$third $second"
}

test_an_undo_of_packimage_sends_its_nodes_back() {
    local first second
    make_image compute $image
    nodeset n1,n2 osimage=compute
    pack_with 1
    first=$(latest)
    fails railyard undo
    contains "$err" "cannot return to xCAT's files"
    pack_with 2
    second=$(latest)
    succeeds railyard undo
    contains "$err" "run nodeset with osimage=compute@$first"
    equal "$(boots n1) $(boots n2)" "$first $first"
    lacks "$(packimage --list)" pinned
    packimage compute
    equal "$(boots n1) $(boots n2)" "$second $second"
}

test_a_node_that_cannot_follow_is_named() {
    pack_with 1
    nodeset n1,n2 osimage=compute
    chdef n2 netboot=yaboot
    change_root 2
    fails packimage compute
    contains "$err" "n2 could not be set to the new version; run: nodeset 'n2' osimage"
    equal "$(boots n1) $(boots n2)" "$(versions)"
}

test_nodes_on_xcats_files_move_to_the_first_version() {
    make_image compute $image
    nodeset n1 osimage=compute
    contains "$(</tftpboot/xcat/xnba/nodes/n1)" "$image/rootimg.cpio.gz"
    packimage compute
    equal "$(boots n1)" "$(latest)"
    touch -d tomorrow $image/rootimg.cpio.gz
    succeeds nodeset n1 osimage=compute
    contains "$err" 'rootimg.cpio.gz is newer than the version that nodes boot'
}

test_the_root_comes_from_nfsserver_or_xcatmaster() {
    packimage compute
    chdef -t network boot gateway=10.77.0.254 'nameservers=<xcatmaster>' domain=example.org mtu=9000 tftpserver=10.77.0.2
    chdef n2,n3 xcatmaster=10.77.0.3 tftpserver=10.77.0.2
    chdef n3 nfsserver=10.77.0.4
    nodeset all osimage=compute
    equal "$(lsdef all -c -i kcmdline | grep -o 'http://[0-9.]*' | xargs)" 'http://10.77.0.2 http://10.77.0.3 http://10.77.0.4'
    contains "$(</tftpboot/xcat/xnba/nodes/n1)" \
        'railyard.address=10.77.0.11/24 railyard.domain=example.org railyard.gateway=10.77.0.254 railyard.dns=10.77.0.1 railyard.mtu=9000'
    ln -s $image /install/netboot/rootimg
    chdef -t osimage compute rootimgdir=/install/netboot/rootimg
    succeeds nodeset n1 osimage
    contains "$err" 'do not serve /install/netboot/rootimg/versions/'
    chdef -t osimage a/b imagetype=linux provmethod=netboot rootimgdir=$image
    fails nodeset n1 osimage=a/b
    contains "$err" 'cannot be part of a URL'
    chdef n1 ip=10.99.0.1
    fails nodeset n1 osimage
    contains "$err" 'no network contains its ip'
}

# is_bootable: the web server gives n1 the three files of one version.
is_bootable() {
    local file=/tftpboot/xcat/xnba/nodes/n1 name
    for name in kernel initrd; do
        curl -fsS "http://10.77.0.1$(grep -o "/tftpboot/[^ ]*/$name-.*" $file)" | cmp - "$image/versions/$(boots n1)/$name"
    done
    equal "railyard.sha256=$(curl -fsS "$(grep -o 'imgurl=[^ ]*' $file | cut -d= -f2)" | sha256sum | cut -c-64)" \
        "$(grep -o 'railyard.sha256=[0-9a-f]*' $file)"
}

test_a_full_disk_leaves_the_version_before() {
    local first
    mount -t tmpfs -o size=100m,mode=755 tmpfs $image/versions
    cp -a /run/template/versions $image
    pack_with 1
    first=$(latest)
    nodeset n1 osimage=compute
    head -c 90M /dev/urandom >$root/opt/large
    fails packimage compute
    contains "$err" "the disk of $image/versions is full"
    equal "$(entries $image/versions | xargs)" ".initramfs $first index.json"
    start_nginx
    is_bootable
}

# The changed kernel does not fit beside the old one.
test_a_full_tftp_directory_leaves_the_version_before() {
    local first
    pack_with 1
    first=$(latest)
    mount -t tmpfs -o size=100m,mode=755 tmpfs /tftpboot
    nodeset n1 osimage=compute
    fails cp /dev/zero /tftpboot/filler
    echo more | tee -a $root/boot/vmlinuz-*
    fails packimage compute
    contains "$err" 'the version is made, but its nodes are not set to it'
    equal "$(boots n1)" "$first"
    start_nginx
    is_bootable
    rm /tftpboot/filler
    packimage compute
    equal "$(boots n1) $first" "$(versions)"
    is_bootable
    stop_all
    umount /tftpboot
}

is_packing() { [[ -e $image/versions/.new/version/rootimg.sfs ]]; }

# pause_mksquashfs: the real program runs, and its wrapper then waits for the file "go".
pause_mksquashfs() {
    mkdir bin
    printf '%s\n' '#!/bin/sh' "$(command -v mksquashfs) \"\$@\" || exit" \
        "[ \$1 = -version ] || until [ -e $WORK/go ]; do sleep 0.1; done" >bin/mksquashfs
    chmod +x bin/mksquashfs
}

test_a_pack_in_progress_is_private_and_notices_a_writer() {
    pause_mksquashfs
    start_nginx
    PATH=$WORK/bin:$PATH packimage compute 2>log &
    soon is_packing
    fails curl -fsS http://10.77.0.1$image/versions/.new/version/rootimg.sfs
    fails packimage compute
    contains "$err" "is working in $image"
    change_root late
    touch go
    wait $! && fail 'it succeeded'
    contains "$(<log)" 'changed while it was being packed'
    equal "$(versions)" ''
}

has_ended() { ! pgrep -f "$WORK/bin/mksquashfs"; }

test_a_long_step_shows_progress_and_ends_with_a_killed_command() {
    local first packing
    pack_with 1
    first=$(latest)
    nodeset n1 osimage=compute
    change_root 2
    pause_mksquashfs
    PATH=$WORK/bin:$PATH packimage compute 2>log &
    packing=$!
    soon grep -q 'mksquashfs has written [0-9]* MiB' log
    fails has_ended
    kill -KILL $packing
    soon has_ended
    equal "$(versions)" "$first"
    start_nginx
    is_bootable
    packimage compute
    equal "$(boots n1) $first" "$(versions)"
    [[ ! -e $image/versions/.new ]]
}

# strace kills the command at its Nth rename, or its Nth removal of a directory.
test_a_kill_at_any_step_leaves_a_bootable_node() {
    local step kills=0 steps=('rename,renameat,renameat2:'{4,14,19})
    [[ ! ${TEST_FULL:-} ]] || steps=('rename,renameat,renameat2:'{1..30} 'fsync,fdatasync:'{1..60..3})
    pack_with first
    nodeset n1 osimage=compute
    start_nginx
    for step in "${steps[@]}"; do
        change_root "$step"
        ASAN_OPTIONS=detect_leaks=0 run strace -o /dev/null -e "trace=${step%:*}" -e "inject=${step%:*}:signal=KILL:when=${step#*:}" packimage compute
        kills=$((kills + (status == 137)))
        is_bootable
    done
    ((kills >= 2))
    succeeds packimage compute
    equal "$(boots n1)" "$(latest)"
    is_bootable
    equal "$(entries $image/versions | grep -vF -e "$(latest)" -e "$(versions | cut -d' ' -f2)" | xargs)" '.initramfs index.json'
    equal "$(entries /tftpboot/xcat/osimage/compute | grep -cv -e "$(latest)" -e "$(versions | cut -d' ' -f2)")" 0
    lacks "$(findmnt)" versions
}

full_only test_an_undo_of_packimage_sends_its_nodes_back test_a_root_that_waits_for_another_machines_disk_is_refused \
    test_settings_and_drivers_reach_the_initramfs_and_secrets_do_not \
    test_the_initramfs_is_made_again_only_when_its_inputs_change test_a_node_that_cannot_follow_is_named \
    test_a_full_tftp_directory_leaves_the_version_before test_a_long_step_shows_progress_and_ends_with_a_killed_command

run_tests
