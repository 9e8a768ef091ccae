/* stub_library.c - a shared library that loads but exports nothing. It has no SONAME, so it can
 * stand in for a library of any name. */
#include "postscripts/builtins/scheduler/stub.h"

__attribute__((used)) static const char mark[] = STUB_MARK;
