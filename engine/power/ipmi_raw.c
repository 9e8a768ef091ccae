#include "engine/power/ipmi_raw.h"

#include <string.h>

#include "common/text.h"

#define ANSWER_MARK "rcvd: "
#define GET_CHASSIS_STATUS "00 00 01\n"

enum { CHASSIS_STATUS = 0x01, CHASSIS_CONTROL = 0x02, SET_BOOT_OPTIONS = 0x08, GET_BOOT_OPTIONS };
enum { BOOT_FLAGS_PARAMETER = 5, BOOT_VALID = 0x80, BOOT_PERSISTENT = 0x40, BOOT_EFI = 0x20 };
enum { LONGEST_ANSWER = 64 };

static const unsigned char device_selectors[DEVICE_OTHER] = {
    [DEVICE_DEFAULT] = 0, [DEVICE_NETWORK] = 1, [DEVICE_DISK] = 2,
    [DEVICE_CD] = 5,      [DEVICE_SETUP] = 6,   [DEVICE_FLOPPY] = 15,
};

static const struct {
    unsigned char command, control;
} commands[BMC_OPERATION_COUNT] = {
    [BMC_READ_POWER] = { CHASSIS_STATUS },   [BMC_POWER_OFF] = { CHASSIS_CONTROL, 0 },
    [BMC_POWER_ON] = { CHASSIS_CONTROL, 1 }, [BMC_RESET] = { CHASSIS_CONTROL, 3 },
    [BMC_SOFT_OFF] = { CHASSIS_CONTROL, 5 }, [BMC_READ_BOOT] = { GET_BOOT_OPTIONS },
    [BMC_SET_BOOT] = { SET_BOOT_OPTIONS },
};

/* The first command keeps the BMC from dropping the choice if no reset follows within 60 s. Some
 * BMCs lack it, so only the answer to the second counts. */
static char *boot_commands(const struct boot_override *boot)
{
    unsigned flags =
        BOOT_VALID | (boot->is_persistent ? BOOT_PERSISTENT : 0) | (boot->is_uefi ? BOOT_EFI : 0);

    return xasprintf("00 00 08 03 08\n00 00 08 05 %02x %02x 00 00 00\n",
                     boot->is_active ? flags : 0, (unsigned)device_selectors[boot->device] << 2);
}

char *ipmi_raw_commands(const struct bmc_request *request, unsigned *count)
{
    const bool once = bmc_operation_is_once_only(request->operation);

    *count = once || request->operation == BMC_SET_BOOT ? 2 : 1;
    switch (request->operation) {
    case BMC_READ_POWER:
        return xstrdup(GET_CHASSIS_STATUS);
    case BMC_READ_BOOT:
        return xstrdup("00 00 09 05 00 00\n");
    case BMC_SET_BOOT:
        return boot_commands(&request->boot);
    default:
        return xasprintf("%s00 00 02 %02x\n", once ? GET_CHASSIS_STATUS : "",
                         commands[request->operation].control);
    }
}

static void add_setting(struct buffer *config, const char *name, const char *value)
{
    buffer_printf(config, "%s \"", name);
    for (; *value; value++) {
        if (strchr("\"#\\", *value))
            buffer_add_char(config, '\\');
        buffer_add_char(config, *value);
    }
    buffer_add_text(config, "\"\n");
}

char *ipmi_raw_config(const char *username, const char *password)
{
    struct buffer config = { 0 };

    add_setting(&config, "username", username);
    add_setting(&config, "password", password);
    return buffer_take(&config);
}

static const char *completion_text(unsigned code)
{
    switch (code) {
    case 0xc0:
        return "it is busy";
    case 0xc1:
        return "it does not know the command";
    case 0xcc:
        return "it does not support that value";
    case 0xd4:
        return "the user lacks the privilege";
    case 0xd5:
        return "it cannot do that in the node's present state";
    default:
        return "it reports an error";
    }
}

static void read_boot_flags(const unsigned char *flags, struct boot_override *boot)
{
    *boot = (struct boot_override){ DEVICE_OTHER, flags[0] & BOOT_VALID, flags[0] & BOOT_PERSISTENT,
                                    flags[0] & BOOT_EFI };
    for (enum boot_device device = DEVICE_DEFAULT; device < DEVICE_OTHER; device++)
        if (device_selectors[device] == (flags[1] >> 2 & 0xf))
            boot->device = device;
}

