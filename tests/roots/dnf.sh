#!/bin/bash
# genimage with Debian's dnf. The packages are the test's own: they have the names of Red Hat's,
# and empty files in the places of their programs.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
needs xorriso getfattr

# The root that has a dnf of its own is fetched while there is still a network.
export RPM_TEST_DIR=${RPM_TEST_DIR:-$(mktemp -d)}
shared=$RPM_TEST_DIR
trap 'rm -rf "$shared"' EXIT
if [[ ${TEST_FULL:-} && ! -d $shared/container ]]; then
    "$TESTS_DIR/rigs/cleanroot" make "$shared/container" || exit
    # The roots share apt's downloads, and the other build's run of this script may be here too.
    flock "$TESTS_DIR/rigs" "$TESTS_DIR/rigs/cleanroot" run "$shared/container" \
        sh -c 'apt-get -qq update && apt-get -qq install --no-install-recommends dnf' >/dev/null || exit
fi
enter_namespaces dnf zypper rpm createrepo-c
image=rocky9.4-x86_64-netboot-compute

# make_rpm DIRECTORY NAME VERSION [LINE OF THE SPEC] [FILE]...
make_rpm() {
    local tree=$shared/tree file
    mkdir -p "$1" "$tree"
    for file in "${@:5}"; do
        [[ -e $tree$file ]] || install -D <(echo "$2") "$tree$file"
    done
    printf '%s\n' "Name: $2" "Version: $3" 'Release: 1' 'License: MIT' 'Summary: for a test' 'AutoReqProv: no' \
        %description "${4:-}" %install "mkdir -p %{buildroot} && cp -a $tree/. %{buildroot}" %files "${@:5}" >"$shared/spec"
    sed -i '/^%description/{N;/\n[RP]/s/\(.*\)\n\(.*\)/\2\n\1/}' "$shared/spec"
    HOME=$shared rpmbuild --quiet -bb --define "_rpmdir $1" --define '_build_id_links none' \
        --define '__os_install_post %{nil}' --define 'debug_package %{nil}' \
        --define '_rpmfilename %%{NAME}-%%{VERSION}.rpm' "$shared/spec"
    rm -rf "$tree"
}

make_media() {
    local base=$shared/dvd/BaseOS name
    mkdir -p "$shared"/tree/{usr/bin,etc}
    cp "$(command -v busybox)" "$shared/tree/usr/bin/sh"
    ln -s usr/bin "$shared/tree/bin"
    printf 'ID=rocky\nVERSION_ID=9.4\n' >"$shared/tree/etc/os-release"
    mkdir "$shared"/tree/{proc,sys}
    make_rpm "$base" filesystem 1 'Provides: /bin/sh' /bin /usr/bin/sh /etc/os-release /proc /sys
    for name in 5.14.0 5.15.0; do
        make_rpm "$base" kernel $name 'Requires: filesystem' "/lib/modules/$name-1.x86_64/vmlinuz"
    done
    make_rpm "$base" systemd 1 'Provides: systemd-udev dbus openssh-server kmod curl iproute acl coreutils findutils gzip util-linux' \
        /usr/lib/systemd/systemd /sbin/init /usr/sbin/{sshd,modprobe,ip,switch_root} \
        /usr/bin/{udevadm,dbus-broker,ssh-keygen,curl,setfacl,sha256sum,xargs,gzip,mount}
    make_rpm "$base" dracut 1 '' /usr/bin/dracut
    make_rpm "$base" tool 1 $'%post\n[ -e /proc/self/mounts ] && [ -c /dev/null ] && echo mounted >/etc/scriptlet' /opt/tool
    make_rpm "$shared/dvd/AppStream" editor 1 '' /opt/editor
    make_rpm "$shared/dvd/AppStream" font 1 '' /opt/font
    make_rpm "$shared/other/site-apps" app 1 'Requires: editor' /opt/app
    make_rpm "$shared/updates" tool 2 '' /opt/tool /opt/tool2
    cat >"$shared/groups.xml" <<'END'
<comps><group><id>tools</id><name>Some Tools</name><packagelist>
<packagereq type="mandatory">tool</packagereq><packagereq type="default">font</packagereq>
</packagelist></group></comps>
END
    createrepo_c --quiet --groupfile "$shared/groups.xml" "$base"
    for name in dvd/AppStream 'other/site-apps' updates; do createrepo_c --quiet "$shared/$name"; done
    printf '[general]\nfamily = Rocky Linux\nversion = 9.4\narch = x86_64\n' >"$shared/dvd/.treeinfo"
    xorriso -as mkisofs -quiet -r -o "$shared/dvd.iso" "$shared/dvd" 2>/dev/null
}

