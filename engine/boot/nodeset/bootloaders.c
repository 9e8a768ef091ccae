#include "engine/boot/nodeset/bootloaders.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "common/hash.h"
#include "common/text.h"
#include "engine/image/versions.h"

#define LEASED_WORD "railyard.leased="

enum { LARGEST_BOOT_FILE = 16 << 10 };

struct alias {
    char *key; /* DIRECTORY/NODE for symbolic links; DIRECTORY/#INODE for xCAT's hard links */
    struct strlist names;
    UT_hash_handle hh;
};

static int refuse_word(const char *word, const char *loader, struct error *err)
{
    return error_set(err, ERR_INPUT, "addkcmdline: %s cannot pass '%.100s' to the kernel unchanged",
                     loader, word);
}

static void add_words(struct buffer *text, const struct strlist *words)
{
    FOR_EACH (word, words)
        buffer_printf(text, " %s", *word);
}

/* Writes an iPXE script. iPXE has no quoting, so words that it would interpret are refused. The
 * first line is "#!gpxe", the only one that xCAT's build of iPXE accepts. */
static int write_xnba(const struct boot_entry *entry, bool uefi, struct buffer *text,
                      struct error *err)
{
    buffer_printf(text, "#!gpxe\n#%s\n", entry->state);
    if (!entry->kernel) {
        buffer_add_text(text, "exit\n");
        return 0;
    }
    FOR_EACH (word, entry->words) {
        struct strlist tokens = { 0 };
        bool syntax = strstr(*word, "${") || strchr(*word, '\\');

        strlist_split(&tokens, *word, " ");
        FOR_EACH (token, &tokens)
            syntax = syntax || **token == '#' || text_equal(*token, "||") ||
                     text_equal(*token, "&&") || text_equal(*token, ";");
        strlist_free(&tokens);
        if (syntax)
            return refuse_word(*word, "iPXE", err);
    }
    buffer_printf(text, "imgfetch -n kernel http://${next-server}:%lu" TFTP_URL_PATH "/%s\n",
                  entry->http_port, entry->kernel);
    buffer_add_text(text, "imgload kernel\nimgargs kernel");
    add_words(text, entry->words);
    if (entry->passes_address)
        buffer_add_text(text, " " LEASED_WORD "${netX/ip}");
    buffer_printf(text, " BOOTIF=01-${netX/mac:hexhyp}%s\n", uefi ? " initrd=initrd" : "");
    buffer_printf(text, "imgfetch -n initrd http://${next-server}:%lu" TFTP_URL_PATH "/%s\n",
                  entry->http_port, entry->initrd);
    buffer_add_text(text, "imgexec kernel\n");
    return 0;
}

static void write_pxe(const struct boot_entry *entry, struct buffer *text)
{
    buffer_printf(text, "#%s\nDEFAULT railyard\nLABEL railyard\n", entry->state);
    if (!entry->kernel) {
        buffer_add_text(text, "  LOCALBOOT 0\n");
        return;
    }
    buffer_printf(text, "  KERNEL %s\n  APPEND initrd=%s", entry->kernel, entry->initrd);
    add_words(text, entry->words);
    /* The value 2 adds BOOTIF= to the arguments, and 3 adds ip= as well. */
    buffer_printf(text, "\n  IPAPPEND %d\n", entry->passes_address ? 3 : 2);
}

/* Adds one kernel argument. GRUB itself puts double quotes around a word that contains a space, and
 * a backslash before any quote, so double quotes are dropped here and single ones refused. */
static int add_grub_word(struct buffer *text, const char *word, struct error *err)
{
    bool plain = !word[strspn(word, TEXT_LETTERS TEXT_DIGITS "_.,:=+-/@")];

    if (strpbrk(word, "'\\"))
        return refuse_word(word, "GRUB", err);
    buffer_add_text(text, plain ? " " : " '");
    for (; *word; word++)
        if (*word != '"')
            buffer_add_char(text, *word);
    buffer_add_text(text, plain ? "" : "'");
    return 0;
}

