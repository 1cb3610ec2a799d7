/* Real engines and one connection to the first of them, made afresh for each input, so that a finding repeats.
 * With two, the second holds three quarters of the partitions. */
#pragma once

#include "memory_store.h"
#include "target.h"

#include "api/connection/sessions.h"
#include "engine/cluster.h"
#include "search/search.h"

typedef struct Rig Rig;

typedef struct {
    MemoryStore store;
    Rig *rig;
    Engine *engine;
    Searcher *searcher;
    GQueue inbox; /* Of Text: the other's frames. */
} RigNode;

typedef struct {
    /* Each is optional. This one is called before a node gets a frame, and may call rig_deliver. */
    void (*on_frame)(Rig *rig, RigNode *node, const Text *frame);
    void (*on_write)(void *rig, const Write *write);
    void *context;
} RigWatcher;

struct Rig {
    RigWatcher watcher;
    Overlay overlay;
    RigNode nodes[2];
    int count;
    bool is_linked;
    int64_t now;
    int64_t steady;
    uint64_t dice;
    Load load;
    Sessions *sessions;
    int sockets[2];
};

void rig_start(Rig *rig, int count, RigWatcher watcher);
/* Lets the timers fall due first. */
void rig_stop(Rig *rig);

/* Both run the engines until all is quiet. The first takes the WebSocket's bytes, and the second one message of it. */
void rig_write(Rig *rig, const void *bytes, size_t size);
void rig_send(Rig *rig, const void *frame, size_t size);
/* A frame from the other node. If it is refused, the link closes. */
void rig_deliver(Rig *rig, RigNode *node, const void *frame, size_t size);

/* A script is a connection's frames in JSON, one on each line. The string "#KEY" stands for the id of the workflow "w"
 * with that key. Gives an array of Text: the lines that are JSON, in MessagePack. */
GPtrArray *script_frames(const Text *script);
/* Those of tests/fuzz/inputs/conversation.jsonl, borrowed. */
const GPtrArray *conversation(void);
void rig_converse(Rig *rig, const GPtrArray *frames);
