/* One life of a server: a real engine, from its start until it ends. Then another takes its place. */
#pragma once

#include "../world/faults.h"
#include "engine/cluster.h"
#include "engine/work/workers.h"

#define NODES_MAX 4
#define SHARDS_MAX 2

typedef enum {
    END_EXIT, /* It closes its store. */
    END_KILL,
    END_POWER_CUT,
    END_TEAR,
} NodeEnd;

typedef struct {
    NodeId id;
    int place;
    Engine *engine; /* NULL once it has been freed. */
    Store *stores[SHARDS_MAX];
    Lane *lanes[SHARDS_MAX];
    bool is_listening; /* It has been ready. */
    /* Nothing leaves it any more. Its engine goes on, on a store that fails, until it can be freed. */
    bool is_dead;
    NodeEnd end;
    bool is_frozen;
    int64_t cut_off_until; /* From the databases. */
    int64_t skew;
    int restless_turns;
    int64_t turn_at;    /* The earliest that is planned, or INT64_MAX. */
    GQueue put_off;     /* What came while it was frozen. */
    GPtrArray *workers; /* The places that hold its workers. */
} Server;

typedef struct {
    int count;
    int shards; /* 0 for SQLite. */
    Server *at[NODES_MAX];
} Nodes;

extern Nodes nodes;

void nodes_begin(int count, int shards);
/* It may be dead. */
Server *any_node(void);
/* Safe in the middle of the node's turn. */
void node_end(Server *node, NodeEnd end);
void node_freeze(Server *node, int64_t duration);
/* Empties its cache of all that may go, as a flood of other records would. */
void node_evict_records(Server *node);

/* Runs `handler` in the node's event loop, and then a turn. Never, if the node has died by then. */
void node_after(Server *node, int64_t delay, Handler handler, void *data);
/* The same for the engine's own work, which goes on until it is freed. */
void node_work_after(Server *node, int64_t delay, Handler handler, void *data);
/* Closes the worker in that place, which must last, and empties the place when the node ends. */
void node_adopt_worker(Server *node, Worker **place);

static inline bool node_serves(const Server *node)
{
    return node->is_listening && !node->is_dead;
}
