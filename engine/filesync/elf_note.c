#include "engine/filesync/elf_note.h"

#include <elf.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#define NOTE_NAME "Railyard"

enum { NOTE_TYPE = 1, MOST_SEGMENTS = 256, MOST_NOTES = 256 };

struct elf {
    int fd;
    bool wide, big_endian;
    uint64_t table, entry_size, count; /* These describe the program headers. */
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

/* A file that is not ELF gets no program headers. */
static struct elf read_header(int fd)
{
    unsigned char identity[EI_NIDENT];
    struct elf elf = { fd };

    if (pread(fd, identity, sizeof(identity), 0) != sizeof(identity) ||
        memcmp(identity, ELFMAG, SELFMAG) != 0)
        return elf;
    elf.wide = identity[EI_CLASS] == ELFCLASS64;
    elf.big_endian = identity[EI_DATA] == ELFDATA2MSB;
    elf.table = FIELD(&elf, 0, Ehdr, e_phoff);
    elf.entry_size = FIELD(&elf, 0, Ehdr, e_phentsize);
    elf.count = FIELD(&elf, 0, Ehdr, e_phnum);
    if (elf.count > MOST_SEGMENTS)
        elf.count = MOST_SEGMENTS;
    return elf;
}

uint32_t elf_note_kit_version(int fd)
{
    const struct elf elf = read_header(fd);
    uint32_t version = 0;

    for (uint64_t i = 0; !version && i < elf.count; i++)
        if (FIELD(&elf, elf.table + i * elf.entry_size, Phdr, p_type) == PT_NOTE)
            version = search_segment(&elf, elf.table + i * elf.entry_size);
    return version;
}

bool elf_is_dynamic(int fd)
{
    const struct elf elf = read_header(fd);

    for (uint64_t i = 0; i < elf.count; i++)
        if (FIELD(&elf, elf.table + i * elf.entry_size, Phdr, p_type) == PT_INTERP)
            return true;
    return false;
}
