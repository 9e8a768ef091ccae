#!/bin/bash
# The limits on what a run sends and keeps, at and past each.
# shellcheck disable=SC2016  # the nodes' variables
# shellcheck source=../cluster/lib.sh
. "$(dirname "$0")/../cluster/lib.sh"
# shellcheck source=lib.sh
. "$TESTS_DIR/limits/lib.sh"
enter_cluster 1

before_each() {
    define_nodes
    make_site
    n1=$(root_of n1)
}

after_each() { ! mountpoint -q small || umount small; }

define_image() {
    mkdef -t osimage image imagetype=linux provmethod=netboot "$@"
    chdef n1 provmethod=image
}

test_output_of_a_node_and_its_log() {
    local log=$n1/var/log/xcat/xcat.log
    postscript print <<<'printf A; head -c $(($1 - 2)) /dev/zero | tr "\0" x; printf Z'
    shown() { railyard runs last n1 --json | jq -c '.scripts[]? | [(.output | length, .[:1] + .[-1:]), .output_omitted]'; }
    capped updatenode n1 "print $((16 * MiB))" >/dev/null
    equal "$(shown)" "[$((16 * MiB)),\"AZ\",null]"
    equal "$(grep '^Ax' "$log" | wc -c)" $((MiB + 1))
    contains "$(tail -n 1 "$log")" 'its output was cut at 1 MiB'
    truncate -s $((16 * MiB)) "$log"
    capped updatenode n1 "print $((16 * MiB + 1))" >/dev/null
    equal "$(shown)" "[$((16 * MiB)),\"AZ\",1]"
    [[ ! -e $log.old ]]
    updatenode n1 'print 2'
    (($(stat -c %s "$log.old") > 16 * MiB && $(stat -c %s "$log") < MiB))
}

# All of these are n1, by other names and addresses.
test_output_of_a_run() {
    postscript print <<<'head -c 16M /dev/zero | tr "\0" x'
    seq -f 'address add 10.99.2.%g/16 dev eth0' 17 | ip -n n1 -batch -
    mkdef 'x[1-17]' groups=loud 'ip=|10.99.2.($1)|'
    capped updatenode loud print --fanout 1 >/dev/null
    equal "$(railyard runs last --json | jq '.scripts[]?.output | length' | sort -n | uniq -c | xargs)" "1 1024 16 $((16 * MiB))"
}

# The pause sends the end in a packet of its own, which must not move the split.
test_a_line_of_xdsh() {
    local pause
    lengths() {
        capped xdsh n1 -s "head -c $1 /dev/zero | tr '\\0' x; $pause; printf '$2'" |
            awk '{ print length($2) }' | xargs
    }
    for pause in : 'sleep 0.2'; do
        equal "$(lengths $MiB '\n')" $MiB
        equal "$(lengths $MiB '\n\n')" "$MiB 0"
        equal "$(lengths $MiB '')" $MiB
        equal "$(lengths $((MiB - 1)) 'xx\n')" "$MiB 1"
        equal "$(lengths $((2 * MiB)) '\n')" "$MiB $MiB"
    done
}

# Each line is printed as 1 KiB, with the node's name.
test_a_block_of_xdsh() {
    local running lines=$((9 << 10))
    capped xdsh n1 "yes $(bytes 1019 x) | head -n $lines; until [ -e /srv/t ]; do sleep 0.1; done" >printed &
    running=$!
    soon test -s printed
    mkdir -p "$n1/srv/t"
    wait $running
    equal "$(wc -lc <printed | xargs)" "$lines $((lines << 10))"
}

test_a_script_of_xdsh() {
    printf '#!/bin/sh\nexec stat -c %%s "$0"\n' >script
    truncate -s $((64 * MiB)) script
    chmod +x script
    takes xdsh n1 -e "$PWD/script"
    equal "$out" "n1: $((64 * MiB))"
    echo >>script
    refuses 'script is larger than the limit of 64 MiB' xdsh n1 -e "$PWD/script"
}

test_a_list_of_packages() {
    define_image "pkglist=$PWD/list"
    postscript show <<<'echo "${#OSPKGS} bytes"'
    bytes $((120 << 10)) p >list
    takes updatenode n1 show
    contains "$out" "$((120 << 10)) bytes"
    echo p >>list
    refuses 'the list is longer than 122880 bytes' updatenode n1 ospkgs --dry-run
}

test_a_file_to_append() {
    memory=2048
    truncate -s $((256 * MiB + 1)) lines
    printf 'APPEND:\n%s -> /srv/t/file\n' "$PWD/lines" >list
    refuses 'lines is larger than the limit of 256 MiB' xdcp n1 -F "$PWD/list"
    untouched n1
}

test_a_file_to_append_at_the_limit() {
    memory=2048
    { bytes $((256 * MiB - 1)) x && echo; } >lines
    printf 'APPEND:\n%s -> /srv/t/file\n' "$PWD/lines" >list
    install -D /dev/null "$n1/srv/t/file"
    takes xdcp n1 -F "$PWD/list"
    cmp lines "$n1/srv/t/file"
}

