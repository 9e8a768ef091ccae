/* The rsetboot command, which shows or sets the device that the nodes' firmware boots next. */
#include "common/text.h"
#include "tools/power/power_cmd.h"

static int read_order(const struct arguments *arguments, struct power_order *order,
                      struct error *err)
{
    static const struct {
        const char *word;
        enum boot_device device;
    } devices[] = {
        { "net", DEVICE_NETWORK },   { "hd", DEVICE_DISK },     { "cd", DEVICE_CD },
        { "floppy", DEVICE_FLOPPY }, { "setup", DEVICE_SETUP }, { "default", DEVICE_DEFAULT },
        { "def", DEVICE_DEFAULT },
    };
    const char *word = arguments->words.count > 1 ? arguments->words.items[1] : "stat";
    struct boot_override *boot = &order->boot;
    size_t i = 0;

    *order = (struct power_order){ .action = ACTION_BOOT_DEVICE_STAT,
                                   .boot = { .is_persistent = flag_given(arguments, 'p'),
                                             .is_uefi = flag_given(arguments, 'u') } };
    while (i < ARRAY_LENGTH(devices) && !text_equal(word, devices[i].word))
        i++;
    if (i < ARRAY_LENGTH(devices)) {
        order->action = ACTION_SET_BOOT_DEVICE;
        order->seconds = POWER_CHANGE_SECONDS;
        boot->device = devices[i].device;
        boot->is_active = boot->device != DEVICE_DEFAULT;
    } else if (!text_equal(word, "stat")) {
        return error_set(
            err, ERR_USAGE,
            "unsupported command '%.100s'; give net, hd, cd, floppy, setup, default or stat", word);
    }
    /* xCAT's scripts pass the flags with every word, and these two have no device to apply to. */
    boot->is_persistent &= boot->is_active;
    boot->is_uefi &= boot->is_active;
    return 0;
}

static int read_work(const struct remote_cmd *remote, struct run_work *work, struct error *err)
{
    const struct arguments *arguments = &remote->arguments;
    struct power_order order;

    if (words_expect(arguments, remote->nodes.range ? 1 : 2, 2, "a noderange and a device", err) <
            0 ||
        read_order(arguments, &order, err) < 0)
        return -1;
    work->digest =
        xasprintf("%s%s%s", arguments->words.count > 1 ? arguments->words.items[1] : "stat",
                  order.boot.is_uefi ? " -u" : "", order.boot.is_persistent ? " -p" : "");
    return 1;
}

static int execute(struct remote_cmd *remote, struct error *err)
{
    struct power_order order;

    return read_order(&remote->arguments, &order, err) < 0 ? -1
                                                           : power_cmd_execute(remote, order, err);
}

static int rsetboot(struct command *command, struct error *err)
{
    static const struct remote_cmd_ops ops = { .read_work = read_work, .execute = execute };

    return remote_cmd_main(command, &ops, err);
}

static const struct flag flags[] = {
    { 'u', NULL, NULL, "boot in UEFI mode" },
    { 'p', NULL, NULL, "keep the device for all later boots, not only the next" },
    { 0 },
};

const struct subcommand cmd_rsetboot = {
    .name = "rsetboot",
    .summary = "show or set the device that nodes boot from",
    .usage = "Usage: rsetboot NODERANGE [DEVICE] [OPTION]...\n"
             "  net, hd, cd, floppy  boot from that device\n"
             "  setup                enter the firmware's setup\n"
             "  default              follow the firmware's own order\n"
             "  stat                 show the device (the default)\n" REMOTE_EXIT_STATUS,
    .operands = "NODERANGE net|hd|cd|floppy|setup|default|stat",
    .execute = rsetboot,
    .flags = flags,
    .family_flags = power_cmd_flags,
    .traits = REMOTE_TRAITS,
};
