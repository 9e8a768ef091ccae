dnl RY_MISSING(WHAT, DEBIAN-PACKAGE, RPM-PACKAGE)
dnl Notes a missing library, so that RY_REPORT_MISSING can name them all at once.
AC_DEFUN([RY_MISSING], [
ry_missing="$ry_missing
  $1: install $2 (Debian, Ubuntu) or $3 (Red Hat family)"])

AC_DEFUN([RY_REPORT_MISSING], [
AS_IF([test -n "$ry_missing"], [AC_MSG_ERROR([libraries are missing:$ry_missing])])])

dnl RY_MODULE(PREFIX, PKG-CONFIG-MODULES, DEBIAN-PACKAGE, RPM-PACKAGE)
AC_DEFUN([RY_MODULE], [PKG_CHECK_MODULES([$1], [$2], [], [RY_MISSING([$2], [$3], [$4])])])

dnl RY_LIBRARY(PREFIX, LIBRARY, HEADER, DEBIAN-PACKAGE, RPM-PACKAGE)
dnl For a library that has no pkg-config file.
AC_DEFUN([RY_LIBRARY], [
AC_CHECK_HEADER([$3], [AC_SUBST([$1_LIBS], [-l$2])], [RY_MISSING([lib$2], [$4], [$5])])])

dnl RY_WARNINGS(FLAGS): adds to WARNING_CFLAGS those that the compiler knows.
AC_DEFUN([RY_WARNINGS], [
ry_saved_cflags=$CFLAGS
for ry_flag in $1; do
    AC_MSG_CHECKING([whether $CC accepts $ry_flag])
    CFLAGS="$ry_saved_cflags -Werror $WARNING_CFLAGS $ry_flag"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([int main(void) { return 0; }])],
                      [AC_MSG_RESULT([yes]); WARNING_CFLAGS="$WARNING_CFLAGS $ry_flag"],
                      [AC_MSG_RESULT([no])])
done
CFLAGS=$ry_saved_cflags])

dnl RY_LINKS_STATICALLY(LIBS, ACTION-IF-SO, ACTION-IF-NOT)
AC_DEFUN([RY_LINKS_STATICALLY], [
AC_MSG_CHECKING([whether $1 links statically])
ry_saved_libs=$LIBS
LIBS="-static $1"
AC_LINK_IFELSE([AC_LANG_PROGRAM([], [])], [ry_links=yes], [ry_links=no])
LIBS=$ry_saved_libs
AC_MSG_RESULT([$ry_links])
AS_IF([test $ry_links = yes], [$2], [$3])])
