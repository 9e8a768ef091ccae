#include "common/wire/job_boot.h"

json_t *job_boot_encode(const struct job_boot *boot)
{
    json_t *object = json_must(json_pack(
        "{s:i, s:I, s:b, s:o, s:o}", "occasion", boot->trigger, "later_from",
        (json_int_t)boot->postboot_index, "diskless", boot->diskless, "rebooters",
        json_from_list(&boot->reboot_scripts), "withheld", json_from_list(&boot->withheld)));

    json_put_if_set(object, "id", boot->id);
    json_put_if_set(object, "failure", boot->failure);
    return object;
}

bool job_boot_decode(json_t *object, struct job_boot *boot)
{
    json_t *reboot_scripts, *withheld;
    int trigger, postboot_index, diskless;

    if (json_unpack(object, "{s:i, s:i, s:b, s:o, s:o}", "occasion", &trigger, "later_from",
                    &postboot_index, "diskless", &diskless, "rebooters", &reboot_scripts,
                    "withheld", &withheld) < 0 ||
        trigger < TRIGGER_ONE_OFF || trigger > TRIGGER_BOOT || postboot_index < 0)
        return false;
    boot->trigger = (enum job_trigger)trigger;
    boot->postboot_index = (size_t)postboot_index;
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
