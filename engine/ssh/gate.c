#include "engine/ssh/gate.h"

#include <utlist.h>

#include "engine/ssh/session.h"

static void add_first(struct gate *gate, struct gate_ticket *ticket)
{
    DL_PREPEND(gate->waiting, ticket);
}

static void add_last(struct gate *gate, struct gate_ticket *ticket)
{
    DL_APPEND(gate->waiting, ticket);
}

static void take_out(struct gate *gate, struct gate_ticket *ticket)
{
    DL_DELETE(gate->waiting, ticket);
}

bool gate_enter(struct gate *gate, struct gate_ticket *ticket, struct ssh_session *session)
{
    if (!ticket->gate) {
        *ticket = (struct gate_ticket){ gate, session, .is_inside = gate->free_places > 0 };
        if (ticket->is_inside)
            gate->free_places--;
        else
            (session->connection ? add_first : add_last)(gate, ticket);
    }
    if (ticket->has_waited)
        session_restart_deadline(session);
    ticket->has_waited = !ticket->is_inside;
    return ticket->is_inside;
}

void gate_leave(struct gate_ticket *ticket)
{
    struct gate *gate = ticket->gate;
    struct gate_ticket *next = gate ? gate->waiting : NULL;

    if (gate && !ticket->is_inside) {
        take_out(gate, ticket);
    } else if (next) {
        take_out(gate, next);
        next->is_inside = true;
        session_wake(next->session);
    } else if (gate) {
        gate->free_places++;
    }
    *ticket = (struct gate_ticket){ 0 };
}
