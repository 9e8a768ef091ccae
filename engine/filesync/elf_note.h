/* elf_note.h - recognizes a postscript built with the C kit by its ELF note, without running it. */
#pragma once

#include <stdint.h>

enum { KIT_PROTOCOL = 1 };

/* Returns the protocol version in the file's Railyard note, or 0 if it has none or is not an ELF
 * file. 32-bit and 64-bit files of either byte order are understood. */
uint32_t elf_note_kit_version(int fd);
