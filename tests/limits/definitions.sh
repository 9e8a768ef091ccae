#!/bin/bash
# The limits on definitions, at and past each; and sizes that must not take time in their square.
# shellcheck disable=SC2016  # Railyard's expressions
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"

before_each() { mkdef n1 groups=all; }

value_of() { capped lsdef n1 -c -i "$1" | cut -d= -f2-; }

# A range in site.excludenodes may have gaps.
test_names_of_a_range() {
    local range
    for range in 'n[1-1000000]' ${TEST_FULL:+n1+999999}; do
        chdef -t site "excludenodes=$range"
        takes nodels n1
    done
    for range in 'x[0-1000000]' 'x[1-1000]y[0-1000]' x1+1000000 'x[1-1000000],y' x1+99999999999999999999 \
        "x$(repeated 100 '[1-9]')" "x[$(repeated 1000 1-900000,)1]" \
        ${TEST_FULL:+"$(seq -s, -f 'x%gy[1-900000]' 1000)"}; do
        refuses 'more than the limit of 1000000 names' mkdef "$range" groups=all
    done
    equal "$(nodels)" n1
}

test_a_million_nodes() {
    memory=4096 seconds=300
    takes mkdef 'x[1-1000000]' groups=big
    equal "$(capped nodels big | wc -l)" 1000000
    refuses 'more than the limit of 1000000 names' nodels big,all
    equal "$(capped nodels 'big,all, -n1' | wc -l)" 1000000
    memory=64
    refuses 'more than the limit of 1000000 names' nodels all,big
}

test_the_rows_of_a_file() {
    memory=512 seconds=5
    { echo '#node,groups' && seq -f 'n%.0f,all' 8000000; } >nodelist.csv
    refuses 'more than the limit of 1000000 rows' tabrestore nodelist.csv
    refuses 'more than the limit of 1000000 rows' restorexCATdb -p . --skip-invalid
    seq -f 'n%.0f:' 8000000 >stanzas
    refuses 'more than the limit of 1000000 stanzas' mkdef -z <stanzas
    equal "$(nodels)" n1
}

test_a_million_rows() {
    memory=1536 seconds=300
    { echo '#node,groups' && seq -f 'n%.0f,all' 1000000; } >nodelist.csv
    takes tabrestore nodelist.csv
    equal "$(capped nodels all | wc -l)" 1000000
    echo one-more,all >>nodelist.csv
    refuses 'more than the limit of 1000000 rows' tabrestore nodelist.csv
}

test_nesting() {
    takes nodels "$(repeated 64 '(')n1$(repeated 64 ')')"
    takes chdef n1 "room=|$(repeated 64 '(')7$(repeated 64 ')')|"
    equal "$(value_of room)" 7
    for depth in 65 30000; do
        refuses 'deeper than the limit of 64' nodels "$(repeated $depth '(')n1$(repeated $depth ')')"
        refuses 'deeper than the limit of 64' chdef n1 "room=|$(repeated $depth '(')7$(repeated $depth ')')|"
    done
}

test_a_host_name() {
    takes mkdef "$(bytes 253 a)" groups=all
    refuses 'use up to 253' mkdef "$(bytes 254 a)" groups=all
    refuses 'limit of 253 bytes' mkdef "$(bytes 253 a)[1-2]" groups=all
}

# stanza ATTRIBUTE: one for n1, with standard input as the value.
stanza() { printf 'n1:\n objtype=node\n %s=' "$1" && cat; }

test_a_value() {
    bytes $MiB '"' | stanza room >fits
    takes chdef -z <fits
    tabdump nodepos >nodepos.csv
    chdef n1 room=
    takes tabrestore nodepos.csv
    equal "$(value_of room | wc -c)" $((MiB + 1))
    bytes $((MiB + 1)) x | stanza room >long
    refuses 'longer than the limit of 1048576 bytes' chdef -z <long
    { printf '#node,room\nn1,' && bytes $((MiB + 1)) x; } >nodepos.csv
    refuses 'longer than the limit of 1048576 bytes' tabrestore nodepos.csv
    { printf '#node,room\nn1,"' && bytes $((65 * MiB)) x; } >nodepos.csv
    refuses 'the row is longer than its values may be' tabrestore nodepos.csv
    takes railyard undo
    { printf "|(uc(lc('" && bytes $((MiB / 2)) x && printf "')))|"; } | stanza room >fits
    takes chdef -z <fits
    equal "$(value_of room | wc -c)" $((MiB / 2 + 1))
    sed 's/x/xx/' fits >grows
    takes chdef -z <grows
    contains "$err" 'is longer than the limit of 1048576 bytes'
}

