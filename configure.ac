AC_PREREQ([2.69])
AC_INIT([Railyard], [0.2.0], [], [railyard])
AC_CONFIG_SRCDIR([tools/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_CANONICAL_HOST
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_LN_S
AC_CHECK_TOOL([STRIP], [strip], [:])
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])
m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install pkgconf])])
PKG_PROG_PKG_CONFIG

dnl Only gcc takes a level of fall-through warnings; clang would not read uthash's comments.
RY_WARNINGS([-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes \
    -Wold-style-definition -Wformat=2 -Wundef -Wvla -Wwrite-strings -Wpointer-arith \
    -Wimplicit-fallthrough=3 -Wlogical-op -Wduplicated-cond -Wno-missing-field-initializers \
    -fstack-protector-strong -fstack-clash-protection])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [WARNING_CFLAGS="$WARNING_CFLAGS -Werror"])
AC_SUBST([WARNING_CFLAGS])

AC_ARG_ENABLE([node-only],
    [AS_HELP_STRING([--enable-node-only],
        [build only railyard-node and the C kit, as for nodes of another architecture])])
AM_CONDITIONAL([MANAGEMENT], [test "$enable_node_only" != yes])

RY_MODULE([CONFIG], [libconfig], [libconfig-dev], [libconfig-devel])
RY_MODULE([JANSSON], [jansson >= 2.11], [libjansson-dev], [jansson-devel])
RY_MODULE([NL], [libnl-3.0], [libnl-3-dev], [libnl3-devel])
RY_MODULE([MD], [libmd], [libmd-dev], [libmd-devel])
RY_MODULE([YAML], [yaml-0.1], [libyaml-dev], [libyaml-devel])
AC_ARG_WITH([libibverbs],
    [AS_HELP_STRING([--without-libibverbs], [read all InfiniBand adapters through sysfs])])
verbs_module=
AS_IF([test "$with_libibverbs" != no], [
    verbs_module=libibverbs
    RY_MODULE([VERBS], [libibverbs], [libibverbs-dev], [rdma-core-devel])
    AC_DEFINE([HAVE_LIBIBVERBS], [1], [Define to 1 if railyard-node uses libibverbs.])
])
AC_SEARCH_LIBS([pthread_create], [pthread])
AS_IF([test "$enable_node_only" != yes], [
    RY_MODULE([SQLITE], [sqlite3 >= 3.26], [libsqlite3-dev], [sqlite-devel])
    RY_MODULE([SSH2], [libssh2 >= 1.10], [libssh2-1-dev], [libssh2-devel])
    RY_MODULE([CRYPTO], [libcrypto >= 1.1.1], [libssl-dev], [openssl-devel])
    RY_MODULE([CRYPT], [libxcrypt >= 4.1], [libcrypt-dev], [libxcrypt-devel])
    RY_MODULE([ZLIB], [zlib], [zlib1g-dev], [zlib-devel])
    RY_MODULE([PCRE2], [libpcre2-8], [libpcre2-dev], [pcre2-devel])
    RY_MODULE([SMARTCOLS], [smartcols >= 2.29], [libsmartcols-dev], [libsmartcols-devel])
    RY_MODULE([ARCHIVE], [libarchive >= 3.3.3], [libarchive-dev], [libarchive-devel])
    RY_MODULE([CURL], [libcurl >= 7.61], [libcurl4-openssl-dev], [libcurl-devel])
    RY_LIBRARY([EV], [ev], [ev.h], [libev-dev], [libev-devel])
    RY_LIBRARY([CSV], [csv], [csv.h], [libcsv-dev], [libcsv-devel])
])
AC_CHECK_HEADER([uthash.h], [], [RY_MISSING([uthash], [uthash-dev], [uthash-devel])])
RY_REPORT_MISSING

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no
    AC_MSG_WARN([make check leaves out the unit tests: install libcmocka-dev (Debian, Ubuntu) or libcmocka-devel (Red Hat family)])])
AM_CONDITIONAL([HAVE_CMOCKA], [test $have_cmocka = yes])

AC_ARG_ENABLE([rig-tests],
    [AS_HELP_STRING([--disable-rig-tests],
        [make check leaves out the tests that need root, QEMU or downloads])])
AM_CONDITIONAL([RIG_TESTS], [test "$enable_rig_tests" != no])

AC_ARG_ENABLE([static-node],
    [AS_HELP_STRING([--disable-static-node],
        [link railyard-node dynamically; it then runs only on nodes that have its libraries])])
NODE_LIBS="$VERBS_LIBS $NL_LIBS $JANSSON_LIBS $YAML_LIBS $MD_LIBS $CONFIG_LIBS"
AS_IF([test "$enable_static_node" != no], [
    NODE_LIBS=`$PKG_CONFIG --static --libs $verbs_module libnl-3.0 jansson yaml-0.1 libmd libconfig`
    RY_LINKS_STATICALLY([$NODE_LIBS], [],
        [AC_MSG_ERROR([static libraries are missing: Debian and Ubuntu ship them in the -dev packages; on the Red Hat family build the RPM packages, as docs/install.md describes])])
    dnl A static libibverbs sees only the adapters of the providers named here. Each one adds to
    dnl what is sent to a node, and any other adapter is read through sysfs.
    providers=
    for provider in mlx5 mlx4 hfi1verbs rxe; do
        AS_CASE([" $NODE_LIBS "], [*" -l$provider "* | *" -l$provider-"*],
                [providers=${providers:+$providers,}$provider])
    done
    AC_DEFINE_UNQUOTED([RDMA_STATIC_PROVIDERS], [${providers:-none}],
                       [The libibverbs providers that are linked into railyard-node.])
    NODE_LDFLAGS=-static
    dnl libnl, and the libnl-route that a static libibverbs brings in, refer to these in code that we
    dnl never call. They need NSS, which a static program lacks.
    for function in getaddrinfo getprotobyname getprotobynumber; do
        NODE_LDFLAGS="$NODE_LDFLAGS -Wl,--wrap=$function,--defsym=__wrap_$function=abort"
    done
])
AC_SUBST([NODE_LIBS])
AC_SUBST([NODE_LDFLAGS])
AS_IF([test "$enable_static_node" = no], [NODE_LIBS_BESIDE_SHARED=$NODE_LIBS],
      [NODE_LIBS_BESIDE_SHARED="-Wl,-Bstatic $NODE_LIBS -Wl,-Bdynamic"])
AC_SUBST([NODE_LIBS_BESIDE_SHARED])

dnl The node program's directory is named as "uname -m" names the machine.
AS_CASE([$host_cpu], [powerpc64le], [NODE_ARCH=ppc64le], [powerpc64], [NODE_ARCH=ppc64],
        [NODE_ARCH=$host_cpu])
AC_SUBST([NODE_ARCH])

dnl A kit for other nodes must not replace the management node's own.
kitlibdir='${libdir}'
AS_IF([test "$enable_node_only" = yes && test "$host_cpu" != "$build_cpu" &&
       test "$libdir" = '${exec_prefix}/lib'], [kitlibdir=$kitlibdir/$host_alias])
AC_SUBST([kitlibdir])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
