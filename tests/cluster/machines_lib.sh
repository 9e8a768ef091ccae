# shellcheck shell=bash
# Helpers for the tests of a mixed cluster.
# shellcheck source=lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# Puts a copy of the staged installation on PATH. $programs is the folder of its node programs.
own_installation() {
    cp -a "$STAGE" "$WORK/installed"
    programs=$(dirname "$(find "$WORK/installed" -name xcatlib.sh)")
    PATH=$programs/bin:$PATH
}

hash_for() { sha256sum <"$programs/$1/railyard-node" | cut -c-64; }

# As the program itself has recorded it.
program_used_by() { head -n1 "$(root_of "$1")/var/lib/railyard-node/uses/program"; }
