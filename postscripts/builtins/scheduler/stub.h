/* stub.h - the library that gpustubs mounts. The build makes it from stub_library.c. */
#pragma once

#include <stddef.h>

/* In the stub of every release, so that each knows the others' mounts. */
#define STUB_MARK "Railyard's stub for a GPU library"

extern const unsigned char stub_bytes[];
extern const size_t stub_size;
