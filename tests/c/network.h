/* Several engines on one store, joined by links in memory, which close while partitions change hands at random. */
#pragma once

#include "engine/cluster.h"

#include <stdatomic.h>

#define NODES_MAX 16

typedef struct Network Network;

typedef enum {
    FAULT_NONE,
    FAULT_SCANS_HANG,
    FAULT_LOADS_FAIL,
    FAULT_UNKNOWN_COMMIT, /* The next one that has writes applies, and loses its answer. */
    FAULT_LOST_COMMIT,    /* The next one that has writes never arrives. */
} Fault;

typedef struct {
    Store store; /* The network's, as far as this node may see it. */
    Network *network;
    Engine *engine;
    Lane *lane;
    NodeId id;
    _Atomic Fault fault;
    int64_t time_skipped;     /* By the clock that workflows live in. */
    GQueue frames[NODES_MAX]; /* From each node, of GBytes. */
    bool is_linked[NODES_MAX];
} NetworkNode;

struct Network {
    char *url;
    Store *real;
    GMutex mutex;
    GRand *dice;
    int count;
    NetworkNode nodes[NODES_MAX];
    Route routes[PARTITIONS];
    PartitionSet moving;
    size_t bytes_sent;
    int64_t steady_time_skipped;
};

void network_init(Network *network, int count);
void network_clear(Network *network);
int network_roll(Network *network, int sides);
Engine *network_any_engine(Network *network);
NetworkNode *network_holder(Network *network, const Address *address);
/* Whether the store has any hint in a group that begins so. */
bool network_has_hints(Network *network, const char *prefix);
/* Some frames arrive, and one engine takes a turn. */
void network_run_a_little(Network *network);
/* `a` and `b` count from 0. */
void network_set_link(Network *network, int a, int b, bool is_open);
/* Now and then closes or opens a link, or moves partitions. */
void network_disturb(Network *network);
/* Ends the move that is under way, opens all links, and tells every node the routes. */
void network_mend(Network *network);