test_an_input_file() {
    truncate -s $((256 * MiB + 1)) input
    refuses 'standard input is larger than the limit of 256 MiB' chdef -z <input
    ln -s /dev/zero site.csv
    refuses 'site.csv is larger than the limit of 256 MiB' tabrestore site.csv
    refuses 'is larger than the limit of 256 MiB' nodels ^/dev/zero
}

test_an_input_file_at_the_limit() {
    { printf 'n1:\n objtype=node\n room=r1\n#' && bytes $((256 * MiB)) x; } | head -c $((256 * MiB)) >input
    takes chdef -z <input
    equal "$(value_of room)" r1
}

test_attributes_of_a_stanza() {
    { printf 'clustersite:\n objtype=site\n' && seq -f ' k%g=v' 9999; } >site
    takes chdef -z <site
    equal "$(tabdump site | grep -c '^"k')" 9999
    echo ' more=v' >>site
    refuses 'more than the limit of 10000 attributes' chdef -z <site
    { echo default-site: && seq -f ' k%.0f=v' 1000000; } >defaults
    refuses 'more than the limit of 10000 attributes' chdef -z <defaults
}

test_terms_and_steps_of_an_expression() {
    takes chdef n1 "room=|(abs(1)$(repeated 499 +1))|"
    equal "$(value_of room)" 500
    refuses 'more than the limit of 1000 terms' chdef n1 "room=|(1$(repeated 500 +1))|"
    refuses 'more than the limit of 1000 terms' chdef n1 "room=|($(bytes 100000 -)1)|"
    mkdef "$(bytes 15 a)-" groups=all
    takes nodels '/(a|aa)+\d'
    mkdef "$(bytes 60 a)-" groups=all
    refuses 'match limit exceeded' nodels '/(a|aa)+\d'
}

test_nics_of_a_node() {
    seq -s, -f 'e%g!ethernet' 8192 | stanza nictypes >nics
    takes chdef -z <nics
    equal "$(value_of nictypes | wc -l)" 8192
    seq -s, -f 'e%g!ethernet' 8193 | stanza nictypes >nics
    refuses 'more than 8192 NICs' chdef -z <nics
}

test_values_of_a_row() {
    { printf '#key,value\na,b' && bytes 16382 ,; } >site.csv
    takes tabrestore site.csv
    echo , >>site.csv
    refuses 'more than the limit of 16384 values' tabrestore site.csv
    { printf '#key,value\na,b' && bytes $((16 * MiB)) ,; } >site.csv
    refuses 'more than the limit of 16384 values' tabrestore site.csv
}

test_faults_of_a_file() {
    { printf 'n1:\n objtype=node\n room=r1\n' && repeated 2000000 'x\n'; } >wrong
    refuses 'more than the limit of 1000000 errors; is it the right file?' chdef -z --skip-invalid <wrong
    equal "$(wc -l <<<"$err") $(value_of room)" '21 '
    head -n 1000003 wrong | capped chdef -z --skip-invalid 2>told
    equal "$(grep -c skipped told) $(value_of room)" '1000000 r1'
}

test_many_networks() {
    seconds=10
    awk 'BEGIN { print "#netname,net,mask"
        for (i = 0; i < 50000; i++) printf "net%d,10.%d.%d.0,/24\n", i, i / 256, i % 256 }' >networks.csv
    takes tabrestore networks.csv
    takes mkdef 'c[1-20000]' groups=all 'ip=|10.($1/256).($1%256).1|'
    takes mkdef -t network wide net=10.3.2.0 mask=/23
    equal "$(grep -o 'overlaps network net[0-9]*' <<<"$err" | xargs)" 'overlaps network net770 overlaps network net771'
    refuses 'network net49999 has the same net and mask' mkdef -t network twin net=10.195.79.0 mask=/24
}

test_many_rows_of_one_name() {
    seconds=20
    { echo '#node,switch,port,vlan,interface,comments,disable' && seq -f '"n1","s","%.0f",,,,' 100000; } >switch.csv
    takes tabrestore switch.csv
    mkdir shuffled
    { head -n 1 switch.csv && tail -n +2 switch.csv | rev | sort | rev; } >shuffled/switch.csv
    takes tabrestore shuffled/switch.csv
    capped tabdump switch | cmp - shuffled/switch.csv
    takes railyard undo
    takes rmdef n1
    takes railyard undo
    capped tabdump switch | cmp - switch.csv
}

test_long_runs_of_one_character() {
    seconds=10
    { bytes $((16 * MiB)) '\r' && echo n1; } >list
    takes nodels ^list
    equal "$out" n1
    { printf '|' && bytes 1000000 '[' && printf '|'; } | stanza room >brackets
    takes chdef -z <brackets
    seq -s, -f 'g%.0f' 100000 | stanza groups >many
    takes chdef -z <many
    takes nodels g100000
    equal "$out" n1
}

full_only test_a_million_rows test_a_million_nodes test_an_input_file_at_the_limit
run_tests
