/* builtins.h - what both programs know about each built-in postscript.
 *
 * The rows are in builtins.def. Code that treats some built-ins specially reads a field of the row;
 * it never compares the name. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* In a list of scripts, this prefix asks for the built-in even if a file has the same name. */
#define BUILTIN_PREFIX "builtin:"

/* What updatenode's -P, -F and -S each ask for. */
enum job_part { PART_SCRIPTS, PART_FILES, PART_SOFTWARE };

/* What the management node reads for a built-in and sends with the job. */
enum builtin_input {
    INPUT_OS_PACKAGES = 1 << 0,    /* The image's pkglist travels as variables. */
    INPUT_OTHER_PACKAGES = 1 << 1, /* So does its otherpkglist. */
    INPUT_AUTHORIZED_KEYS = 1 << 2,
    INPUT_HOST_KEYS = 1 << 3,
    INPUT_SYNCED_FILES = 1 << 4,
    INPUT_IDENTITY = 1 << 5, /* The boot server adds a diskless node's host keys and password. */
};

/* Every input that is not listed here is a secret. A secret is withheld from a host that has not
 * proven which node it is, and is left out of a job that the node stores. It must travel among the
 * job's files, never as a variable, since every script receives the variables. */
#define PUBLIC_INPUTS ((unsigned)(INPUT_OS_PACKAGES | INPUT_OTHER_PACKAGES | INPUT_AUTHORIZED_KEYS))

/* The parts of the network that a built-in configures. The node replays such runs at boot. */
enum builtin_scope {
    CONFIGURES_RAILS = 1 << 0,
    CONFIGURES_OTHER_NICS = 1 << 1,
    CONFIGURES_BOND = 1 << 2,
    CONFIGURES_ROUTES = 1 << 3,
};

enum { BUILTIN_MAX_OPTIONS = 12, BUILTIN_MAX_CHOICES = 4 };

struct builtin_option {
    const char *form; /* --help shows this: "-r", "--no-gpu", or with a value "--wait SECONDS". */
    const char *help;
    bool ignores_dashes; /* It may be written with any number of dashes, as xCAT allows. */

    /* If "expects" is set, it describes the value for an error message. The value must then be a
     * full path, or else a number from min to max. */
    const char *expects;
    bool is_full_path;
    unsigned long min, max;
};

/* The arguments that are not options. By default a built-in takes none. */
struct builtin_operands {
    size_t min, max;
    bool is_full_path;
    const char *choices[BUILTIN_MAX_CHOICES]; /* If there are any, each operand must be one. */
    const char *hint; /* This is the error for missing operands and for a relative path. */
    const char *help; /* These whole lines go before the options in --help. */
};

struct builtin {
    const char *name;
    const char *summary;

    /* xCAT has a script of this name, so the built-in runs even if the site has such a file. */
    bool replaces_xcat_script;
    /* After it has run, the node calls the boot server at each boot. */
    bool installs_boot_units;
    /* It only reads, so a job that has nothing else does not wait for the node's lock. */
    bool is_query;

    unsigned inputs;     /* This is a set of enum builtin_input. */
    unsigned configures; /* This is a set of enum builtin_scope. */
    enum job_part part;  /* updatenode -F or -S runs it, if this is PART_FILES or PART_SOFTWARE. */

    const char *synopsis; /* The usage line ends with this; it may be NULL. */
    struct builtin_option options[BUILTIN_MAX_OPTIONS + 1]; /* The last one stays empty. */
    struct builtin_operands operands;
};

/* The table ends with a row whose name is NULL. */
extern const struct builtin builtins[];

/* Returns NULL if there is no such built-in, or if the name is NULL. */
const struct builtin *builtin_find(const char *name);

/* These follow from the row's inputs and scope, so there is no flag to forget. Both accept NULL. */
bool builtin_needs_secrets(const struct builtin *builtin);
bool builtin_configures_nics(const struct builtin *builtin);

/* The names of the files in a job follow. */

/* The file has the same name in the site's postscripts directory. */
#define BUILTIN_FILE_AUTHORIZED_KEYS "_ssh/authorized_keys"

/* The name of a key file follows, such as ssh_host_rsa_key or ssh_host_rsa_key.pub. */
#define BUILTIN_FILE_HOST_KEYS "hostkeys/"

/* A dry run and a stored job hold a private key's digest, under this prefix, in place of the key.
 */
#define BUILTIN_FILE_HOST_KEY_DIGESTS "digests/"

/* A built-in's name or BUILTIN_FILE_HOST_KEYS follows. The file says why the management node could
 * not read that input. */
#define BUILTIN_FILE_ERROR "fault/"

/* The name of a key file follows, or one of the two names below. */
#define BUILTIN_FILE_IDENTITY "identity/"
#define IDENTITY_FILE_PASSWORD "password"             /* This is the hash of root's password. */
#define IDENTITY_FILE_PASSWORD_ERROR "password-error" /* This says why there is no hash. */

/* This empty file says that provmethod names an osimage that is not defined. */
#define BUILTIN_FILE_NO_IMAGE "no-image"

/* Returns the secret inputs that a job's file belongs to, or 0 if anyone may read the file.
 * A name that this function does not know counts as part of every secret input. */
unsigned builtin_file_secrets(const char *name);
