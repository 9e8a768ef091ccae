/* A library that loads and offers nothing. It has no SONAME, so it can stand under any name. */
#include "postscripts/builtins/scheduler/stub.h"

__attribute__((used)) static const char mark[] = STUB_MARK;
