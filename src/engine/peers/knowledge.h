/* What every node must know: the catalogs, and which workflows are paused. Nodes never tell each other what these are,
 * only which partitions to read again. Each has a version that only rises, so reads may end in any order. */
#pragma once

#include "engine/cache.h"
#include "engine/peers/roll_calls.h"

static inline bool record_is_common(const Record *record)
{
    return record->kind == RECORD_PAUSE || (record->kind == RECORD_CATALOG && !record_is_copy(record));
}

void knowledge_init(Engine *engine);
void knowledge_clear(Engine *engine);
void knowledge_begin(Engine *engine);
bool knowledge_has_begun(const Engine *engine);

/* Has each node read again what lies in that partition. `done` is optional. */
void knowledge_spread(Engine *engine, unsigned partition, Done done, void *data);
/* For a request that has just been stepped on a catalog or a pause. It is done once each node knows of it. */
void knowledge_spread_request(Engine *engine, Request *request);
/* Whether there is anyone to tell, or any copy to keep. */
bool knowledge_is_shared(const Engine *engine);
/* Has this node read again, and bring its copies up to date. */
void knowledge_learn(Engine *engine, PartitionSet partitions, Done done, void *data);
/* The same in the background, as soon as the partitions can be reached. */
void knowledge_doubt(Engine *engine, PartitionSet partitions);
void knowledge_note_link(Engine *engine, bool is_open);

/* lessons.c: one read of some partitions' catalogs and pauses. */
typedef struct {
    PartitionSet unread;   /* What has failed, or has been read only from copies. */
    bool is_usable;        /* Copies have stood in for all of that. */
    const GError *error;   /* Set if anything is unread. */
    const GPtrArray *lost; /* Of Text: the namespaces whose catalogs are damaged. May be NULL. */
} Learned;

void lesson_begin(Engine *engine, PartitionSet partitions, void (*done)(void *data, const Learned *learned),
                  void *data);

/* copies.c: the lowest partition of each shard has a copy for each namespace, which its holder keeps up to date. So a
 * node that starts while a shard is down can serve the others. */
/* None if there is only one shard. */
PartitionSet copies_partitions(const Engine *engine);
/* `done` may be called from inside this. It gets the partitions whose copies have failed. */
void copies_update(Engine *engine, void (*done)(void *data, PartitionSet failed), void *data);

/* definitions.c */
/* Whether the slot's record names a definition that may be newer than this node's catalog. */
bool definitions_are_lacking(Engine *engine, const Slot *slot);
/* Reads the catalog again, and then acquires the slot or fails it. It must have been given up. */
void definitions_await(Engine *engine, Slot *slot);