/* An answer is the command's number, a completion code and the data. */
static void read_answer(const char *text, enum bmc_operation operation, struct bmc_reply *reply)
{
    const size_t needed = operation == BMC_READ_POWER ? 3 : operation == BMC_READ_BOOT ? 6 : 2;
    unsigned char bytes[LONGEST_ANSWER] = { 0 };
    size_t count = 0;

    for (; count < sizeof(bytes) && strspn(text, TEXT_HEX_DIGITS) == 2;
         text += 2 + (text[2] == ' '))
        bytes[count++] = (unsigned char)strtoul((const char[]){ text[0], text[1], 0 }, NULL, 16);
    if (count >= 2 && bytes[0] == commands[operation].command && bytes[1])
        error_named(&reply->failure, ERR_REFUSED, FAIL_BMC_REFUSED,
                    "the BMC refuses to %s: %s (completion code 0x%02x)",
                    bmc_operation_name(operation), completion_text(bytes[1]), bytes[1]);
    else if (*text || count < needed || bytes[0] != commands[operation].command ||
             (operation == BMC_READ_BOOT && (bytes[3] & 0x7f) != BOOT_FLAGS_PARAMETER))
        error_named(&reply->failure, ERR_PROTOCOL, FAIL_BMC_PROTOCOL,
                    "the BMC's answer is malformed");
    else if (operation == BMC_READ_POWER)
        reply->power = bytes[2] & 1 ? POWER_ON : POWER_OFF;
    else if (operation == BMC_READ_BOOT)
        read_boot_flags(bytes + 4, &reply->boot);
}

/* Later versions of ipmi-raw add " on line N" to the error of a command. */
static bool reports(const char *line, const char *error)
{
    const char *found = strstr(line, error);
    const char *rest = found ? found + strlen(error) : NULL;

    return rest && (!*rest || text_starts_with(rest, " on line "));
}

enum ipmi_line ipmi_raw_read(const char *line, enum bmc_operation operation,
                             struct bmc_reply *reply)
{
    /* ipmi-raw has no error codes, but freeipmi(7) documents these texts, and they are never
     * translated. */
    static const struct {
        const char *text;
        enum failure failure;
        enum ipmi_line kind;
        const char *cause;
    } errors[] = {
        { "connection timeout", FAIL_BMC_NO_ANSWER, IPMI_FAILURE, "the BMC does not answer" },
        { "username invalid", FAIL_BMC_LOGIN, IPMI_FAILURE, "the BMC refuses the user name" },
        { "password invalid", FAIL_BMC_LOGIN, IPMI_FAILURE, "the BMC refuses the password" },
        { "password verification timeout", FAIL_BMC_LOGIN, IPMI_FAILURE,
          "the BMC ignores the password" },
        { "k_g invalid", FAIL_BMC_LOGIN, IPMI_FAILURE, "the BMC wants a K_g key" },
        { "privilege level insufficient", FAIL_BMC_LOGIN, IPMI_FAILURE,
          "the BMC's user lacks the privilege" },
        { "privilege level cannot be obtained for this user", FAIL_BMC_LOGIN, IPMI_FAILURE,
          "the BMC's user lacks the privilege" },
        { "ipmi 2.0 unavailable", FAIL_BMC_UNSUPPORTED, IPMI_FAILURE, "the BMC lacks IPMI 2.0" },
        { "BMC busy", FAIL_BMC_BUSY, IPMI_FAILURE, "the BMC has no free session" },
        { "internal system error", FAIL_BMC_NO_ANSWER, IPMI_FAILURE,
          "cannot send to the BMC; check the route to it" },
        { "session timeout", FAIL_BMC_NO_ANSWER, IPMI_SESSION_FAILED, "the BMC stopped answering" },
        { "cipher suite id unavailable", FAIL_BMC_UNSUPPORTED, IPMI_SESSION_FAILED,
          "the BMC offers neither cipher suite 17 nor 3" },
    };
    const bool had_session = text_starts_with(line, "ipmi_cmd_raw: ");

    *reply = (struct bmc_reply){ 0 };
    if (text_starts_with(line, ANSWER_MARK)) {
        read_answer(line + strlen(ANSWER_MARK), operation, reply);
        return IPMI_ANSWER;
    }
    /* Some versions go on to the next command after an error, so even the first can hide a reset.
     */
    if (had_session && bmc_operation_is_once_only(operation)) {
        error_named(&reply->failure, ERR_PROTOCOL, FAIL_POWER_UNCONFIRMED,
                    "IPMI with the BMC fails: %.200s", line);
        return IPMI_FAILURE;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(errors); i++) {
        if (!reports(line, errors[i].text))
            continue;
        error_named(&reply->failure, ERR_REFUSED, errors[i].failure, "%s", errors[i].cause);
        return had_session ? IPMI_FAILURE : errors[i].kind;
    }
    error_named(&reply->failure, ERR_PROTOCOL, FAIL_BMC_PROTOCOL, "IPMI with the BMC fails: %.200s",
                line);
    return had_session ? IPMI_FAILURE : IPMI_SESSION_FAILED;
}
