/* gate.h - lets only so many sessions do a thing at once, in the order of their coming. Waiting
 * does not count against a session's deadline. This header is private to engine/ssh. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct ssh_session;

struct gate {
    size_t free_places;
    struct gate_ticket *waiting;
};

/* A zeroed ticket is at no gate. */
struct gate_ticket {
    struct gate *gate;
    struct ssh_session *session;
    bool is_inside, has_waited;
    struct gate_ticket *prev, *next;
};

/* Returns true if the session may go on. Otherwise it is woken when it may, and asks again. A
 * connection to a service node goes first, because other sessions wait for it. */
bool gate_enter(struct gate *gate, struct gate_ticket *ticket, struct ssh_session *session);

/* Gives up the place, inside or in the queue, if the ticket has one. */
void gate_leave(struct gate_ticket *ticket);