static int write_grub(const struct boot_entry *entry, struct buffer *text, struct error *err)
{
    bool http = text_equal(entry->host->netboot, "grub2-http");
    const char *protocol = http ? "http" : "tftp", *top = http ? TFTP_URL_PATH : "";

    buffer_printf(text, "#%s\n", entry->state);
    if (!entry->kernel) {
        buffer_add_text(text, "exit\n");
        return 0;
    }
    buffer_printf(text, "set timeout=0\nmenuentry railyard {\n  insmod %s\n  set root=%s,%s",
                  protocol, protocol, address_text(&entry->host->tftp_server).text);
    if (http && entry->http_port != 80)
        buffer_printf(text, ":%lu", entry->http_port);
    buffer_printf(text, "\n  linux %s/%s", top, entry->kernel);
    FOR_EACH (word, entry->words)
        if (add_grub_word(text, *word, err) < 0)
            return -1;
    if (entry->passes_address)
        buffer_add_text(text, " " LEASED_WORD "$net_default_ip");
    buffer_printf(text, " BOOTIF=$net_default_mac\n  initrd %s/%s\n}\n", top, entry->initrd);
    return 0;
}

/* Petitboot reads PXELINUX's keywords, but takes URLs. It drops all quotes at the ends of a value,
 * and takes "initrd=" anywhere among the arguments for the name of the initrd. With no entry in the
 * file, it boots from the disk. */
static int write_petitboot(const struct boot_entry *entry, struct buffer *text, struct error *err)
{
    struct address_text server = address_text(&entry->host->tftp_server);

    buffer_printf(text, "#%s\n", entry->state);
    if (!entry->kernel)
        return 0;
    FOR_EACH (word, entry->words)
        if (strcasestr(*word, "initrd="))
            return refuse_word(*word, "Petitboot", err);
    buffer_printf(text,
                  "default railyard\nlabel railyard\n"
                  "  kernel http://%s:%lu" TFTP_URL_PATH "/%s\n"
                  "  initrd http://%s:%lu" TFTP_URL_PATH "/%s\n  append",
                  server.text, entry->http_port, entry->kernel, server.text, entry->http_port,
                  entry->initrd);
    add_words(text, entry->words);
    if (strchr("\"'", text->data[text->length - 1]))
        buffer_add_text(text, " railyard.end");
    buffer_add_text(text, "\n  ipappend 2\n");
    return 0;
}

static const struct bootloader {
    const char *dir;
    /* The start of the names under which the loader looks for a node's file, or NULL if DHCP gives
     * the loader the name of that file. */
    const char *alias_prefix;
    size_t state_line;
} loaders[] = {
    [BOOTLOADER_XNBA] = { XNBA_DIR, NULL, 1 },
    [BOOTLOADER_PXE] = { "pxelinux.cfg", "", 0 },
    [BOOTLOADER_GRUB] = { GRUB_DIR, "grub.cfg-", 0 },
    [BOOTLOADER_PETITBOOT] = { PETITBOOT_DIR, NULL, 0 },
};

static const char *grub_arch(const char *arch)
{
    return !arch ? "x86_64" : text_starts_with(arch, "ppc") ? "ppc" : arch;
}

/* Returns the list of names for a key, creating it if needed. Takes ownership of "key". */
static struct strlist *names_under(struct alias **hash, char *key)
{
    struct alias *alias;

    HASH_FIND_STR(*hash, key, alias);
    if (alias) {
        free(key);
    } else {
        alias = xcalloc(1, sizeof(*alias));
        alias->key = key;
        HASH_ADD_KEYPTR(hh, *hash, key, strlen(key), alias);
    }
    return &alias->names;
}

static bool is_alias_name(const char *name, const char *prefix)
{
    if (!text_starts_with(name, prefix))
        return false;
    name += strlen(prefix);
    return (strlen(name) == 8 && strspn(name, TEXT_DIGITS "ABCDEF") == 8) ||
           (strlen(name) == 20 && text_starts_with(name, "01-"));
}

