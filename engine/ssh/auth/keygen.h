/* keygen.h - makes SSH keys in memory. The boot server makes two for each new node, and starting
 * ssh-keygen for them would cost more than all the rest of the boot. */
#pragma once

#include <stdbool.h>

/* Each sets *private to a key file in OpenSSH's format, and *public to "TYPE BASE64". The caller
 * frees both. They return false, and set neither, if libcrypto refuses. */
bool keygen_ed25519(char **private, char **public);
bool keygen_ecdsa(char **private, char **public);
