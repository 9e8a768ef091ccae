#!/bin/bash
# The manual against the programs: pages, flags, references, and the examples that need no node.
# shellcheck source=../lib.sh
. "$(dirname "$0")/../lib.sh"
needs jq
# shellcheck source=examples_lib.sh
. "$TESTS_DIR/manual/examples_lib.sh"

names_listed() { awk '/^  [a-z]/ { print $1 }'; }
verbs() { railyard | names_listed; }
builtins() { railyard-node --help | names_listed; }

# page_of NAME [-r]: the source of the page that has this name, or has it after "railyard-". Where a
# command and a built-in share the name, -r picks the built-in's.
page_of() {
    awk -v name="$1" '/^\.Sh / { in_name = $2 == "NAME" }
        in_name && /^\.Nm/ && ($2 == name || $2 == "railyard-" name) { print FILENAME }' "$TOP"/man/*.[18] |
        sort "${@:2}" | sed -n 1p | grep . ||
        fail "$1 has no page"
}

# In the lines of a --help that describe flags.
flags_in_help() { sed -nE 's/^  (-[^ ,=[]+)(, (--[^ =[]+))?.*/\1 \3/p' | xargs -r printf '%s\n'; }

# In a page's synopsis and in the heads of its lists.
flags_in_page() {
    awk '/^\.Sh / { in_synopsis = $2 == "SYNOPSIS" }
        in_synopsis || /^\.It Fl/ {
            for (i = 1; i <= NF; i++) {
                if ($i ~ /^\.?[A-Z][a-z]$/ && $(i - 1) !~ /Fl$/) is_flag = $i ~ /Fl$/
                else if (is_flag && $i ~ /^-/) print "-" $i
                else if (is_flag && $i ~ /^[A-Za-z]+$/) for (j = 1; j <= length($i); j++) print "-" substr($i, j, 1)
            }
            is_flag = 0
        }' "$1" | sort -u
}

# Each file here is named after a page, and has the flags of all that the page describes.
compare_with_pages() {
    local page
    for page in *.[18]; do
        diff <(sort -u "$page") <(flags_in_page "$TOP/man/$page") || fail "--help (<) and $page (>) differ"
    done
}

test_each_verb_has_a_page_with_the_flags_of_its_help() {
    local verb page
    (($(verbs | wc -l) > 40))
    for verb in $(verbs); do
        page=$(page_of "$verb")
        railyard "$verb" --help >help
        grep -q "^Usage: .*$verb" help
        flags_in_help <help >>"${page##*/}"
        page_blocks "$page" | grep -qw -- "$verb" || fail "$page has no example of $verb"
        grep -qE "^\.Xr (railyard-)?$verb [18]" "$(find "$STAGE" -name railyard.1)" || fail "railyard.1 lacks $verb"
    done
    compare_with_pages
}

# A built-in's page leaves the runner's flags to railyard-node(8).
test_each_built_in_has_a_page_with_the_flags_of_its_help() {
    local name page
    (($(builtins | wc -l) > 16))
    for name in $(builtins); do
        page=$(page_of "$name" -r)
        railyard-node "$name" --help >help
        grep -q "^usage: railyard-node $name" help
        grep -qE "^\.Xr (railyard-)?$name 8" "$TOP/man/railyard-node.8" || fail "railyard-node.8 lacks $name"
        [[ $name == releasenode ]] || flags_in_help <help | sed -E '/^--(dry-run|check|json)$/d' >>"${page##*/}"
    done
    { railyard-node syslog --help | flags_in_help && printf '%s\n' -h --help; } >railyard-node.8
    { railyard-node boot --help | flags_in_help && printf '%s\n' -h --help; } >railyard-boot.8
    compare_with_pages
}

test_each_verb_takes_the_flags_of_its_help_and_no_other_letter() {
    local verb flag letter
    for verb in $(verbs); do
        railyard "$verb" --help | flags_in_help >listed
        while read -r flag; do
            railyard "$verb" -h "$flag" node >/dev/null
        done <listed
        [[ ${TEST_FULL:-} || $verb == @(lsdef|xdsh) ]] || continue
        for letter in {a..z} {A..Z}; do
            grep -qx -- "-$letter" listed || fails railyard "$verb" -h "-$letter" node
        done
    done
}

test_help_needs_neither_settings_nor_definitions() {
    echo 'no settings' >"$RAILYARD_CONFIG"
    succeeds lsdef -t node --help
    succeeds xdsh all -h
    succeeds xdsh -V
    equal "$out" "$(lsdef -v)"
    fails lsdef -t nodes -h
}

