#!/bin/bash
# railyard import-image, with archives from GNU tar, umoci and skopeo, and a real registry.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
# shellcheck source=../crash.sh
. "$TESTS_DIR/crash.sh"
needs getfattr setcap setfacl skopeo umoci zstd strace
enter_namespaces docker-registry

# A root with everything that a careless copy loses.
rich_root() {
    small_root "$1"
    mkdir -p "$1"/{dev,srv/shared,opt/old/deep}
    echo data >"$1/srv/file"
    ln "$1/srv/file" "$1/srv/hard link"
    chown 1234:5678 "$1/srv/file"
    chmod 4750 "$1/srv/file"
    setfattr -n user.note -v text "$1/srv/file"
    echo ping >"$1/usr/bin/pinger"
    setcap cap_net_raw+ep "$1/usr/bin/pinger"
    touch "$1/srv/shared/before" "$1/opt/old/deep/file" "$1/opt/gone"
    setfacl -m u:4321:rwx,d:g:8765:rx "$1/srv/shared"
    touch "$1/srv/shared/after"
    touch "$1/srv/"$'caf\xc3\xa9' "$1/srv/"$'cafe\xcc\x81' "$1/srv/$(printf 'x%.0s' {1..200})"
    mknod "$1/dev/console" c 5 1
    mkfifo "$1/srv/fifo"
    chmod 1777 "$1/tmp"
    find "$1" -exec touch -h -d @1700000000 {} +
}

tar_of() { tar -C "$1" --xattrs --xattrs-include='*' "${@:3}" -cf "$2" .; }

# add_layer TAG TAR: adds the file, as it is, to that image of ./layout.
add_layer() {
    [[ -d layout ]] || umoci init --layout layout
    umoci ls --layout layout | grep -qx "$1" || umoci new --image "layout:$1"
    umoci raw add-layer --image "layout:$1" "$2"
}

test_a_directory_becomes_a_defined_image() {
    rich_root from
    succeeds railyard import-image --dry-run node from
    equal "$(ls "$install")" ''
    succeeds railyard import-image node from
    contains "$out" "Imported rocky9.4 for $(uname -m) into $root"
    contains "$out" 'To boot, it needs: kernel systemd'
    same_tree from "$root"
    equal "$(attribute node osvers) $(attribute node provmethod)" 'rocky9.4 netboot'
    equal "$(attribute node rootimgdir)/rootimg" "$root"
    lacks "$err" warning
    no_leftovers
    mkdir -p from/etc/systemd/system
    ln -s /dev/null from/etc/systemd/system/getty.target
    succeeds railyard import-image -f node from
    contains "$err" 'run: railyard image-shell node systemctl unmask getty.target'
}

test_tar_files_keep_every_attribute() {
    local packer
    rich_root from
    touch -d @1700000000 from/srv/$'latin\xe9'
    tar_of from root.tar
    for packer in cat gzip bzip2 'xz -0' zstd; do
        $packer <root.tar >packed
        succeeds railyard import-image -f node packed
        same_tree from "$root"
    done
    tar_of from - --acls | railyard import-image -f node /dev/stdin
    same_tree from "$root"
}

test_owners_go_by_number_and_the_names_in_an_acl_by_the_image() {
    small_root from
    echo 'daemon:x:77:77::/:/bin/sh' >from/etc/passwd
    touch from/usr/file
    setfacl -m u:daemon:r from/usr/file
    setfacl -m u:4321:rwx,d:g:8765:rx from/usr/lib
    tar -C from --acls --sort=name --owner=daemon:999 -cf root.tar .
    succeeds railyard import-image node root.tar
    equal "$(stat -c %u "$root/usr/file")" 999
    contains "$(getfacl -pn "$root/usr/file")" 'user:77:r--'
    equal "$(getfacl -cpn "$root/usr/lib")" "$(getfacl -cpn from/usr/lib)"
    rm from/etc/passwd
    tar -C from --acls -cf root.tar .
    fails railyard import-image -f node root.tar
    contains "$err" "its ACL names 'daemon' without a number"
}

