/* Which partitions this node serves, from which store, and where the others are. */
#pragma once

#include "engine/cluster.h"
#include "engine/models/value_index.h"
#include "engine/peers/studies.h"

struct Lane {
    Engine *engine;
    guint index; /* In the engine's `lanes`. */
    int64_t shard;
    StoreThread *thread;
    bool is_shared;
    PartitionSet served;
    /* Its store has failed. Its part of each feed stands still, and is rewound when the store works again. */
    bool is_recovering;

    /* batches.c */
    GQueue to_load;
    GQueue loans_to_load;
    GQueue dirty;
    GQueue guest_writes;
    bool is_loading;
    bool is_committing;
    double sync_time;      /* What even a small commit takes lately, in milliseconds. */
    size_t awaited_writes; /* The next commit waits for this many, */
    int64_t awaits_until;  /* but no longer than this. */
    bool has_loaded;       /* Since the latest commit began. */
    double load_time;
    double commit_time; /* Milliseconds that the latest of each took. */

    /* feed.c */
    size_t feed_reads;
    int64_t feed_deadline; /* For the next of those to end. */
    bool will_check_feed_reads;
    bool is_late; /* That has passed, so the feeds do not wait for it. */

    /* followers.c */
    bool may_have_notices;
    int64_t keeps_notices_until;
    bool is_forgetting;       /* Or it is about to. */
    bool has_news_of_notices; /* Since it last began to. */

    /* answers.c */
    GQueue askings;
    bool is_answering;

    ValueIndex *values;

    /* studies.c */
    Studies *studies;
    bool is_studying;
};

#define FOR_EACH_LANE(lane, engine)                                                                                    \
    for (Lane * (lane) = lane_at((engine)->lanes, 0); (lane) != NULL;                                                  \
         (lane) = lane_at((engine)->lanes, (lane)->index + 1))

static inline Lane *lane_at(const GPtrArray *lanes, guint index)
{
    return index < lanes->len ? lanes->pdata[index] : NULL;
}

/* Where a partition can be reached just now. With nothing set it is between nodes, and worth waiting for. */
typedef struct {
    Lane *lane;   /* This node serves it, */
    NodeId node;  /* or a peer does, */
    bool is_down; /* or its shard does not answer. */
} Whereabouts;

PartitionSet lanes_served_by_all(const Engine *engine);
bool lanes_have_shared(const Engine *engine);
Whereabouts lanes_locate(const Engine *engine, unsigned partition);
/* In place of a peer's id. */
#define NODE_HERE ((NodeId)-1)
#define NODE_DOWN ((NodeId)-2)
/* How long anything waits for a partition that is between nodes. */
#define ABSENCE_MAX (7 * SECOND)
/* What the engine took from that lane's part of its feeds may be lost: after a pause, derive it again from the store.
 */
void lane_recover(Lane *lane);

void lanes_init(Engine *engine);
/* Some partitions' whereabouts have changed. */
void lanes_note_moves(Engine *engine);
/* Returns whether a release has got further. Otherwise `deadline` is when to call it again, or 0. */
bool lanes_finish_release(Engine *engine, int64_t *deadline);
bool lanes_are_idle(const Engine *engine);
/* Whether this node serves partitions, and can write to none of them. */
bool lanes_are_failing(const Engine *engine);
