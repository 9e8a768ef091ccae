#!/bin/bash
# The build as on Red Hat Enterprise Linux 8: gcc 8.5, glibc 2.28, the headers of Linux 4.18, and the
# oldest libraries that configure accepts, where conda-forge has them. The other libraries are the
# host's. Warnings are errors, and "make check" then runs on the host's own glibc.
# shellcheck source=lib.sh
. "$(dirname "$0")/lib.sh"
set -eo pipefail
[[ $(uname -m) == x86_64 ]] || skip 'the compiler is for x86_64'
needs dpkg-query

top=$(realpath "$TESTS_DIR/..")
build=$top/build/el8
compiler=$("$TESTS_DIR/rigs/conda" gcc_impl_linux-64=8.5 sysroot_linux-64=2.28)
libraries=$("$TESTS_DIR/rigs/conda" sqlite=3.26 pcre2=10.31 libssh2=1.10 openssl=1.1.1)
# These builds need another OpenSSL and iconv, so only their headers are used.
headers=$("$TESTS_DIR/rigs/conda" libcurl=7.61 libarchive=3.3.3)

# Links to the host's headers and libraries, without those of its glibc and kernel.
link_host_files() {
    rm -rf host
    mkdir -p host/usr/lib/x86_64-linux-gnu
    cp -as /usr/include host/usr
    ln -s /usr/lib/x86_64-linux-gnu/*.so host/usr/lib/x86_64-linux-gnu
    dpkg-query -L libc6-dev linux-libc-dev | while read -r file; do
        [[ ! -L host$file ]] || echo "host$file"
    done | xargs rm -f
    ln -sf "$headers"/include/{curl,archive.h,archive_entry.h} host/usr/include
}

mkdir -p "$build"
cd "$build"
link_host_files
# The host's libraries refer to its newer glibc, which only they may do.
[[ -e Makefile ]] || "$top/configure" -q --enable-werror --disable-static-node --disable-rig-tests \
    CC="$compiler/bin/x86_64-conda-linux-gnu-gcc" CFLAGS=-O2 \
    CPPFLAGS="-D_FORTIFY_SOURCE=2 -idirafter $build/host/usr/include" \
    LDFLAGS="-L$libraries/lib -L$build/host/usr/lib/x86_64-linux-gnu \
        -Wl,--allow-shlib-undefined,-rpath,$libraries/lib" \
    PKG_CONFIG_PATH="$libraries/lib/pkgconfig" CURL_CFLAGS=' ' CURL_LIBS=-lcurl
make -s -k -j"$(nproc)" check V=0 VERBOSE=1 | sed -u -E '/^  [A-Z]+  /d'