# umoci writes the second layer, with its whiteouts, from the changes to the first.
test_layers_give_the_root_that_umoci_saw() {
    local source
    rich_root from
    tar_of from base.tar
    add_layer 9 base.tar
    umoci unpack --image layout:9 bundle
    rm -r bundle/rootfs/opt/{old,gone} bundle/rootfs/srv/fifo
    echo 'now a file' >bundle/rootfs/opt/old
    mkdir bundle/rootfs/srv/fifo
    echo changed >bundle/rootfs/usr/bin/pinger
    setcap cap_chown+ep bundle/rootfs/usr/bin/pinger
    find bundle/rootfs -exec touch -h -d @1700000000 {} +
    umoci repack --image layout:9 bundle
    skopeo copy -q oci:layout:9 oci-archive:node.tar:9
    skopeo copy -q oci:layout:9 docker-archive:saved.tar
    skopeo copy -q --dest-compress-format zstd docker-archive:saved.tar oci:zstd:9
    for source in oci:layout:9 layout oci-archive:node.tar node.tar oci:zstd docker-archive:saved.tar; do
        succeeds railyard import-image -f node "$source"
        contains "$err" 'unpacking layer 2 of 2'
        same_tree bundle/rootfs "$root"
    done
    fails railyard import-image -f node saved.tar
    contains "$err" 'write docker-archive:saved.tar'
}

test_a_whiteout_hides_only_lower_layers_wherever_it_stands() {
    rich_root from
    tar_of from base.tar
    mkdir -p top/opt/old/deep top/bin
    touch top/opt/old/deep/new top/opt/.wh..wh..opq top/bin/{tool,.wh.tool,.wh.pinger,.wh.absent}
    tar -C top --no-recursion -cf top.tar opt/old/deep/new opt/.wh..wh..opq bin/{tool,.wh.tool,.wh.pinger,.wh.absent}
    add_layer 9 base.tar
    add_layer 9 top.tar
    umoci insert --image layout:9 top/bin/tool /etc/inserted
    echo odd >odd
    umoci insert --image layout:9 odd /etc/odd
    succeeds railyard import-image node oci:layout
    equal "$(cd "$root" && find opt | paste -sd ' ')" 'opt opt/old opt/old/deep opt/old/deep/new'
    [[ -L $root/bin && -e $root/usr/bin/tool && ! -e $root/usr/bin/pinger && -e $root/etc/inserted ]]
    equal "$(<"$root/etc/odd")" odd
    equal "$(find "$root" -name '.wh.*')" ''
}

test_no_entry_reaches_outside_the_root() {
    small_root from
    mkdir outside
    echo mine | tee outside/file >outside/other
    echo theirs >payload
    ln -s "$WORK/outside" from/absolute
    ln -s "../../../../../../../../..$WORK/outside" from/relative
    ln -s "$WORK/outside/file" from/direct
    tar_of from base.tar
    add() { cp base.tar bad.tar && tar -P --transform "s|^payload\$|$1|" -rf bad.tar payload; }
    for name in absolute/file relative/file "$WORK/outside/file"; do
        add "$name"
        succeeds railyard import-image -f node bad.tar
        equal "$(<"$root$WORK/outside/file")" theirs
    done
    add direct
    succeeds railyard import-image -f node bad.tar
    add "../../../../../../../../..$WORK/outside/file"
    fails railyard import-image -f node bad.tar
    contains "$err" "a name with '..' is not allowed"
    ln payload link
    cp base.tar bad.tar
    tar -P --transform "s|^payload\$|$WORK/outside/file|RS" -rf bad.tar payload link
    fails railyard import-image -f node bad.tar
    contains "$err" 'entry link: '
    add absolute/.wh.other
    add_layer 9 bad.tar
    succeeds railyard import-image -f node oci:layout
    contains "$err" 'checking layer 1 of'
    add 'etc/.wh...'
    add_layer 9 bad.tar
    fails railyard import-image -f node oci:layout
    contains "$err" 'this whiteout names no file'
    equal "$(cat outside/* | xargs) $(stat -c %h outside/file)" 'mine mine 1'
}