test_every_page_has_examples_and_is_installed_under_each_name() {
    local page name
    for page in "$TOP"/man/*.[1-8]; do
        grep -q '^\.Sh EXAMPLES' "$page" || fail "$page has no examples"
        [[ $page != */railyard.1 ]] || continue # installing it adds the list of commands
        while read -r name; do
            name=$name.${page##*.}
            cmp "$page" "$(find "$STAGE" -path '*/share/man/*' \( -name "$name" -o -name "railyard-$name" \) -print -quit)"
        done < <(sed -n '/^\.Sh NAME/,/^\.Nd/s/^\.Nm \([^ ]*\).*/\1/p' "$page")
    done
}

test_each_verb_and_built_in_is_installed_where_man_looks() {
    local name order page section shared short
    shared=$(find "$STAGE" -path '*/share/man' ! -path '*/libexec/*')
    short=$(find "$STAGE" -path '*/libexec/*/share/man')
    while read -r name order; do
        page=$(page_of "$name" ${order:+"$order"}) section=${page##*.}
        cmp "$page" "$shared/man$section/railyard-$name.$section"
        [[ $name == @(history|syslog) ]] || cmp "$page" "$short/man$section/$name.$section"
    done < <(verbs && builtins | sed 's/$/ -r/')
}

test_references_lead_somewhere() {
    local guide link file
    sed -n '/^\.Sh NAME/,/^\.Nd/s/^\.Nm \([^ ]*\).*/\1/p' "$TOP"/man/*.[1-8] >known
    printf '%s\n' chroot hosts ip mksquashfs scontrol setfacl squeue ssh ssh-agent sshd_config sudo timeout >>known
    equal "$({
        awk '$1 == ".Xr" { print $2 }' "$TOP"/man/*.[1-8]
        grep -ohE '[a-z][-a-zA-Z._]+\([13578]\)' "$TOP/README.md" "$TOP"/docs/*.md | cut -d'(' -f1
    } | grep -vxFf known)" ''
    for guide in "$TOP/README.md" "$TOP"/docs/*.md; do
        while read -r link; do
            file=${guide%/*}/${link%%#*}
            [[ $link != '#'* ]] || file=$guide
            [[ -e $file ]] || fail "$guide: $link is missing"
            [[ $link != *'#'* ]] || sed -n 's/^#\+ //p' "$file" | tr 'A-Z ' 'a-z-' | tr -cd 'a-z0-9_\n-' |
                grep -qx -- "${link#*#}" || fail "$guide: $link has no such heading"
        done < <(grep -oE '\]\([^):]+\)' "$guide" | tr -d '])(')
    done
}

test_the_examples_do_what_they_show() {
    local page
    play "$(page_blocks "$TOP/man/railyard.1")"
    mv state first
    for page in "$TOP"/man/*.[1-8]; do
        [[ $page != */railyard.1 ]] || continue
        rm -rf state hosts
        cp -a first state
        play "$(page_blocks "$page")"
    done
    ((played == $(cat "$TOP"/man/*.[1-8] | grep -c '^\$ ')))
}

test_the_recipe_for_two_rails() {
    play "$(guide_blocks "$TOP/docs/infiniband.md")"
    ((played > 5))
}

# Those that need nodes: each verb gets --help in front of its arguments, so it only parses them.
test_the_other_examples_pass_the_parser() {
    local verb page line count=0
    mkdir parsers
    for verb in $(verbs); do
        printf '#!/bin/sh\nexec %s %s --help "$@" >/dev/null\n' "$(command -v railyard)" "$verb" >"parsers/$verb"
    done
    # shellcheck disable=SC2016  # the script's
    printf '#!/bin/sh\nverb=$1\nshift\nexec %s/"$verb" "$@"\n' "$PWD/parsers" >parsers/railyard
    chmod +x parsers/*
    {
        for page in "$TOP"/man/*.[1-8]; do page_blocks "$page"; done
        for page in "$TOP"/docs/*.md; do guide_blocks "$page"; done
    } | sed -e :a -e '/\\$/{ N; s/\\\n//; ba; }' | sed 's/ |\( jq.*\)\{0,1\}$//' >lines
    while read -r line; do
        [[ -x parsers/${line%% *} && $line ]] || continue
        PATH=$PWD/parsers succeeds "$BASH" -o pipefail -c "$line"
        count=$((count + 1))
    done <lines
    ((count > 60))
}

test_the_examples_of_settings_and_synclists_are_well_formed() {
    page_blocks "$TOP/man/railyard.conf.5" >"$RAILYARD_CONFIG"
    grep -q fanout "$RAILYARD_CONFIG"
    page_blocks "$TOP/man/railyard-synclist.5" >list
    mkdef -t osimage image "synclists=$PWD/list"
    succeeds railyard check
    echo 'no arrow' >>list
    fails railyard check
}

run_tests