test_lists_within_lists() {
    local i
    for i in {0..15}; do echo "#INCLUDE:list$((i + 1))#" >"list$i"; done
    echo "$PWD/list0 -> /srv/t/file" >list16
    takes xdcp n1 -F "$PWD/list0"
    cmp list0 "$n1/srv/t/file"
    echo '#INCLUDE:list0#' >outer
    refuses 'lists include each other over 16 deep' xdcp n1 -F "$PWD/outer"
}

# Each line gives a folder and its 999 files.
test_files_of_a_list() {
    memory=4096 seconds=300
    mkdir folder
    for i in {1..999}; do echo x >"folder/$i"; done
    seq -f "$PWD/folder -> /srv/t/%g" 1000 >list
    capped xdcp n1 -F "$PWD/list" --dry-run >told
    equal "$(grep -c 'would' told)" 1000000
    echo "$PWD/list -> /srv/t/list" >>list
    refuses 'there are over 1000000 files' xdcp n1 -F "$PWD/list" --dry-run
}

# A million files would not fit under this cap, so they are counted before any is loaded.
test_too_many_files_are_not_loaded() {
    memory=256
    mkdir folder
    touch folder/{1..999}
    seq -f "$PWD/folder -> /srv/t/%g" 10000 >list
    refuses 'there are over 1000000 files' xdcp n1 -F "$PWD/list" --dry-run
    mkdir links
    for i in {1..1001}; do ln -s ../folder "links/$i"; done
    refuses 'there are over 1000000 files' xdcp n1 -R links /srv/t
}

test_room_for_a_pull_and_for_a_record() {
    mkdir small
    mount -t tmpfs -o size=66m tmpfs small
    mkdir -p "$n1/srv/t"
    bytes $((2 * MiB + 1)) x >"$n1/srv/t/file"
    refuses 'would leave under 64 MiB free' xdcp n1 -P /srv/t/file small
    equal "$(ls -A small)" ''
    truncate -s $((2 * MiB)) "$n1/srv/t/file"
    takes xdcp n1 -P /srv/t/file small
    cmp "$n1/srv/t/file" small/file._n1
    cp -a state small
    RAILYARD_STATE=$PWD/small/state takes xdsh n1 'seq 5000'
    equal "$(RAILYARD_STATE=$PWD/small/state railyard runs last n1 --json | jq '.scripts[]?.output | length')" 1024
}

# The runs only claim to have printed that much.
test_output_of_all_runs() {
    xdsh n1 true
    xdsh n1 true
    sqlite3 state/runs.db 'UPDATE runs SET output_bytes = 2 << 30'
    xdsh n1 true
    equal "$(railyard runs -a --json | jq .run | sort | xargs)" '1 2 3'
    sqlite3 state/runs.db 'UPDATE runs SET output_bytes = output_bytes + 1 WHERE id = 2'
    xdsh n1 true
    equal "$(railyard runs -a --json | jq .run | sort | xargs)" '2 3 4'
}

test_steps_of_a_script() {
    seq -f "$PWD/railyard.conf -> /srv/t/%g" 2001 >list
    capped xdcp n1 -F "$PWD/list" --dry-run --json >told
    equal "$(jq '.scripts[0].steps | length' told)" 2000
}

test_a_kernels_command_line() {
    local over
    mkdir image
    echo x | tee image/{kernel,initrd-stateless.gz,rootimg.cpio.gz}
    define_image osvers=rocky9.4 osarch=x86_64 profile=compute "rootimgdir=$PWD/image"
    chdef -t site master=10.99.0.1 "tftpdir=$PWD/tftp"
    mkdef -t network management net=10.99.0.0 mask=/16
    chdef n1 netboot=pxe mac=02:00:00:00:00:01 "addkcmdline=$(bytes 2000 x)"
    refuses 'and only 1980 fit; shorten addkcmdline' nodeset n1 osimage=image
    over=$(($(grep -o 'line has [0-9]*' <<<"$out$err" | tr -dc 0-9) - 1980))
    chdef n1 "addkcmdline=$(bytes $((2001 - over)) x)"
    refuses 'has 1981 bytes' nodeset n1 osimage=image
    chdef n1 "addkcmdline=$(bytes $((2000 - over)) x)"
    takes nodeset n1 osimage=image
}

# Nothing listens on the management host of this cluster.
test_the_exit_status() {
    mkdef 'x[1-256]' groups=gone ip=10.99.0.1 2>/dev/null
    for count in 99:99 100:100 256:100; do
        run capped xdsh "x[1-${count%:*}]" true
        equal "$status" "${count#*:}"
    done
}

full_only test_output_of_a_run test_a_file_to_append_at_the_limit test_files_of_a_list
run_tests
