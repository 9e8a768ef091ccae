/* pass_fd.h - sends a file descriptor to another process over a Unix socket, with one zero byte,
 * as OpenSSH's ProxyUseFdpass expects it. */
#pragma once

/* Returns 0, or -1 with errno set. */
int pass_fd_send(int socket, int fd);

/* Returns the descriptor, or -1 with errno set. */
int pass_fd_receive(int socket);
