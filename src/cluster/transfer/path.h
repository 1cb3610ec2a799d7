/* Partitions that this node holds on two shards, and copies from one to the other. A path's shards and partitions never
 * change: when others are wanted, it is closed and another takes its place. */
#pragma once

#include "cluster/keeper.h"
#include "cluster/shards.h"
#include "cluster/transfer/transfer.h"

#include <stdatomic.h>

typedef enum {
    PATH_MIRROR,
    PATH_MOVE,
    PATH_CLEAN_UP, /* Nothing is copied. The target has what a move has left behind. */
} PathKind;

typedef enum {
    SOURCE,
    TARGET,
    SIDES
} Side;

/* In place of the cursor of an incoming partition: what the target has of it is not to be trusted. */
#define CURSOR_PURGE_FIRST (-1)
/* Or it is from another source's log, so the target may have records whose removal this one's does not tell of. */
#define CURSOR_SWEEP_FIRST (-2)

typedef struct Verifier Verifier;

typedef struct {
    Transfers *transfer;
    PathKind kind;
    Shard *shards[SIDES];
    Store *stores[SIDES]; /* Only from path_new_direct. */
    PartitionSet partitions;
    /* As they were when it was opened. */
    Tenure tenures[SIDES];
    int64_t epochs[PARTITIONS];
    atomic_bool is_closed;

    /* The event loop's. */
    GArray *fresh; /* Of Write: what the source has committed since the worker's latest job there. */
    /* The worker's, and the event loop's while the worker waits for it. */
    GArray *backlog; /* Of Write: what it had committed by then. */
    bool wants_writes;
    atomic_size_t write_bytes; /* Of both. */

    /* The worker's. */
    ChangeCursors cursors;      /* The target has all that lies before them. */
    ChangeCursors next;         /* The same once it has `pending`. */
    GArray *pending;            /* Of Change. */
    int64_t pending_at;         /* When they were read if they were the log's last, otherwise 0. */
    GHashTable *known;          /* Revisions that the target is known to have. */
    GHashTable *undated[SIDES]; /* See catch_up.c. */
    bool is_surveyed;           /* It knows which partitions to sweep. */
    PartitionSet unswept;
    ChangeCursors swept;   /* In the target's log. */
    bool may_have_notices; /* The target. */
    int64_t saved_at;
    int64_t saved_sum; /* Of the cursors. */
    int64_t due_at;
    int64_t failures; /* In a row. */
    Verifier *verifier;

    /* The worker's figures. */
    _Atomic int64_t copied;        /* Records that have had to be read, or may have. */
    _Atomic int64_t whole_at;      /* When the target last had everything, or 0. */
    _Atomic int64_t chasing_since; /* A comparison has had only newer changes left since then, or 0. */
    Text *problem;                 /* Under the transfer's mutex. */
} Path;

Path *path_new(Transfers *transfer, PathKind kind, Shard *source, Shard *target, PartitionSet partitions);
/* For images between two stores that this thread may call itself. It has no worker, shards or log. */
Path *path_new_direct(Store *source, Store *target, PartitionSet partitions);
Path *path_ref(Path *path);
void path_unref(Path *path);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Path, path_unref)
GPtrArray *path_array_new(void);
PartitionSet paths_partitions(const GPtrArray *paths);

#define FOR_EACH_PATH(path, paths)                                                                                     \
    for (Path * (path), **path##_at = (Path **)(paths)->pdata, **path##_end = path##_at + (paths)->len;                \
         path##_at != path##_end && ((path) = *path##_at) != NULL; path##_at++)

/* Whether the roster still gives a partition to this node in that state, as it did when the path was opened. */
bool path_holds(const Path *path, Side side, const Roster *roster, unsigned partition);

GArray *write_array_new(void);

/* A bounded table from addresses to revisions, with 0 for a record that is gone. When it is full it forgets them all.
 */
GHashTable *revisions_new(void);
void revisions_note(GHashTable *revisions, const Address *address, int64_t revision);
/* 0 if it has none. */
int64_t revisions_find(GHashTable *revisions, const Address *address);
bool revisions_have(GHashTable *revisions, const Address *address);
/* Whether it has that change's revision or a later one of the same life, or for a notice that the record is gone. */
bool revisions_cover(GHashTable *revisions, const Change *change);