test_an_index_is_searched_for_the_tag_and_the_platform() {
    local digest
    small_root one 9.1
    small_root two 9.2
    rm two/usr/bin/sh
    for name in one two; do tar_of $name $name.tar && add_layer $name $name.tar; done
    fails railyard import-image node oci:layout
    contains "$err" 'add :TAG to choose one; it has one, two'
    fails railyard import-image node oci:layout:three
    contains "$err" 'it has no image three'
    jq '.manifests |= [.[] | .platform = {os: "linux", architecture:
        (if .annotations[] == "one" then "amd64" else "arm64" end)} | del(.annotations)]' layout/index.json >list
    digest=$(sha256sum <list | cut -c-64)
    cp list "layout/blobs/sha256/$digest"
    jq -n "{schemaVersion: 2, manifests: [{digest: \"sha256:$digest\"}]}" >layout/index.json
    succeeds railyard import-image -a aarch64 node oci:layout
    equal "$(attribute node osvers) $(attribute node osarch)" 'rocky9.2 aarch64'
    succeeds railyard import-image -f -a x86_64 node oci:layout
    equal "$(attribute node osvers)" rocky9.1
    fails railyard import-image -f -a ppc64le node oci:layout
    contains "$err" 'it has no image for ppc64le'
}

test_an_image_comes_from_a_registry() {
    local registry
    rich_root from
    tar_of from base.tar
    add_layer 9 base.tar
    printf 'version: 0.1\nstorage: {filesystem: {rootdirectory: %s}}\nhttp: {addr: "127.0.0.1:5000"}\n' "$WORK/store" >registry.yml
    timeout 100 docker-registry serve registry.yml &>registry.log &
    registry=$!
    soon grep -q 'listening on' registry.log
    skopeo copy -q --format v2s2 --dest-tls-verify=false oci:layout:9 docker://127.0.0.1:5000/node:9
    fails railyard import-image node docker://127.0.0.1:5000/node:9
    fails railyard import-image --insecure node docker://127.0.0.1:5000/node:10
    contains "$err" 'manifest unknown'
    fails railyard lsdef -t osimage node
    succeeds railyard import-image --insecure node docker://127.0.0.1:5000/node:9
    kill "$registry"
    same_tree from "$root"
    no_leftovers
}

test_a_bad_source_is_named_and_changes_nothing() {
    small_root from
    small_root next 9.5
    succeeds railyard import-image node from
    refused() {
        fails railyard import-image -f node "$1"
        contains "$err" "$2"
        equal "$(attribute node osvers)" rocky9.4
        grep -q 9.4 "$root/etc/os-release"
        no_leftovers
    }
    tar_of next whole.tar --sort=name
    head -c 100000 whole.tar >cut.tar
    refused cut.tar 'Truncated'
    tar -C next -b 1 -cf - . | head -c -1024 >cut.tar
    refused cut.tar 'no end marker'
    gzip <whole.tar | head -c -8 >cut.tgz
    printf 'crc!size' >>cut.tgz
    refused cut.tgz 'damaged'
    echo 'some words' >text
    refused text 'not a tar file'
    : >empty
    refused empty 'not a tar file'
    tar -cf nested.tar next
    refused nested.tar 'its root lies in the directory next'
    tar -C next -cf programs.tar usr/bin
    refused programs.tar 'no etc/os-release'
    refused absent 'cannot read absent'
    refused registry.example/node:9 'write docker://registry.example/node:9'
    refused oci:next 'it lacks index.json'
    refused "$WORK" "contains the image's own directory"
    add_layer 9 whole.tar
    echo more >>"$(find layout/blobs -size +100k)"
    refused oci:layout 'is damaged'
    same_tree from "$root"
    for name in a/b .hidden netboot 'a b' a@1 rootimg; do fails railyard import-image "$name" from; done
}

test_a_root_is_replaced_only_when_that_is_safe() {
    small_root from
    small_root next 9.5
    railyard mkdef -t osimage node imagetype=linux osvers=rocky9 osarch=x86_64 profile=gpu addkcmdline=quiet
    root=$install/netboot/rocky9/x86_64/gpu/rootimg
    succeeds railyard import-image node from
    equal "$(attribute node rootimgdir)/rootimg $(attribute node addkcmdline)" "$root quiet"
    fails railyard import-image node next
    contains "$err" '--force replaces it'
    mkdir home
    touch home/precious
    mount --bind home "$root/tmp"
    fails railyard import-image -f node next
    contains "$err" "a file system is mounted on $root/tmp"
    umount "$root/tmp"
    succeeds railyard import-image -f node next
    same_tree next "$root"
    [[ -e home/precious ]]
}