static void read_aliases(struct aliases *aliases, const char *dir, const char *prefix)
{
    DIR *listing = strlist_has(&aliases->dirs_read, dir) ? NULL : opendir(dir);
    const struct dirent *file;

    strlist_add_once(&aliases->dirs_read, dir);
    while (listing && (file = readdir(listing))) {
        char target[NAME_MAX + 1] = "";
        struct stat found;

        if (!is_alias_name(file->d_name, prefix))
            continue;
        if (readlinkat(dirfd(listing), file->d_name, target, sizeof(target) - 1) > 0)
            strlist_add(names_under(&aliases->by_node, xasprintf("%s/%s", dir, target)),
                        file->d_name);
        else if (fstatat(dirfd(listing), file->d_name, &found, 0) == 0 && found.st_nlink > 1)
            strlist_add(
                names_under(&aliases->by_node, xasprintf("%s/#%ju", dir, (uintmax_t)found.st_ino)),
                file->d_name);
    }
    if (listing)
        closedir(listing);
}

static void name_aliases(const struct boot_host *host, const char *prefix, struct strlist *names)
{
    const unsigned char *bytes = host->address.bytes;

    strlist_addf(names, "%s%02X%02X%02X%02X", prefix, bytes[0], bytes[1], bytes[2], bytes[3]);
    FOR_EACH (port, &host->ports) {
        if (port->name)
            continue;
        strlist_addf(names, "%s01-%s", prefix, port->mac);
        for (char *colon = names->items[names->count - 1]; (colon = strchr(colon, ':'));)
            *colon = '-';
    }
}

/* Removes a node's old links, except those that this transaction has assigned to a node. That can
 * be an earlier node, as when two nodes swap their MACs. */
static void remove_stale(const struct strlist *found, const struct aliases *aliases,
                         const char *dir, struct file_txn *txn)
{
    FOR_EACH (name, found) {
        char *path = xasprintf("%s/%s", dir, *name);
        const struct alias *kept;

        HASH_FIND_STR(aliases->planned, path, kept);
        if (kept)
            free(path);
        else
            file_txn_add(txn, FILE_TXN_REMOVE, path, NULL);
    }
}

static void plan_aliases(const struct boot_entry *entry, const char *dir, const char *prefix,
                         bool in_use, struct aliases *aliases, struct file_txn *txn)
{
    char *path = xasprintf("%s/%s", dir, entry->node);
    struct strlist wanted = { 0 };
    struct stat own;

    read_aliases(aliases, dir, prefix);
    if (in_use)
        name_aliases(entry->host, prefix, &wanted);
    FOR_EACH (name, &wanted)
        (void)names_under(&aliases->planned, xasprintf("%s/%s", dir, *name));
    if (lstat(path, &own) == 0 && own.st_nlink > 1)
        remove_stale(
            names_under(&aliases->by_node, xasprintf("%s/#%ju", dir, (uintmax_t)own.st_ino)),
            aliases, dir, txn);
    remove_stale(names_under(&aliases->by_node, path), aliases, dir, txn);
    FOR_EACH (name, &wanted)
        file_txn_add(txn, FILE_TXN_LINK, xasprintf("%s/%s", dir, *name), entry->node);
    strlist_free(&wanted);
}

static int plan_file(const struct boot_entry *entry, enum bootloader_kind kind, const char *dir,
                     const char *suffix, struct file_txn *txn, struct error *err)
{
    bool in_use = entry->state && entry->host->loader == kind;
    struct buffer text = { 0 };
    int result = 0;

    if (in_use && kind == BOOTLOADER_XNBA)
        result = write_xnba(entry, *suffix, &text, err);
    else if (in_use && kind == BOOTLOADER_GRUB)
        result = write_grub(entry, &text, err);
    else if (in_use && kind == BOOTLOADER_PETITBOOT)
        result = write_petitboot(entry, &text, err);
    else if (in_use)
        write_pxe(entry, &text);
    if (result == 0)
        file_txn_add(txn, in_use ? FILE_TXN_WRITE : FILE_TXN_REMOVE,
                     xasprintf("%s/%s%s", dir, entry->node, suffix), buffer_text(&text));
    buffer_free(&text);
    return result;
}

/* Creates or removes the node's own link to the GRUB program. Without the link, the firmware goes
 * on to boot from the disk. */