# copy_media ENTRY...: with that pkglist.
copy_media() {
    copycds "$shared/dvd.iso"
    root=$install/netboot/rocky9.4/x86_64/compute/rootimg
    list=$(attribute $image pkglist)
    printf '%s\n' "$@" >"$list"
}

# script NAME LINE...
script() {
    printf '%s\n' '#!/bin/bash -e' "${@:2}" >"$1"
    chmod +x "$1"
}

installed() { rpm --dbpath "$root/var/lib/rpm" -qa --qf '%{NAME}=%{VERSION}\n' | sort | xargs; }

# shellcheck disable=SC2016  # the scripts' own variables
test_a_root_is_built_from_media_lists_and_scripts() {
    local tools='@ Some Tools'
    dnf_has_groups dnf || tools=tool
    copy_media '# a comment' "$tools" -font -never-heard-of
    ln -s "$shared/other" 'other packages'
    echo site-apps/app >other.list
    script first 'echo "$*" >"$1/etc/arguments"' 'env >"$IMG_ROOTIMGDIR/etc/variables"' \
        "chroot $root /bin/sh -c '[ -e /proc/1 ]'" 'mount -t tmpfs left "$1/opt"'
    script second 'cp "$1/etc/arguments" "$1/etc/second"'
    railyard chdef -t osimage $image otherpkgdir="$WORK/other packages" otherpkglist="$WORK/other.list" \
        postinstall="$WORK/first,$WORK/second" environvar=SITE=here
    succeeds genimage -k 5.14.0-1.x86_64 -n mlx5_core -o rocky9.4 -p compute
    contains "$out" "Next: packimage $image"
    equal "$(installed)" 'app=1 dracut=1 editor=1 filesystem=1 kernel=5.14.0 systemd=1 tool=1'
    equal "$(<"$root/etc/second")" "$root rocky9.4 x86_64 compute $WORK"
    grep -qx "IMG_NAME=$image" "$root/etc/variables"
    grep -qx SITE=here "$root/etc/variables"
    equal "$(attribute $image kernelver) $(attribute $image netdrivers)" '5.14.0-1.x86_64 mlx5_core'
    equal "$(find "$root" -path '*var/cache/*' -o -name .rpmdb -o -path "$root$WORK")" ''
    lacks "$(</proc/self/mounts)" "$install"
    no_leftovers
}

test_a_mirror_is_read_afresh_and_its_login_stays_out_of_the_root() {
    local server url=http://ann:MARKER@127.0.0.1:8080/
    copy_media filesystem tool
    cp -r "$shared/dvd/BaseOS" mirror
    echo /:ann:MARKER >httpd.conf
    busybox httpd -f -p 127.0.0.1:8080 -h "$WORK/mirror" -c "$WORK/httpd.conf" &
    server=$!
    soon busybox wget -qO /dev/null ${url}repodata/repomd.xml
    railyard chdef -t osimage $image pkgdir=$url
    run genimage $image
    cp "$shared/updates/tool-2.rpm" mirror
    createrepo_c --quiet mirror
    ((status)) || run genimage $image
    kill $server
    equal "$status" 0
    contains "$(installed)" tool=2
    equal "$(grep -rl MARKER "$root")" ''
}

test_a_second_run_adds_to_the_root_and_a_fresh_one_replaces_it() {
    copy_media filesystem tool
    succeeds genimage $image
    equal "$(<"$root/etc/scriptlet")" mounted
    touch "$root/by-hand"
    echo editor >"$list"
    railyard chdef -t osimage $image -p pkgdir="$shared/updates"
    succeeds genimage --noupdate $image
    contains "$(installed)" 'editor=1 filesystem=1 kernel=5.15.0 systemd=1 tool=1'
    succeeds genimage $image
    [[ -e $root/opt/tool2 && -e $root/by-hand ]]
    succeeds genimage --fresh $image
    [[ -e $root/opt/editor && ! -e $root/opt/tool && ! -e $root/by-hand ]]
}

