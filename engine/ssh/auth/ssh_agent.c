#include "engine/ssh/auth/ssh_agent.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

enum { LIST_REQUEST = 11, LIST_ANSWER, SIGN_REQUEST, SIGN_ANSWER };
enum { WITH_SHA256 = 2, WITH_SHA512 = 4, ANSWER_LIMIT = 256 << 10 };

struct ssh_agent {
    int fd;
    bool lost;
};

struct ssh_agent *ssh_agent_open(const char *socket_path, int timeout, struct error *err)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    struct timeval limit = { .tv_sec = timeout };
    struct ssh_agent *agent;

    if (strlen(socket_path) >= sizeof(address.sun_path)) {
        error_set(err, ERR_INPUT, "SSH_AUTH_SOCK is too long for a socket");
        return NULL;
    }
    memcpy(address.sun_path, socket_path, strlen(socket_path) + 1);
    agent = xcalloc(1, sizeof(*agent));
    agent->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (agent->fd >= 0 &&
        setsockopt(agent->fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) == 0 &&
        setsockopt(agent->fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) == 0 &&
        connect(agent->fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return agent;
    error_errno(err, "cannot reach ssh-agent at %s", socket_path);
    ssh_agent_close(agent);
    return NULL;
}

void ssh_agent_close(struct ssh_agent *agent)
{
    if (agent && agent->fd >= 0)
        close(agent->fd);
    free(agent);
}

static bool receive(struct ssh_agent *agent, size_t length, struct buffer *into)
{
    char *bytes = xmalloc(length);
    bool whole = recv(agent->fd, bytes, length, MSG_WAITALL) == (ssize_t)length;

    if (whole)
        buffer_add(into, bytes, length);
    free(bytes);
    return whole;
}

/* Sends a request and reads the reply, which must start with the type byte "expected". On
 * success, *answer holds the rest of the reply. */
static int ask(struct ssh_agent *agent, const struct buffer *request, char expected,
               struct buffer *answer, struct error *err)
{
    struct buffer packet = { 0 }, header = { 0 };
    struct ssh_buf size;
    uint32_t length;

    ssh_buf_put_string(&packet, request->data, request->length);
    agent->lost =
        agent->lost ||
        send(agent->fd, packet.data, packet.length, MSG_NOSIGNAL) != (ssize_t)packet.length ||
        !receive(agent, sizeof(length), &header);
    size = ssh_buf_of(&header);
    length = ssh_buf_take_number(&size);
    agent->lost =
        agent->lost || !length || length > ANSWER_LIMIT || !receive(agent, length, answer);
    buffer_free(&packet);
    buffer_free(&header);
    if (agent->lost)
        return error_set(err, ERR_TIMEOUT, "ssh-agent does not answer");
    if (*buffer_text(answer) != expected)
        return error_set(err, ERR_REFUSED, "ssh-agent refused the request");
    buffer_drop_front(answer, 1);
    return 0;
}

int ssh_agent_list(struct ssh_agent *agent, struct buffer *keys, struct error *err)
{
    struct buffer request = { 0 }, answer = { 0 };
    int result;

    buffer_add_char(&request, LIST_REQUEST);
    result = ask(agent, &request, LIST_ANSWER, &answer, err);
    if (result == 0) {
        struct ssh_buf list = ssh_buf_of(&answer);

        for (uint32_t left = ssh_buf_take_number(&list); left && !list.broken; left--) {
            struct ssh_buf key = ssh_buf_take_string(&list);

            ssh_buf_take_string(&list); /* Skip the key's comment. */
            if (!list.broken)
                ssh_buf_put_string(keys, key.bytes, key.length);
        }
    }
    buffer_free(&request);
    buffer_free(&answer);
    return result;
}

int ssh_agent_sign(struct ssh_agent *agent, struct ssh_buf key, struct ssh_buf algorithm,
                   struct ssh_buf data, struct buffer *signature, struct error *err)
{
    struct buffer request = { 0 }, answer = { 0 };
    int result;

    buffer_add_char(&request, SIGN_REQUEST);
    ssh_buf_put_string(&request, key.bytes, key.length);
    ssh_buf_put_string(&request, data.bytes, data.length);
    ssh_buf_put_number(&request, ssh_buf_is(algorithm, "rsa-sha2-512")   ? WITH_SHA512
                                 : ssh_buf_is(algorithm, "rsa-sha2-256") ? WITH_SHA256
                                                                         : 0);
    result = ask(agent, &request, SIGN_ANSWER, &answer, err);
    if (result == 0) {
        struct ssh_buf all = ssh_buf_of(&answer), named = ssh_buf_take_string(&all), bare;

        ssh_buf_take_string(&named);
        bare = ssh_buf_take_string(&named);
        buffer_add(signature, bare.bytes, bare.length);
        if (bare.broken)
            result = error_set(err, ERR_PROTOCOL, "ssh-agent sent a malformed signature");
    }
    buffer_free(&request);
    buffer_free(&answer);
    return result;
}