static void plan_grub_program(const struct boot_entry *entry, bool needed, struct file_txn *txn)
{
    char *program = xasprintf("grub2.%s", grub_arch(entry->arch));

    file_txn_add(txn, needed ? FILE_TXN_LINK : FILE_TXN_REMOVE,
                 xasprintf("%s/" GRUB_PROGRAM_PREFIX "%s", entry->tftpdir, entry->node), program);
    free(program);
}

int bootloaders_plan(const struct boot_entry *entry, struct aliases *aliases, struct file_txn *txn,
                     struct error *err)
{
    int result = 0;

    if (entry->arch && (!boot_word_is_plain(entry->arch) || strchr(entry->arch, '/')))
        return error_set(err, ERR_INPUT, "'%.100s' is not a valid architecture", entry->arch);
    for (enum bootloader_kind kind = BOOTLOADER_XNBA; result == 0 && kind < BOOTLOADER_COUNT;
         kind++) {
        char *dir = xasprintf("%s/%s", entry->tftpdir, loaders[kind].dir);
        bool in_use = entry->state && entry->host->loader == kind;

        result = plan_file(entry, kind, dir, "", txn, err);
        if (result == 0 && kind == BOOTLOADER_XNBA)
            result = plan_file(entry, kind, dir, ".uefi", txn, err);
        if (loaders[kind].alias_prefix)
            plan_aliases(entry, dir, loaders[kind].alias_prefix, in_use, aliases, txn);
        if (kind == BOOTLOADER_GRUB)
            plan_grub_program(entry, in_use && entry->kernel, txn);
        free(dir);
    }
    return result;
}

static void free_hash(struct alias **hash)
{
    struct alias *alias = *hash, *next;

    HASH_CLEAR(hh, *hash);
    for (; alias; alias = next) {
        next = alias->hh.next;
        strlist_free(&alias->names);
        free(alias->key);
        free(alias);
    }
}

void aliases_free(struct aliases *aliases)
{
    free_hash(&aliases->by_node);
    free_hash(&aliases->planned);
    strlist_free(&aliases->dirs_read);
}

bool bootloaders_have_node(const char *tftpdir, const char *node)
{
    bool found = false;

    for (enum bootloader_kind kind = BOOTLOADER_XNBA; !found && kind < BOOTLOADER_COUNT; kind++) {
        char *path = xasprintf("%s/%s/%s", tftpdir, loaders[kind].dir, node);

        found = access(path, F_OK) == 0;
        free(path);
    }
    return found;
}

bool bootloaders_are_present(const char *tftpdir)
{
    return bootloaders_have_node(tftpdir, ".");
}

static bool find_dir(const char *tftpdir, enum bootloader_kind kind, struct stat *found)
{
    char *path = xasprintf("%s/%s", tftpdir, loaders[kind].dir);
    bool exists = stat(path, found) == 0;

    free(path);
    return exists;
}

bool bootloaders_share_a_dir(const char *tftpdir, const char *other)
{
    struct stat first, second;

    for (enum bootloader_kind kind = BOOTLOADER_XNBA; kind < BOOTLOADER_COUNT; kind++)
        if (find_dir(tftpdir, kind, &first) && find_dir(other, kind, &second) &&
            first.st_dev == second.st_dev && first.st_ino == second.st_ino)
            return true;
    return false;
}

/* Returns true if nodeset wrote this file for a node that is no longer defined. The directories
 * also hold boot programs, links to the nodes' files and the site's own menus. */
static bool is_file_of_undefined(struct db *db, const char *tftpdir, enum bootloader_kind kind,
                                 const char *name)
{
    const char *prefix = loaders[kind].alias_prefix;
    struct error not_of_nodeset;
    char *state;
    bool is;

    if (!boot_name_is_usable(name) || (prefix && is_alias_name(name, prefix)) ||
        (kind == BOOTLOADER_XNBA && text_ends_with(name, ".uefi")) ||
        object_exists(db, TYPE_NODE, name))
        return false;
    state = bootloader_read_state(tftpdir, name, kind, &not_of_nodeset);
    is = state && (text_equal(state, "boot") || text_starts_with(state, "netboot "));
    free(state);
    return is;
}

