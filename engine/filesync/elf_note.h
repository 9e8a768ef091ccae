/* elf_note.h - tells a program of the C kit by its ELF note, without running it. */
#pragma once

#include <stdint.h>

enum { KIT_PROTOCOL = 1 };

/* The note's protocol version; 0 for any other file. Both classes and byte orders are read. */
uint32_t elf_note_kit_version(int fd);
