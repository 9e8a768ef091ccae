#include "engine/rootfs/distro.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "common/file.h"
#include "common/path_in_root.h"
#include "common/strlist.h"
#include "common/text.h"

enum { RELEASE_FILE_LIMIT = 1 << 20, LONGEST_NAME = 100 };

static const struct arch_names architectures[] = {
    { "x86_64", "amd64", "amd64", EM_X86_64 },
    { "aarch64", "arm64", "arm64", EM_AARCH64 },
    { "ppc64le", "ppc64el", "ppc64le", EM_PPC64 },
};

/* "title" starts the name that the distribution gives itself, and "id" is that of os-release. */
static const struct known_distro {
    const char *title, *id, *xcat_name;
    enum distro_family family;
} known_distros[] = {
    { "Red Hat Enterprise Linux", "rhel", "rhels", FAMILY_RED_HAT },
    { "Rocky", "rocky", "rocky", FAMILY_RED_HAT },
    { "AlmaLinux", "almalinux", "alma", FAMILY_RED_HAT },
    { "CentOS Stream", "centos-stream", "centos-stream", FAMILY_RED_HAT },
    { "CentOS", "centos", "centos", FAMILY_RED_HAT },
    { "Oracle Linux", "ol", "ol", FAMILY_RED_HAT },
    { "Fedora", "fedora", "fedora", FAMILY_RED_HAT },
    { "Debian", "debian", "debian", FAMILY_DEBIAN },
    { "Ubuntu", "ubuntu", "ubuntu", FAMILY_DEBIAN },
};

const struct arch_names *arch_find(const char *name)
{
    struct utsname host;

    if (!name && uname(&host) == 0)
        name = host.machine;
    for (size_t i = 0; i < ARRAY_LENGTH(architectures); i++)
        if (text_equal(name, architectures[i].kernel) ||
            text_equal(name, architectures[i].debian) || text_equal(name, architectures[i].oci))
            return &architectures[i];
    return NULL;
}

bool distro_name_is_usable(const char *name)
{
    return text_is_set(name) && strlen(name) <= LONGEST_NAME && !strchr(".-", *name) &&
           !name[strspn(name, TEXT_LETTERS TEXT_DIGITS "_.+-")] && !strstr(name, "..");
}

enum distro_family distro_family_of(const char *osvers)
{
    for (size_t i = 0; osvers && i < ARRAY_LENGTH(known_distros); i++)
        if (text_starts_with(osvers, known_distros[i].xcat_name) ||
            text_starts_with(osvers, known_distros[i].id))
            return known_distros[i].family;
    return FAMILY_UNKNOWN;
}

const char *distro_platform(const char *osvers, struct pool *pool)
{
    if (text_starts_with(osvers, "rhel"))
        return "rh";
    return pool_bytes(pool, osvers, strcspn(osvers, TEXT_DIGITS "-."));
}

static const struct known_distro *find_distro(const char *id, const char *title)
{
    for (size_t i = 0; i < ARRAY_LENGTH(known_distros); i++)
        if (text_equal(id, known_distros[i].id) ||
            (title && text_starts_with(title, known_distros[i].title)))
            return &known_distros[i];
    return NULL;
}

static const char *osvers_of(const char *name, const char *version, struct pool *pool)
{
    const char *osvers = pool_printf(pool, "%s%s", name ? name : "", version ? version : "");

    return name && distro_name_is_usable(osvers) ? osvers : NULL;
}

/* Returns the last value of a line KEY=VALUE, without its quotes, or NULL. Only the lines under the
 * heading "section" count; NULL stands for those before any heading. */
static const char *value_of(const char *text, const char *section, const char *key,
                            struct pool *pool)
{
    struct strlist lines = { 0 };
    const char *heading = NULL, *value = NULL;

    strlist_split(&lines, text_skip_bom(text), "\r\n");
    FOR_EACH (line, &lines) {
        const char *rest = text_starts_with(*line, key) ? *line + strlen(key) : "";

        rest += strspn(rest, " \t");
        if (**line == '[')
            heading = *line;
        if (*rest != '=' || !text_equal(heading, section))
            continue;
        rest += 1 + strspn(rest + 1, " \t\"'");
        value = pool_bytes(pool, rest, strcspn(rest, "\"'"));
    }
    strlist_free(&lines);
    return text_is_set(value) ? value : NULL;
}

struct distro distro_from_os_release(const char *text, struct pool *pool)
{
    const char *id = value_of(text, NULL, "ID", pool);
    const char *version = value_of(text, NULL, "VERSION_ID", pool);
    const struct known_distro *known =
        find_distro(id, text_equal(id, "centos") ? value_of(text, NULL, "NAME", pool) : NULL);
    struct distro distro = { .osvers = osvers_of(known ? known->xcat_name : id, version, pool) };
    struct strlist relatives = { 0 };