void bootloaders_find_undefined(struct db *db, const char *tftpdir, struct pairs *files)
{
    for (enum bootloader_kind kind = BOOTLOADER_XNBA; kind < BOOTLOADER_COUNT; kind++) {
        char *dir = xasprintf("%s/%s", tftpdir, loaders[kind].dir);
        DIR *listing = opendir(dir);
        const struct dirent *file;

        while (listing && (file = readdir(listing)))
            if ((file->d_type == DT_REG || file->d_type == DT_UNKNOWN) &&
                is_file_of_undefined(db, tftpdir, kind, file->d_name))
                *APPEND(files) = (struct pair){ xstrdup(file->d_name), xstrdup(dir) };
        if (listing)
            closedir(listing);
        free(dir);
    }
}

/* The directories also hold boot programs, which are too large to be a node's file. */
static int add_named_version(const char *dir, const char *name, struct strlist *ids,
                             struct error *err)
{
    struct buffer text = { 0 };
    struct pool pool = { 0 };
    const char *path = pool_printf(&pool, "%s/%s", dir, name), *id;
    struct stat found;
    int result = 0;

    if (lstat(path, &found) == 0 && S_ISREG(found.st_mode) && found.st_size <= LARGEST_BOOT_FILE)
        result = file_read(path, FILE_INPUT_LIMIT, &text, err);
    id = version_id_in(version_named_by(text.data, &pool));
    if (id)
        strlist_add_once(ids, id);
    buffer_free(&text);
    pool_free(&pool);
    return result < 0 && err->kind != ERR_NOT_FOUND ? -1 : 0;
}

int bootloaders_find_versions(const char *tftpdir, struct strlist *ids, struct error *err)
{
    int result = 0;

    for (enum bootloader_kind kind = BOOTLOADER_XNBA; result == 0 && kind < BOOTLOADER_COUNT;
         kind++) {
        char *dir = xasprintf("%s/%s", tftpdir, loaders[kind].dir);
        DIR *listing = opendir(dir);
        const struct dirent *file;

        if (!listing && errno != ENOENT && errno != ENOTDIR)
            result = error_errno(err, "cannot read %s", dir);
        while (result == 0 && listing && (file = readdir(listing)))
            result = add_named_version(dir, file->d_name, ids, err);
        if (listing)
            closedir(listing);
        free(dir);
    }
    return result;
}

static char *unless_present(char *path)
{
    if (access(path, F_OK) < 0)
        return path;
    free(path);
    return NULL;
}

char *bootloader_missing_program(const struct boot_entry *entry)
{
    char *uefi;

    if (entry->host->loader == BOOTLOADER_PETITBOOT) /* It is part of the firmware. */
        return NULL;
    if (entry->host->loader == BOOTLOADER_GRUB)
        return unless_present(
            xasprintf("%s/" GRUB_DIR "/grub2.%s", entry->tftpdir, grub_arch(entry->arch)));
    if (entry->host->loader == BOOTLOADER_PXE)
        return unless_present(xasprintf("%s/" PXE_PROGRAM, entry->tftpdir));
    uefi = unless_present(xasprintf("%s/" XNBA_UEFI_PROGRAM, entry->tftpdir));
    if (!uefi)
        return NULL;
    free(uefi);
    return unless_present(xasprintf("%s/" XNBA_BIOS_PROGRAM, entry->tftpdir));
}

char *bootloader_read_state(const char *tftpdir, const char *node, enum bootloader_kind kind,
                            struct error *err)
{
    char *path, *text, *state = NULL;
    struct strlist lines = { 0 };
    size_t at = loaders[kind].state_line;

    if (kind == BOOTLOADER_NONE)
        return xstrdup("offline");
    path = xasprintf("%s/%s/%s", tftpdir, loaders[kind].dir, node);
    text = file_read_line(path, err);
    strlist_split(&lines, text, "\n");
    if (!text)
        state = err->kind == ERR_NOT_FOUND ? xstrdup("offline") : NULL;
    else if (lines.count > at && *lines.items[at] == '#')
        state = xstrdup(lines.items[at] + 1);
    else
        error_format(err, ERR_INPUT, "%s does not contain a boot state; nodeset did not write it",
                     path);
    strlist_free(&lines);
    free(text);
    free(path);
    return state;
}
