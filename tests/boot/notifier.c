/* A test host's end of the boot call, well-behaved or not.
 *   caller ADDRESS PORT FROM-PORT               sends standard input, and prints the answer
 *   caller ADDRESS PORT FROM-PORT silent COUNT  holds connections open, from that many ports
 *   caller ADDRESS PORT FROM-PORT flood COUNT   calls with ever new boot ids, until it is ended */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "common/wire/boot_notify.h"

static int dial(const struct endpoint *server, unsigned long port)
{
    struct sockaddr_storage own, peer;
    socklen_t size = address_to_socket(&server->address, server->port, &peer);
    int fd = socket(peer.ss_family, SOCK_STREAM, 0), yes = 1;

    address_to_socket(&(struct address){ server->address.version }, (int)port, &own);
    if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) < 0 ||
                    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 },
                               sizeof(struct linger)) < 0 ||
                    bind(fd, (struct sockaddr *)&own, size) < 0 ||
                    connect(fd, (struct sockaddr *)&peer, size) < 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

static void converse(int fd, const struct buffer *words, struct buffer *answer)
{
    struct error reset;

    (void)send(fd, buffer_text(words), words->length, MSG_NOSIGNAL);
    (void)shutdown(fd, SHUT_WR);
    (void)file_read_fd(fd, "the answer", 100, answer, &reset);
    close(fd);
}

static _Noreturn void misbehave(const struct endpoint *server, unsigned long from, bool floods,
                                unsigned long count)
{
    for (unsigned long n = 0; floods || n < count; n++) {
        struct buffer words = { 0 }, answer = { 0 };
        int fd = dial(server, from + n % count);

        buffer_printf(&words, NOTIFY_GREETING "%036lx\n", n);
        if (floods && fd >= 0)
            converse(fd, &words, &answer);
        buffer_free(&words);
        buffer_free(&answer);
    }
    for (;;)
        pause();
}

int main(int argc, char **argv)
{
    struct buffer words = { 0 }, answer = { 0 };
    unsigned long port, from, count;
    struct endpoint server;
    struct error err;
    int fd;

    if (argc < 4 || !text_to_number(argv[2], 1, 65535, &port) ||
        !text_to_number(argv[3], 1, 65535, &from) ||
        endpoint_parse(argv[1], (int)port, &server, &err) < 0)
        return 2;
    if (argc == 6 && text_to_number(argv[5], 1, 1000, &count))
        misbehave(&server, from, text_equal(argv[4], "flood"), count);
    fd = file_read_fd(STDIN_FILENO, "the input", 1 << 20, &words, &err) < 0 ? -1
                                                                            : dial(&server, from);
    if (fd >= 0)
        converse(fd, &words, &answer);
    fputs(fd < 0 ? "cannot connect\n" : buffer_text(&answer), stdout);
    buffer_free(&words);
    buffer_free(&answer);
    return fd < 0;
}
