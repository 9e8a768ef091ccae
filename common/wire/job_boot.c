#include "common/wire/job_boot.h"

json_t *job_boot_encode(const struct job_boot *boot)
{
    json_t *object = json_must(json_pack(
        "{s:i, s:I, s:b, s:o, s:o}", "occasion", boot->occasion, "later_from",
        (json_int_t)boot->later_from, "diskless", boot->diskless, "rebooters",
        json_from_list(&boot->reboot_scripts), "withheld", json_from_list(&boot->withheld)));

    json_put_if_set(object, "id", boot->id);
    json_put_if_set(object, "failure", boot->failure);
    return object;
}

bool job_boot_decode(json_t *object, struct job_boot *boot)
{
    json_t *reboot_scripts, *withheld;
    int occasion, later_from, diskless;

    if (json_unpack(object, "{s:i, s:i, s:b, s:o, s:o}", "occasion", &occasion, "later_from",
                    &later_from, "diskless", &diskless, "rebooters", &reboot_scripts, "withheld",
                    &withheld) < 0 ||
        occasion < OCCASION_ONE_OFF || occasion > OCCASION_BOOT || later_from < 0)
        return false;
    boot->occasion = (enum job_occasion)occasion;
    boot->later_from = (size_t)later_from;
    boot->diskless = diskless;
    boot->id = json_to_text(json_object_get(object, "id"));
    boot->failure = json_to_text(json_object_get(object, "failure"));
    return json_to_list(reboot_scripts, &boot->reboot_scripts) &&
           json_to_list(withheld, &boot->withheld);
}

void job_boot_free(struct job_boot *boot)
{
    strlist_free(&boot->reboot_scripts);
    strlist_free(&boot->withheld);
    free(boot->id);
    free(boot->failure);
    *boot = (struct job_boot){ 0 };
}