    strlist_split(&relatives, value_of(text, NULL, "ID_LIKE", pool), " ");
    for (size_t i = 0; !known && i < relatives.count; i++)
        known = find_distro(relatives.items[i], NULL);
    distro.family = known ? known->family : FAMILY_UNKNOWN;
    strlist_free(&relatives);
    return distro;
}

/* Older files have only [general], and later ones keep it for compatibility. */
static const char *tree_value(const char *text, const char *section, const char *key,
                              const char *general_key, struct pool *pool)
{
    const char *value = value_of(text, section, key, pool);

    return value ? value : value_of(text, "[general]", general_key, pool);
}

struct distro distro_from_treeinfo(const char *text, struct pool *pool)
{
    const struct known_distro *known =
        find_distro(NULL, tree_value(text, "[release]", "name", "family", pool));
    const char *version = tree_value(text, "[release]", "version", "version", pool);
    const char *arch = tree_value(text, "[tree]", "arch", "arch", pool);
    const char *disc = tree_value(text, "[media]", "discnum", "discnum", pool);
    struct distro distro = { .arch = distro_name_is_usable(arch) ? arch : NULL };

    if (known && version) {
        distro.osvers = osvers_of(known->xcat_name, version, pool);
        distro.family = known->family;
    }
    if (!disc || !text_to_number(disc, 1, 99, &distro.disc))
        distro.disc = known ? 1 : 0;
    return distro;
}

/* The text is one line, as: Debian GNU/Linux 12.5.0 "Bookworm" - Official amd64 DVD Binary-1 */
struct distro distro_from_disk_info(const char *text, struct pool *pool)
{
    const struct known_distro *known = find_distro(NULL, text);
    struct distro distro = { 0 };
    struct strlist words = { 0 };

    if (!known || known->family != FAMILY_DEBIAN)
        return distro;
    distro = (struct distro){ .family = FAMILY_DEBIAN, .disc = 1 };
    strlist_split(&words, text, TEXT_BLANKS);
    FOR_EACH (word, &words) {
        const bool is_number = strspn(*word, TEXT_DIGITS) > 0;
        const struct arch_names *arch = arch_find(*word);

        /* xCAT keeps Debian's own name for little-endian POWER. */
        if (arch)
            distro.arch = arch->elf_machine == EM_PPC64 ? arch->debian : arch->kernel;
        else if (!distro.osvers && !distro.arch && is_number)
            distro.osvers = osvers_of(known->xcat_name, *word, pool);
        else if (text_starts_with(*word, "Binary-"))
            (void)text_to_number(*word + strlen("Binary-"), 1, 99, &distro.disc);
    }
    strlist_free(&words);
    return distro;
}

/* Returns -1 unless the path names a regular file, since opening a pipe or a device could hang. */
static int open_regular(const char *root, const char *path)
{
    struct error unresolved;
    char *real = path_in_root(root, path, true, &unresolved);
    struct stat found;
    int fd = real && stat(real, &found) == 0 && S_ISREG(found.st_mode)
                 ? open(real, O_RDONLY | O_CLOEXEC)
                 : -1;

    free(real);
    return fd;
}

static const char *arch_of_root(const char *root)
{
    int fd = open_regular(root, "/bin/sh");
    Elf64_Ehdr header;
    const bool is_elf = fd >= 0 && read(fd, &header, sizeof(header)) == sizeof(header) &&
                        memcmp(header.e_ident, ELFMAG, SELFMAG) == 0;

    file_close(&fd);
    for (size_t i = 0; is_elf && i < ARRAY_LENGTH(architectures); i++)
        if (header.e_machine == architectures[i].elf_machine)
            return architectures[i].kernel;
    return NULL;
}

int distro_of_root(const char *root, struct distro *distro, struct pool *pool, struct error *err)
{
    int fd = open_regular(root, "/etc/os-release"), result;
    struct buffer text = { 0 };

    if (fd < 0)
        fd = open_regular(root, "/usr/lib/os-release");
    if (fd < 0)
        return error_set(err, ERR_NOT_FOUND,
                         "it has no etc/os-release, so it is not the root of a Linux system");
    result = file_read_fd(fd, "etc/os-release", RELEASE_FILE_LIMIT, &text, err);
    *distro = distro_from_os_release(buffer_text(&text), pool);
    distro->arch = arch_of_root(root);
    if (result == 0 && !distro->osvers)
        result = error_set(err, ERR_INPUT, "its etc/os-release has no usable ID and VERSION_ID");
    buffer_free(&text);
    file_close(&fd);
    return result;
}
