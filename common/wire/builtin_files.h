/* builtin_files.h - the names in a job's "files" that the stock built-ins read. */
#pragma once

/* In the postscripts folder, too. */
#define BUILTIN_FILE_AUTHORIZED_KEYS "_ssh/authorized_keys"

/* Followed by a key file's name, such as ssh_host_rsa_key or ssh_host_rsa_key.pub. */
#define BUILTIN_FILE_HOST_KEYS "hostkeys/"

/* A dry run and a stored job have no private key, but its digest under this and its name. */
#define BUILTIN_FILE_HOST_KEY_DIGESTS "digests/"

/* Followed by a built-in's name, or by BUILTIN_FILE_HOST_KEYS: why the management node could not
 * read what that one needs. */
#define BUILTIN_FILE_ERROR "fault/"

/* Empty. There is no osimage of the name that provmethod gives. */
#define BUILTIN_FILE_NO_IMAGE "no-image"
