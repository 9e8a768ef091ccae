/* Targets: what BMCs answer, and the packets of booting nodes. */
#include <string.h>

#include "engine/power/boot_traffic.h"
#include "engine/power/ipmi_raw.h"
#include "engine/power/redfish_resource.h"
#include "tests/fuzz/management.h"

/* A line of ipmi-raw. Taken means that it is a good answer to some request. */
bool fuzz_ipmi_answer(const struct buffer *input)
{
    const char *line = kept(xstrndup(buffer_text(input), strcspn(buffer_text(input), "\n")));
    bool is_taken = false;

    for (enum bmc_operation operation = 0; operation < BMC_OPERATION_COUNT; operation++) {
        struct bmc_reply reply;
        enum ipmi_line kind = ipmi_raw_read(line, operation, &reply);

        REQUIRE(reply.failure.kind ? reply.failure.failure != FAIL_NONE : kind == IPMI_ANSWER);
        REQUIRE(reply.failure.kind || operation != BMC_READ_POWER || reply.power != POWER_UNKNOWN);
        REQUIRE(*boot_override_name(&reply.boot));
        is_taken = is_taken || !reply.failure.kind;
    }
    return is_taken;
}

static void check_path(const char *path)
{
    REQUIRE(*path == '/' && !strpbrk(path, " \t\r\n#"));
    REQUIRE(!strchr(kept(redfish_id(path)), '/'));
}

/* Taken means that it is a system with a power state, or a collection with members. */
bool fuzz_redfish_resource(const struct buffer *input)
{
    const json_t *resource = json_of(input);
    const struct boot_override network = { DEVICE_NETWORK, .is_active = true, .is_uefi = true };
    struct strlist members = { 0 };
    struct boot_override boot;
    enum power_state state;
    bool has_members;

    redfish_members(resource, &members);
    FOR_EACH (path, &members)
        check_path(*path);
    has_members = members.count;
    strlist_free(&members);
    if (taken(redfish_boot_override(resource, &boot, &why) == 0))
        REQUIRE(boot.is_active || boot.device == DEVICE_DEFAULT);
    json_decref(redfish_boot_patch(resource, &network, &why));
    for (enum bmc_operation operation = BMC_POWER_ON; operation <= BMC_RESET; operation++)
        taken(redfish_reset_type(redfish_reset_action(resource), resource, operation, &why));
    REQUIRE(redfish_task_state(resource) <= TASK_FAILED);
    REQUIRE(!strstr(kept(redfish_message(resource, "secret")), "secret"));
    return has_members || taken(redfish_power_state(resource, &state, &why) == 0);
}

/* A request to railyard-redfish, or its reply. */
bool fuzz_bmc_message(const struct buffer *input)
{
    struct bmc_request request;
    struct bmc_reply reply, again;
    json_t *encoded;

    if (bmc_request_decode(json_of(input), &request))
        return *bmc_operation_name(request.operation) && *boot_override_name(&request.boot);
    if (!bmc_reply_decode(json_of(input), &reply))
        return false;
    encoded = bmc_reply_encode(&reply);
    REQUIRE(bmc_reply_decode(encoded, &again) && again.power == reply.power &&
            again.failure.kind == reply.failure.kind);
    json_decref(encoded);
    return *power_state_name(reply.power);
}

bool fuzz_boot_packet(const struct buffer *input)
{
    /* No NUL ends the copy. */
    unsigned char *bytes = memcpy(xmalloc(input->length), buffer_text(input), input->length);
    struct boot_packet packet;
    bool is_stage = boot_packet_parse(bytes, input->length, &packet);

    /* A packet must never make a node count as booted. */
    REQUIRE(!is_stage || (packet.stage > STAGE_POWERED && packet.stage < STAGE_CALLED));
    free(bytes);
    return is_stage;
}
