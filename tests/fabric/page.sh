#!/bin/bash
# The page of railyard fabric --html, as Chromium draws it.
# shellcheck disable=SC2016  # awk's fields
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
needs chromium

# draw [FRAGMENT]: leaves the document, without its scripts, in $page.
draw() {
    page=$(HOME=$WORK unshare --net chromium --headless --no-sandbox --disable-gpu --dump-dom \
        "file://$WORK/page.html#${1:-}" 2>chromium.log | sed '/<script id="survey"/,$d')
}
count() { grep -o "$1" <<<"$page" | wc -l; }

test_faults_are_marked_and_a_node_is_found() {
    build_cluster 1 3 4 2
    edit 0 '$3 == "r0spine0" { $3 = "MF0;top:MQM8700/U1" }'
    finds
    edit 0 '$3 ~ /^n2 / { next } $3 ~ /^n7 / || $1 == "r0leaf2" && $2 == 5 { $5 = "1xHDR" }'
    edit 1 '$3 == "r1spine1" { next }'
    printf 'r1leaf0\t7\t%s\t1\t4xHDR\n' '</script><img src=x> <!--<script>' >>cables1
    judge --html page.html
    draw find=n7
    equal "$(count '<i class="node ')" 23
    equal "$(count '<i class="node fault')/$(count '<i class="absent fault')/$(count '<line class="fault')" 1/1/1
    equal "$(count 'class="switch fault absent')" 1
    contains "$page" 'class="switch fault " title="MF0;top:MQM8700/U1"><b class="">top</b>'
    contains "$page" 'n7 ib0, 1xHDR, at r0leaf1 port 3'
    contains "$page" 'n7 ib1, 4xHDR, at r1leaf1 port 3'
    equal "$(count '<i class="[a-z ]*chosen')" 2
    contains "$page" '&lt;/script&gt;&lt;img src=x&gt;'
    draw find=n2
    contains "$page" 'n2 ib0: it is missing from the fabric of rail0; it was last seen at r0leaf0 port 2'
}

test_ten_thousand_nodes_draw_only_the_cables_that_matter() {
    build_cluster 25 20 20 10
    edit 0 '$1 == "r0leaf7" && $2 == 25 { $5 = "1xHDR" }'
    judge --html page.html
    draw find=n9999
    equal "$(count '<i class="node ')" 20000
    equal "$(count '<line ')" 21
}

run_tests
