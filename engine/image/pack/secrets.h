/* secrets.h - keeps secrets out of a version, which anyone on the boot network can download. */
#pragma once

#include "common/buffer.h"
#include "common/strlist.h"
#include "engine/image/pack/scan.h"

/* Marks as left out the files that hold a secret, belong to one machine, or belong to the host that
 * built the root. Appends a line about each secret to *notes. */
int secrets_mark(const char *root, struct root_scan *scan, struct strlist *notes,
                 struct error *err);

/* Takes the password hashes out of the account files of "root", which must be a view, and says
 * whose they were in *notes. */
int secrets_strip_hashes(const char *root, struct strlist *notes, struct error *err);

/* Copies an account file's text to *stripped with "*" for each hash, and appends the accounts that
 * had one to *names. A locked account stays locked, except that root always gets "*" if
 * "opens_root" is set: sshd refuses a locked account even a login by key. */
void accounts_strip(const char *text, bool opens_root, struct buffer *stripped,
                    struct strlist *names);

/* Returns true if the text holds a private key in PEM or OpenSSH's format, and not just the header
 * of one, as programs and manuals do. */
bool text_holds_private_key(const char *text);

/* Returns true if the text holds a URL with a password, or a "password" setting of dnf's. */
bool text_holds_login(const char *text);

/* Returns true if the text holds a whole password hash in one of the "$ID$" forms of crypt(3). */
bool text_holds_password_hash(const char *text);
