#include "tools/redfish/system.h"

#include <string.h>

#include "common/text.h"
#include "engine/power/redfish_resource.h"

enum { MOST_PAGES = 32, MOST_COMPARED_SYSTEMS = 8 };

static char *path_at(const json_t *object, const char *key)
{
    return redfish_path(json_string_value(json_object_get(object, key)));
}

static int list_systems(struct redfish_session *session, struct strlist *paths, struct error *err)
{
    struct https_response page = { 0 };
    int result = session_log_in(session, err);
    char *next = redfish_link(json_object_get(session->root, "Systems"));

    for (int pages = 0; result == 0 && next; pages++) {
        result = pages < MOST_PAGES ? session_get(session, next, &page, err)
                                    : error_named(err, ERR_LIMIT, FAIL_BMC_PROTOCOL,
                                                  "the BMC's list of systems does not end");
        redfish_members(page.body, paths);
        free(next);
        next = path_at(page.body, "Members@odata.nextLink");
    }
    free(next);
    https_response_free(&page);
    if (result == 0 && !paths->count)
        return error_named(err, ERR_NOT_FOUND, FAIL_BMC_UNSUPPORTED, "the BMC shows no system");
    return result;
}

/* Returns 1 if this could be the node's system. */
static int is_candidate(struct redfish_system *system, const char *path, const char *id,
                        size_t count, struct error *err)
{
    struct https_response response = { 0 };
    int result;

    if (system->id)
        return text_equal(id, system->id);
    if (count == 1 || count > MOST_COMPARED_SYSTEMS)
        return 1;
    result = session_get(&system->session, path, &response, err) < 0
                 ? -1
                 : redfish_system_boots(response.body);
    https_response_free(&response);
    return result;
}

static int find_system(struct redfish_system *system, struct error *err)
{
    struct strlist paths = { 0 }, ids = { 0 };
    int result = list_systems(&system->session, &paths, err);
    size_t candidates = 0, chosen = 0;

    for (size_t i = 0; result >= 0 && i < paths.count; i++) {
        strlist_add_owned(&ids, redfish_id(paths.items[i]));
        result = is_candidate(system, paths.items[i], ids.items[i], paths.count, err);
        candidates += result > 0;
        chosen = result > 0 ? i : chosen;
    }
    if (result >= 0 && candidates == 1) {
        system->path = xstrdup(paths.items[chosen]);
    } else if (result >= 0) {
        char *list = strlist_join(&ids, ", ");

        result =
            error_named(err, ERR_INPUT, FAIL_BMC_DEFINITION,
                        "set slotid to the Id of the node's system; the BMC has: %.500s", list);
        free(list);
    }
    strlist_free(&paths);
    strlist_free(&ids);
    return result < 0 ? -1 : 0;
}

/* The allowed types are read each time, because some BMCs list only those that fit the state. */
static int change_power(struct redfish_session *session, const json_t *resource,
                        enum bmc_operation operation, struct error *err)
{
    const json_t *action = redfish_reset_action(resource);
    char *target = path_at(action, "target"), *info = path_at(action, "@Redfish.ActionInfo");
    struct https_response response = { 0 };
    const char *type = NULL;
    int result = -1;

    if (!info || json_object_get(action, "ResetType@Redfish.AllowableValues") ||
        session_get(session, info, &response, err) == 0)
        type = redfish_reset_type(target ? action : NULL, response.body, operation, err);
    if (type) {
        json_t *body = json_must(json_pack("{ss}", "ResetType", type));

        result = session_change(session, &(struct https_request){ "POST", target, body },
                                bmc_operation_name(operation), &response, err);
        json_decref(body);
    }
    https_response_free(&response);
    free(target);
    free(info);
    return result;
}

/* A refusal with 412 or 428 means that the resource has changed since it was read, or that the BMC
 * does not give an ETag that it accepts. The next try has a fresh tag, and the last one has none
 * that can differ. *status receives the last HTTP status. */
static int patch(struct redfish_session *session, const char *path, const json_t *body,
                 long *status, struct error *err)
{
    enum { TRIES = 3 };
    struct https_response current = { 0 }, response = { .status = 412 };
    int result = -1;

    for (int try = 1; try <= TRIES && (response.status == 412 || response.status == 428); try++) {
        const char *etag;

        https_response_free(&response);
        if ((result = session_get(session, path, &current, err)) < 0)
            break;
        etag = try == TRIES ? "*" : current.etag;
        result = session_change(session, &(struct https_request){ "PATCH", path, body, etag },
                                bmc_operation_name(BMC_SET_BOOT), &response, err);
    }
    *status = response.status;
    https_response_free(&current);
    https_response_free(&response);
    return result;
}

/* Dell's iDRAC 10 takes the override only in the resource of pending settings. */
static int patch_boot(struct redfish_system *system, const json_t *resource, const json_t *body,
                      struct error *err)
{
    const json_t *settings = json_object_get(resource, "@Redfish.Settings");
    long status;

    if (!system->settings_path) {
        if (patch(&system->session, system->path, body, &status, err) == 0)
            return 0;
        if (status == 400 || status == 405)
            system->settings_path = redfish_link(json_object_get(settings, "SettingsObject"));
    }
    return system->settings_path
               ? patch(&system->session, system->settings_path, body, &status, err)
               : -1;
}

static int read_boot(struct redfish_system *system, struct boot_override *boot, struct error *err)
{
    const char *path = system->settings_path ? system->settings_path : system->path;
    struct https_response response = { 0 };
    int result = session_get(&system->session, path, &response, err) < 0
                     ? -1
                     : redfish_boot_override(response.body, boot, err);

    https_response_free(&response);
    return result;
}

/* Supermicro's BMCs fall back from UEFI to legacy mode unless the mode is sent again. */
static int set_boot(struct redfish_system *system, const json_t *resource,
                    const struct boot_override *wanted, struct error *err)
{
    struct boot_override before, after;
    json_t *body = redfish_boot_override(resource, &before, err) < 0
                       ? NULL
                       : redfish_boot_patch(resource, wanted, err);
    int result = body ? patch_boot(system, resource, body, err) : -1;

    if (result == 0 && before.is_uefi && (result = read_boot(system, &after, err)) == 0 &&
        !after.is_uefi) {
        json_put_if_set(json_object_get(body, "Boot"), "BootSourceOverrideMode", "UEFI");
        result = patch_boot(system, resource, body, err);
    }
    json_decref(body);
    return result;
}

int system_carry_out(struct redfish_system *system, const struct bmc_request *request,
                     struct bmc_reply *reply, struct error *err)
{
    struct https_response response = { 0 };
    int result;

    if (!system->path && find_system(system, err) < 0)
        return -1;
    if (request->operation == BMC_READ_BOOT)
        return read_boot(system, &reply->boot, err);
    if (session_get(&system->session, system->path, &response, err) < 0)
        result = -1;
    else if (request->operation == BMC_READ_POWER)
        result = redfish_power_state(response.body, &reply->power, err);
    else if (request->operation == BMC_SET_BOOT)
        result = set_boot(system, response.body, &request->boot, err);
    else
        result = change_power(&system->session, response.body, request->operation, err);
    https_response_free(&response);
    return result;
}

void system_close(struct redfish_system *system)
{
    session_close(&system->session);
    free(system->path);
    free(system->settings_path);
}
