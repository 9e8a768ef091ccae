#include "engine/boot/nodeset/unused_settings.h"

#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "db/cluster/cluster.h"

enum { LARGEST_PARTITION_FILE = 1 << 20 };

static bool site_flag_is(struct db *db, const char *key, bool wanted)
{
    const char *text = site_value(db, key);
    bool flag;

    return text && text_to_flag(text, &flag) && flag == wanted;
}

void unused_settings_of_site(struct db *db, struct strlist *notes)
{
    const char *method = site_value(db, "httpmethod");
    const struct rows *disks = db_rows(db, table_named("iscsi"));

    FOR_EACH (row, disks)
        if (!row_is_disabled(*row) && row_cell(*row, "target"))
            strlist_add_once(notes, "the table iscsi has no effect: DHCP names no iSCSI disk");
    if (site_flag_is(db, "nodestatus", false))
        strlist_add(notes, "site.nodestatus has no effect: a node's status is always recorded, "
                           "because its next boot depends on it");
    if (site_flag_is(db, "useflowcontrol", true))
        strlist_add(notes,
                    "site.useflowcontrol has no effect: the boot server paces the nodes itself");
    if (method && !text_equal_nocase(method, "http"))
        strlist_add(notes, "site.httpmethod has no effect: nodes fetch their images by plain HTTP");
}

/* A script ("s:PATH") always applies, and a file only if it says so. */
static bool partitions_disk(const char *file)
{
    struct buffer text = { 0 };
    struct error unknown;
    bool does = text_starts_with(file, "s:") ||
                file_read(file, LARGEST_PARTITION_FILE, &text, &unknown) < 0 ||
                strstr(buffer_text(&text), "enable=yes");

    buffer_free(&text);
    return does;
}

void unused_settings_of_image(struct db *db, const char *image, struct strlist *notes)
{
    const struct row *row = db_enabled_row(db, table_named("linuximage"), image);
    const char *file = row ? row_cell(row, "partitionfile") : NULL;

    if (file && partitions_disk(file))
        strlist_addf(
            notes,
            "partitionfile of %s has no effect, because it needs xcatd; partition and mount "
            "the local disk in a postscript",
            image);
    if (row && row_cell(row, "crashkernelsize") && !row_cell(row, "dump"))
        strlist_addf(notes,
                     "crashkernelsize of %s has no effect without dump; set that too, or put "
                     "crashkernel= into addkcmdline",
                     image);
}
