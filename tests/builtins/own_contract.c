/* Speaks the runner's protocol without the library: its argument is its result. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static const struct {
    uint32_t name_size, descriptor_size, type;
    char name[12];
    uint32_t protocol;
} note __attribute__((used, section(".note.railyard"), aligned(4))) = { 9, 4, 1, "Railyard", 1 };

int main(int argc, char **argv)
{
    const char *fd = getenv("RAILYARD_RESULT_FD");

    return argc != 2 || !fd || dprintf((int)strtol(fd, NULL, 10), "%s", argv[1]) < 0;
}