test_a_full_disk_leaves_the_old_root() {
    small_disk 8
    small_root from
    succeeds railyard import-image node from
    small_root next 9.5
    head -c 8M /dev/urandom >next/large
    tar_of next next.tar
    for source in next next.tar; do
        fails railyard import-image -f node $source
        contains "$err" 'No space left on device'
        contains "$err" "$root is as it was"
        same_tree from "$root"
        no_leftovers
    done
}

# The archive comes through a pipe that stalls, so the signal finds the helper at work.
test_a_signal_stops_the_helper_and_leaves_the_old_root() {
    local signal importer
    small_root from
    tar_of from root.tar
    succeeds railyard import-image node from
    mkfifo pipe
    for signal in KILL TERM; do
        railyard import-image -f node pipe &
        importer=$!
        exec 7>pipe
        head -c 1500000 root.tar >&7
        soon is_running "railyard-extract root $install"
        fails railyard image-shell node true
        contains "$err" "import-image (process $importer) is working in"
        kill -$signal $importer
        wait $importer && fail 'it succeeded'
        soon is_gone "railyard-extract root $install"
        exec 7>&-
        same_tree from "$root"
    done
    no_leftovers
}

test_a_long_step_shows_its_progress() {
    small_root from
    tar_of from root.tar
    # shellcheck disable=SC2094  # the sender waits for what the command prints
    { head -c 1500000 root.tar && soon grep -q 'at work for 1. s' log && tail -c +1500001 root.tar; } |
        railyard import-image node /dev/stdin 2>log
    contains "$(<log)" 'unpacking /dev/stdin'
    contains "$(<log)" 'flushing to disk'
    same_tree from "$root"
}

# shellcheck disable=SC2317  # at_each_step calls the two functions
test_a_kill_at_any_step_leaves_one_whole_root() {
    small_root old
    small_root new 9.5
    put_old() { railyard import-image -f node old; }
    is_whole() { diff -r --no-dereference old "$root" || diff -r --no-dereference new "$root"; }
    at_each_step syncfs,renameat2,clone3 put_old is_whole railyard import-image -f node new
    same_tree new "$root"
    no_leftovers
}

# strace answers as NFS does, which cannot exchange two names.
test_an_exchange_in_two_steps_is_undone_after_a_kill() {
    local nfs=(env ASAN_OPTIONS=detect_leaks=0 strace -o /dev/null -e inject=renameat2:error=EINVAL)
    small_root old
    small_root new 9.5
    succeeds railyard import-image node old
    run "${nfs[@]}" -e inject=rename:signal=KILL:when=2 railyard import-image -f node new
    [[ $status == 137 && ! -e $root ]]
    fails railyard import-image node new
    same_tree old "$root"
    run "${nfs[@]}" -e inject=rename:signal=KILL:when=2 railyard import-image -f node new
    [[ $status == 137 && ! -e $root ]]
    fails genimage node
    contains "$err" 'the root has no dnf of its own'
    same_tree old "$root"
    run "${nfs[@]}" -e inject=rename:signal=KILL:when=2 railyard import-image -f node new
    [[ $status == 137 && ! -e $root ]]
    fails railyard packimage node
    lacks "$err" 'has no root'
    same_tree old "$root"
    run "${nfs[@]}" -e inject=rename:signal=KILL:when=2 railyard import-image -f node new
    [[ $status == 137 && ! -e $root ]]
    succeeds railyard image-shell node grep 9.4 /etc/os-release
    succeeds "${nfs[@]}" railyard import-image -f node new
    same_tree new "$root"
    no_leftovers
}

full_only test_tar_files_keep_every_attribute test_a_kill_at_any_step_leaves_one_whole_root \
    test_an_index_is_searched_for_the_tag_and_the_platform test_an_exchange_in_two_steps_is_undone_after_a_kill \
    test_a_long_step_shows_its_progress
run_tests
