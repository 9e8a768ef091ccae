/* sweep.h - reads fabrics with the programs of infiniband-diags, or from their saved output. It
 * only asks: no counter is reset and no port is changed. */
#pragma once

#include "common/strlist.h"
#include "engine/fabric/topology.h"
#include "engine/settings.h"

struct fabric {
    struct topology topology;
    const char *source; /* This is the port that it was swept from, or the file. */
    int64_t time;
    bool is_saved;               /* It was read from a file. */
    struct fabric_port *origin;  /* The sweep began here. It may be NULL. */
    struct fabric_port *manager; /* This is the subnet manager's port, or NULL if it is unknown. */
    bool lacks_manager;
    const char *counters_error; /* This is why no counter could be read, or NULL. */
    size_t unread_devices;      /* This many did not answer for their counters. */

    /* The survey fills these in. */
    uint64_t id;
    const char *name;
};

/* A zeroed struct is an empty list. */
struct fabrics {
    struct fabric *items;
    size_t count;
    struct strlist
        unswept_ports; /* Each names a port that no fabric was read from, and says why. */
};

/* Sweeps every fabric that a node has a port on, or that this host has if "node" is NULL. It fails
 * if there is none. */
int fabrics_sweep(struct fabrics *fabrics, const struct settings *settings, const char *node,
                  struct error *err);

/* Appends the fabrics in a file of ibnetdiscover's output. The path "-" is standard input. */
int fabrics_read_file(struct fabrics *fabrics, const char *path, struct error *err);
void fabrics_free(struct fabrics *fabrics);

/* The functions below read each program's output. They change the text in place. */

/* Appends a fabric for each dump in the text, which may also hold the program's complaints. */
int ibnetdiscover_parse(char *text, const char *source, struct fabrics *fabrics, struct error *err);

/* Gives every port its counters, unless the complaints say that its device did not answer. Returns
 * false if the output is not that of a whole run. */
bool ibqueryerrors_parse(char *output, char *complaints, struct fabric *fabric);

struct local_ports {
    struct local_port {
        const char *adapter; /* This points into the text. */
        unsigned number;
        uint64_t guid;
        bool is_up, is_ethernet;
    } * items;
    size_t count;
};

void ibstat_parse(char *text, struct local_ports *ports);

/* Returns the GUID of the master subnet manager's port, or 0. */
uint64_t sminfo_parse(const char *text);