# The root is Debian's, with Rocky Linux's name.
test_an_imported_root_uses_its_own_dnf_and_repositories() {
    local from=$shared/container
    rm "$from"/etc/{debian_version,os-release}
    printf 'ID=rocky\nVERSION_ID=9.4\n' >"$from/etc/os-release"
    mkdir -p "$from/etc/yum.repos.d"
    printf '[own]\nname=own\nbaseurl=file:///srv/own\ngpgcheck=0\n' >"$from/etc/yum.repos.d/own.repo"
    make_rpm "$from/srv/own" kernel 5.14.0 '' /usr/lib/modules/5.14.0-1.x86_64/vmlinuz
    cp "$shared"/dvd/{BaseOS/{systemd,dracut}-1.rpm,AppStream/editor-1.rpm} "$from/srv/own"
    createrepo_c --quiet "$from/srv/own"
    succeeds railyard import-image node "$from"
    contains "$out" 'To boot, it needs: kernel systemd openssh-server'
    echo site-apps/app >other.list
    railyard chdef -t osimage node otherpkgdir="$shared/other" otherpkglist="$WORK/other.list"
    succeeds genimage node
    succeeds railyard image-shell node dnf -q repoquery --installed --qf '%{name}'
    equal "$(xargs <<<"$out")" 'app dracut editor kernel systemd'
    equal "$(ls "$root/etc/yum.repos.d")" own.repo
    [[ ! -e $root$shared ]]
    no_leftovers
}

test_a_failure_a_kill_or_a_full_disk_leaves_the_root() {
    local builder
    small_disk 40
    copy_media filesystem
    succeeds genimage $image
    cp -a "$root" before
    echo absent >"$list"
    fails genimage --noupdate -k 5.14.0-1.x86_64 $image
    contains "$err" 'No match for argument: absent'
    contains "$err" "$root is as it was"
    equal "$(attribute $image kernelver)" ''
    : >"$list"
    railyard chdef -t osimage $image postinstall="$WORK/post"
    script post "rm -r $root/usr" "head -c 50M /dev/zero >$root/large"
    fails genimage --noupdate $image
    contains "$err" 'No space left on device'
    no_leftovers
    script post "rm -r $root/usr" "exec sleep 4$$"
    genimage --noupdate $image &
    builder=$!
    soon is_running "^sleep 4$$"
    kill -KILL $builder
    soon is_gone "^sleep 4$$"
    same_tree before "$root"
    script post true
    succeeds genimage --noupdate $image
    contains "$err" 'removing what an interrupted command left'
    no_leftovers
}

test_a_bad_definition_is_refused_before_any_work() {
    copy_media tool
    refused() {
        railyard chdef -t osimage $image "${@:2}"
        fails genimage $image
        contains "$err" "$1"
        railyard undo
    }
    printf '#!/bin/sh\r\n' >windows
    refused 'not executable' postinstall="$WORK/windows"
    chmod +x windows
    refused 'Windows line ends' postinstall="$WORK/windows"
    refused 'cannot read /absent' postinstall=/absent
    refused '/absent' pkglist=/absent
    echo '--installroot=/' >bad.list
    refused 'not the name of a package' pkglist="$WORK/bad.list"
    refused 'there is no repository for dnf in /absent' pkgdir=/absent
    touch loose.rpm
    echo loose >other.list
    refused 'createrepo_c' otherpkgdir="$WORK" otherpkglist="$WORK/other.list"
    refused 'neither the Red Hat nor the Debian family' osvers=sles15
    refused "is not this host's" osarch=s390x
    refused 'does not use driverupdatesrc' driverupdatesrc=rpm:/x.rpm
    refused 'installs onto a disk' provmethod=install
    fails genimage --onlyinitrd $image
    contains "$err" 'packimage makes the initramfs'
    railyard chdef -t osimage $image nodebootif=eth0
    succeeds genimage --dryrun -i eth0 $image
    contains "$out" 'would install tool'
    contains "$err" "nodebootif of $image has no effect"
    contains "$err" '-i has no effect'
    [[ ! -e $install/netboot ]]
}

full_only test_a_mirror_is_read_afresh_and_its_login_stays_out_of_the_root \
    test_a_second_run_adds_to_the_root_and_a_fresh_one_replaces_it \
    test_an_imported_root_uses_its_own_dnf_and_repositories test_a_failure_a_kill_or_a_full_disk_leaves_the_root
(set -e && make_media) >"$shared/log" 2>&1
[[ -e $shared/dvd.iso ]] || { cat "$shared/log" && exit 1; }
run_tests
