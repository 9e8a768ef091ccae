/* bootloaders.h - generates and reads a node's configuration files for iPXE, PXELINUX, GRUB 2 and
 * Petitboot. The files are at the paths that xCAT uses. */
#pragma once

#include "common/pairs.h"
#include "engine/boot/file_txn.h"
#include "engine/boot/netboot_config.h"

struct boot_entry {
    const char *tftpdir, *node, *arch;
    const struct boot_host *host;
    unsigned long http_port;
    const char *state;           /* as "nodeset stat" prints it; NULL for offline */
    const char *kernel, *initrd; /* relative to tftpdir; NULL to boot from disk */
    const struct strlist *words;
    bool passes_address; /* The loader tells the kernel which address DHCP gave it. */
};

/* A cache of the links, named after a MAC or an address, that point to the nodes' files. Start with
 * a zeroed struct, and release it with aliases_free(). */
struct aliases {
    struct strlist dirs_read;
    struct alias *by_node;
    struct alias *planned; /* the links that this transaction creates, by path */
};

/* Adds to *txn the node's files and links, and the removal of any others that it has, including
 * those for other boot loaders. */
int bootloaders_plan(const struct boot_entry *entry, struct aliases *aliases, struct file_txn *txn,
                     struct error *err);
void aliases_free(struct aliases *aliases);

/* Returns true if the TFTP directory has a subdirectory for any boot loader. */
bool bootloaders_are_present(const char *tftpdir);

/* Returns true if the node has a file for any boot loader. */
bool bootloaders_have_node(const char *tftpdir, const char *node);

/* Returns true if some boot loader's subdirectory is the same in both TFTP directories, for example
 * through a symbolic link. */
bool bootloaders_share_a_dir(const char *tftpdir, const char *other);

/* Appends the name and directory of each file that nodeset wrote for a node that is no longer
 * defined. */
void bootloaders_find_undefined(struct db *db, const char *tftpdir, struct pairs *files);

/* Appends, once each, the IDs of the image versions that the nodes' files name. */
int bootloaders_find_versions(const char *tftpdir, struct strlist *ids, struct error *err);

/* Returns the path of the boot program that the firmware needs if that file is missing, and
 * otherwise NULL. The caller frees the path. */
char *bootloader_missing_program(const struct boot_entry *entry);

/* Returns the state written in the node's file, "offline" if there is no file, or NULL on failure.
 * The caller frees the string. */
char *bootloader_read_state(const char *tftpdir, const char *node, enum bootloader_kind kind,
                            struct error *err);
