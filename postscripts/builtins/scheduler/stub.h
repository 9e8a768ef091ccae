/* stub.h - the bytes of the stub library that gpustubs mounts. The build generates them from
 * stub_library.c. */
#pragma once

#include <stddef.h>

/* The stub of every release contains this text, so that releases recognise each other's mounts. */
#define STUB_MARK "Railyard's stub for a GPU library"

extern const unsigned char stub_bytes[];
extern const size_t stub_size;
