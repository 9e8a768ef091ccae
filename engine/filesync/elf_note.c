#include "engine/filesync/elf_note.h"

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#define NOTE_NAME "Railyard"

enum { NOTE_TYPE = 1, MOST_SEGMENTS = 256, MOST_NOTES = 256 };

struct elf {
    int fd;
    bool wide, big_endian;
};

/* Reads an integer in the file's byte order. Returns 0 if it lies beyond the end of the file. */
static uint64_t number_at(const struct elf *elf, uint64_t offset, size_t size)
{
    unsigned char bytes[sizeof(uint64_t)];
    uint64_t number = 0;

    if (offset > INT64_MAX / 2 || pread(elf->fd, bytes, size, (off_t)offset) != (ssize_t)size)
        return 0;
    for (size_t i = 0; i < size; i++)
        number = number << 8 | bytes[elf->big_endian ? i : size - 1 - i];
    return number;
}

#define MEMBER(elf, base, type, member)                                                            \
    number_at(elf, (base) + offsetof(type, member), sizeof(((type *)NULL)->member))
#define FIELD(elf, base, kind, member)                                                             \
    ((elf)->wide ? MEMBER(elf, base, Elf64_##kind, member)                                         \
                 : MEMBER(elf, base, Elf32_##kind, member))

static uint64_t aligned(uint64_t offset, uint64_t alignment)
{
    return (offset + alignment - 1) / alignment * alignment;
}

static uint32_t search_segment(const struct elf *elf, uint64_t header)
{
    uint64_t at = FIELD(elf, header, Phdr, p_offset), end = at + FIELD(elf, header, Phdr, p_filesz);
    uint64_t alignment = FIELD(elf, header, Phdr, p_align) == 8 ? 8 : 4;

    for (int i = 0; i < MOST_NOTES && at < end && end < INT64_MAX / 2; i++) {
        uint64_t name_size = MEMBER(elf, at, Elf32_Nhdr, n_namesz),
                 size = MEMBER(elf, at, Elf32_Nhdr, n_descsz), name_at = at + sizeof(Elf32_Nhdr),
                 content_at = aligned(name_at + name_size, alignment);
        char name[sizeof(NOTE_NAME)];

        if (name_size == sizeof(name) && size >= sizeof(uint32_t) &&
            MEMBER(elf, at, Elf32_Nhdr, n_type) == NOTE_TYPE &&
            pread(elf->fd, name, sizeof(name), (off_t)name_at) == sizeof(name) &&
            memcmp(name, NOTE_NAME, sizeof(name)) == 0)
            return (uint32_t)number_at(elf, content_at, sizeof(uint32_t));
        at = aligned(content_at + size, alignment);
    }
    return 0;
}

uint32_t elf_note_kit_version(int fd)
{
    unsigned char identity[EI_NIDENT];
    uint64_t table, entry_size, count;
    uint32_t version = 0;
    struct elf elf;

    if (pread(fd, identity, sizeof(identity), 0) != sizeof(identity) ||
        memcmp(identity, ELFMAG, SELFMAG) != 0)
        return 0;
    elf = (struct elf){ fd, identity[EI_CLASS] == ELFCLASS64, identity[EI_DATA] == ELFDATA2MSB };
    table = FIELD(&elf, 0, Ehdr, e_phoff);
    entry_size = FIELD(&elf, 0, Ehdr, e_phentsize);
    count = FIELD(&elf, 0, Ehdr, e_phnum);
    for (uint64_t i = 0; !version && i < count && i < MOST_SEGMENTS; i++)
        if (FIELD(&elf, table + i * entry_size, Phdr, p_type) == PT_NOTE)
            version = search_segment(&elf, table + i * entry_size);
    return version;
}
