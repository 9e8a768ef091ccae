/* elf_note.h - reads what a program's ELF headers say of it, without running it: whether it is a
 * postscript of the C kit, and whether it needs shared libraries. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { KIT_PROTOCOL = 1 };

/* Returns the protocol version in the file's Railyard note, or 0 if it has none or is not an ELF
 * file. 32-bit and 64-bit files of either byte order are understood. */
uint32_t elf_note_kit_version(int fd);

/* Returns true if the file is an ELF program that names a loader. */
bool elf_is_dynamic(int fd);
