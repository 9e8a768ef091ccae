#include "engine/run/programs.h"

#include <glob.h>
#include <libgen.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "engine/installed.h"

static int add_program(struct programs *programs, char *path, struct error *err)
{
    struct program *program = APPEND(programs);
    unsigned char digest[SHA256_DIGEST_LENGTH];

    if (file_read(path, FILE_INPUT_LIMIT, &program->bytes, err) < 0)
        return -1;
    if (!SHA256((const unsigned char *)buffer_text(&program->bytes), program->bytes.length, digest))
        return error_set(err, ERR_SYSTEM, "libcrypto cannot hash %s", path);
    for (size_t i = 0; i < sizeof(digest); i++)
        snprintf(program->hash + 2 * i, 3, "%02x", digest[i]);
    program->machine = xstrdup(basename(dirname(path)));
    /* It becomes a word of the shell command. */
    if (program->machine[strspn(program->machine, TEXT_LETTERS TEXT_DIGITS "_")])
        return error_set(err, ERR_INPUT, "%s/%s is not named as uname -m names a machine",
                         programs->folder, program->machine);
    return 0;
}

static char *pattern_below(const char *folder)
{
    struct buffer pattern = { 0 };

    for (const char *c = folder; *c; c++) {
        if (strchr("*?[\\", *c))
            buffer_add_char(&pattern, '\\');
        buffer_add_char(&pattern, *c);
    }
    buffer_add_text(&pattern, "/*/railyard-node");
    return buffer_take(&pattern);
}

int programs_load(struct programs *programs, struct error *err)
{
    glob_t found = { 0 };
    char *pattern;
    int result = 0;

    *programs = (struct programs){ .folder = installed_path(NULL) };
    pattern = pattern_below(programs->folder);
    if (glob(pattern, 0, NULL, &found) != 0)
        result =
            error_set(err, ERR_NOT_FOUND, "there is no %s/MACHINE/railyard-node; run make install",
                      programs->folder);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++)
        result = add_program(programs, found.gl_pathv[i], err);
    globfree(&found);
    free(pattern);
    return result;
}

void programs_free(struct programs *programs)
{
    FOR_EACH (program, programs) {
        free(program->machine);
        buffer_free(&program->bytes);
    }
    free(programs->items);
    free(programs->folder);
    *programs = (struct programs){ 0 };
}
