#include "common/network_fs.h"

#include <linux/magic.h>
#include <stdint.h>
#include <string.h>
#include <sys/vfs.h>

#include "common/text.h"

bool network_fs_holds(const char *path)
{
    static const uint32_t types[] = {
        NFS_SUPER_MAGIC, OCFS2_SUPER_MAGIC, 0x0bd00bd0, /* Lustre */
        0x47504653,                                     /* GPFS */
        0x19830326,                                     /* BeeGFS */
        0x00c36400,                                     /* Ceph */
        0x01161970,                                     /* GFS2 */
        0xff534d42,                                     /* CIFS */
        0xfe534d42,                                     /* SMB2 */
    };
    char *dir = xasprintf("%.*s.", (int)(basename(path) - path), path);
    struct statfs status;
    bool known = statfs(path, &status) == 0 || statfs(dir, &status) == 0, found = false;

    for (size_t i = 0; known && i < ARRAY_LENGTH(types); i++)
        found = found || (uint32_t)status.f_type == types[i];
    free(dir);
    return found;
}
