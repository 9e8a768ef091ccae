#include "engine/image/pack/acls.h"

#include <endian.h>
#include <errno.h>
#include <linux/limits.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/stat.h>
#include <sys/xattr.h>

/* This is an ACL in the form in which the kernel hands it out. */
struct acl_attribute {
    struct posix_acl_xattr_header header;
    struct posix_acl_xattr_entry entries[XATTR_SIZE_MAX / sizeof(struct posix_acl_xattr_entry)];
};

static void add_entry(struct buffer *text, const char *prefix, unsigned tag, unsigned id,
                      unsigned permissions)
{
    buffer_printf(text, "%s%s:", prefix,
                  tag == ACL_USER_OBJ || tag == ACL_USER     ? "user"
                  : tag == ACL_GROUP_OBJ || tag == ACL_GROUP ? "group"
                  : tag == ACL_MASK                          ? "mask"
                                                             : "other");
    if (tag == ACL_USER || tag == ACL_GROUP)
        buffer_printf(text, "%u", id);
    buffer_printf(text, ":%c%c%c\n", permissions & ACL_READ ? 'r' : '-',
                  permissions & ACL_WRITE ? 'w' : '-', permissions & ACL_EXECUTE ? 'x' : '-');
}

static int read_acl(const char *path, const char *attribute, const char *prefix,
                    struct buffer *text, struct error *err)
{
    ssize_t size = lgetxattr(path, attribute, NULL, 0);
    struct acl_attribute *acl;

    if (size < 0 && (errno == ENODATA || errno == EOPNOTSUPP))
        return 0;
    acl = xmalloc(sizeof(*acl));
    size = lgetxattr(path, attribute, acl, XATTR_SIZE_MAX);
    if (size < 0)
        error_format_errno(err, "cannot read the ACL of %s", path);
    for (size_t i = 0; (ssize_t)(sizeof(acl->header) + (i + 1) * sizeof(*acl->entries)) <= size;
         i++)
        add_entry(text, prefix, le16toh(acl->entries[i].e_tag), le32toh(acl->entries[i].e_id),
                  le16toh(acl->entries[i].e_perm));
    free(acl);
    return size < 0 ? -1 : 0;
}

/* Without the flags, setfacl would clear the setuid, setgid and sticky bits. */
static void add_heading(struct buffer *list, const struct root_file *file)
{
    buffer_add_text(list, "# file: .");
    for (const unsigned char *c = (const unsigned char *)file->path; *c; c++)
        if (*c <= ' ' || *c > '~' || *c == '\\')
            buffer_printf(list, "\\%03o", *c);
        else
            buffer_add_char(list, (char)*c);
    buffer_printf(list, "\n# flags: %c%c%c\n", file->mode & S_ISUID ? 's' : '-',
                  file->mode & S_ISGID ? 's' : '-', file->mode & S_ISVTX ? 't' : '-');
}

static int add_file(const char *root, const struct root_file *file, struct buffer *list,
                    struct error *err)
{
    char *path = xasprintf("%s%s", root, file->path);
    struct buffer access = { 0 }, defaults = { 0 };
    int result = read_acl(path, "system.posix_acl_access", "", &access, err);

    if (result == 0 && S_ISDIR(file->mode))
        result = read_acl(path, "system.posix_acl_default", "default:", &defaults, err);
    if (defaults.length && !access.length) {
        add_entry(&access, "", ACL_USER_OBJ, 0, file->mode >> 6);
        add_entry(&access, "", ACL_GROUP_OBJ, 0, file->mode >> 3);
        add_entry(&access, "", ACL_OTHER, 0, file->mode);
    }
    if (access.length) {
        add_heading(list, file);
        buffer_printf(list, "%s%s\n", access.data, buffer_text(&defaults));
    }
    buffer_free(&access);
    buffer_free(&defaults);
    free(path);
    return result;
}

/* Nearly every root has ACLs on the journal. systemd sets those itself at each boot, so they are no
 * reason to ask for setfacl. */
int acls_list(const char *root, const struct root_scan *scan, struct buffer *list,
              struct error *err)
{
    FOR_EACH (file, scan)
        if (!file->is_left_out && (S_ISREG(file->mode) || S_ISDIR(file->mode)) &&
            !path_is_within(file->path, "/var/log/journal") && add_file(root, file, list, err) < 0)
            return -1;
    return 0;
}
