/* bootloaders.h - a node's files for iPXE, PXELINUX and GRUB 2, at xCAT's paths. */
#pragma once

#include "common/pairs.h"
#include "engine/boot/file_txn.h"
#include "engine/boot/netboot_config.h"

/* The programs that DHCP names, below the TFTP folder. */
#define XNBA_BIOS_PROGRAM "xcat/xnba.kpxe"
#define XNBA_UEFI_PROGRAM "xcat/xnba.efi"
#define XNBA_DIR "xcat/xnba/nodes"
#define PXE_PROGRAM "pxelinux.0"
#define GRUB_DIR "boot/grub2"
#define GRUB_PROGRAM_PREFIX GRUB_DIR "/grub2-" /* then the node's name */

/* The web server shows the TFTP folder here, wherever it is. */
#define TFTP_URL_PATH "/tftpboot"

struct boot_entry {
    const char *tftpdir, *node, *arch;
    const struct boot_host *host;
    unsigned long http_port;
    const char *state;           /* as "nodeset stat" gives it; NULL for offline */
    const char *kernel, *initrd; /* below the TFTP folder; NULL to boot from the disk */
    const struct strlist *words;
};

/* Other names of the nodes' files, as found in the loaders' folders. All zero is empty. */
struct aliases {
    struct strlist dirs_read;
    struct alias *by_node;
    struct alias *planned; /* by path, those that nodes of this batch are to have */
};

/* Adds the node's files, and the removal of all others that it has, also for other loaders. */
int bootloaders_plan(const struct boot_entry *entry, struct aliases *aliases, struct file_txn *txn,
                     struct error *err);
void aliases_free(struct aliases *aliases);

/* Whether the TFTP folder has a folder for any loader's files. */
bool bootloaders_are_present(const char *tftpdir);

/* Whether the node has a file for any loader. */
bool bootloaders_have_node(const char *tftpdir, const char *node);

/* Whether some loader's files are the same in both TFTP folders, as through a link. */
bool bootloaders_share_a_dir(const char *tftpdir, const char *other);

/* Appends the name and folder of each file that nodeset wrote for a name that is no node now. */
void bootloaders_find_undefined(struct db *db, const char *tftpdir, struct pairs *files);

/* The program that the firmware needs, if it is not in the TFTP folder; else NULL. Free it. */
char *bootloader_missing_program(const struct boot_entry *entry);

/* What the node's file says, or "offline". The caller frees it. */
char *bootloader_read_state(const char *tftpdir, const char *node, enum bootloader_kind kind,
                            struct error *err);
