/* The event loop follows the rosters and opens paths (plan.c). One thread, the worker, does all that takes time, as
 * plain blocking code: it has the event loop post its jobs to the lanes, and waits for each. */
#pragma once

#include "base/error.h"
#include "base/limits.h"
#include "cluster/questions.h"
#include "cluster/transfer/path.h"
#include "engine/followers.h"
#include "engine/peers/surveys.h"

/* The first field of a question under TOPIC_TRANSFER. New ones go at the end. */
typedef enum {
    ORDER_PROGRESS, /* No order: a node tells the others its Progress. */
    ORDER_VERIFY,
    ORDER_REPAIR,
    ORDER_PREPARE, /* Like ORDER_REPAIR, but keeps its place for ORDER_FINISH. */
    ORDER_FINISH,
    ORDER_CARRY_TALLIES,
    ORDER_CARRY_LAST_TALLIES,
    ORDER_KINDS
} OrderKind;

typedef struct {
    OrderKind kind;
    Asker asker;
    PartitionSet wanted;
} Order;

typedef struct Reviewer Reviewer;

struct Transfers {
    Cluster *cluster;

    /* The event loop's. */
    Follower *follower;
    Path *path_of[PARTITIONS];
    GHashTable *editing; /* Shards whose edit by plan.c is under way. */
    PartitionSet moving;
    PartitionSet to_mirror;
    int64_t whole_at;  /* When its part of the mirror last had everything. */
    GHashTable *heard; /* The other nodes' latest progress. */
    uv_async_t call_bell;
    uv_timer_t ticker;
    uv_timer_t review_alarm;
    Reviewer *reviewer;

    /* Shared. */
    GThread *worker;
    GMutex mutex;
    GCond has_news;
    GPtrArray *paths; /* The event loop replaces it, and never changes it. */
    GQueue orders;
    void (*call)(void *data); /* What the worker wants of the event loop, until that has begun it. */
    void *call_data;
    bool is_working;
    bool is_waiting;
    atomic_bool is_stopping;
    _Atomic int64_t verified;
    _Atomic int64_t instances[SIDES];

    /* The worker's. */
    int64_t pause_ends_at; /* 0 unless it has paused partitions. */
    int64_t counted_at;
    int64_t finishes_at; /* No move is tried again before then. */
    GPtrArray *carried;  /* The sums that tallies.c has given the mirror, */
    int64_t carried_at;  /* and when. */
};

/* ---- On the event loop ---- */

/* plan.c */
/* Brings rosters and paths in line with what this node holds. */
void plan_follow(Transfers *transfer);
void plan_close_paths(Transfers *transfer, const Shard *shard, PartitionSet partitions);
/* The set of the mirror's shards, or 0 until all of them have answered. */
int64_t plan_mirror_set(const Transfers *transfer);
PartitionSet plan_cut_over(const Transfers *transfer);
PartitionSet plan_to_move(const Transfers *transfer);

/* repeat.c */
void repeat_note_write(void *transfer, const Write *write);
/* A job on that source has ended, so the writes up to here are those that it saw. */
void repeat_cut(Transfers *transfer, const Shard *source);

/* progress.c */
GHashTable *progress_table_new(void);
/* Starts the ticker, which stops by itself when there is nothing to copy. */
void progress_begin(Transfers *transfer);
void progress_hear(Transfers *transfer, NodeId node, Reading *fields);
/* Why the mirror cannot be reached, or NULL. */
Text *progress_mirror_fault(const Transfers *transfer);

/* orders.c */
void orders_receive(void *transfer, Asker asker, Reading *question);

/* review.c */
void review_stop(Transfers *transfer);
void reviewer_free(Reviewer *reviewer);

/* worker.c */
/* Starts the worker if need be, and tells it to look at the paths and orders. */
void worker_wake(Transfers *transfer);
void worker_begin_call(uv_async_t *call_bell);
void worker_resume(Transfers *transfer);

/* ---- On the worker. PAWL_ERROR_BUSY means that a path has been closed, or that the node is stopping. ---- */

/* worker.c */
/* Has the event loop call `begin`, and waits for worker_resume. */
bool worker_await(Transfers *transfer, void (*begin)(void *data), void *data, GError **error);
/* The same for a function that is done when it returns. */
bool worker_call(Transfers *transfer, void (*call)(void *data), void *data, GError **error);
/* The open paths of one kind that have any of `partitions`. */
GPtrArray *worker_paths(Transfers *transfer, PathKind kind, PartitionSet partitions);
/* Long work calls it often, so that all paths keep up. It fails once a pause has lasted too long. */
bool worker_tend(Transfers *transfer, GError **error);

/* visits.c */
/* Runs on a lane's thread, and so between its commits. It should take no longer than VISIT_TIME. */
typedef bool (*Visit)(Store *store, void *data, GError **error);
#define VISIT_TIME 10
#define VISIT_BYTES (8 * MIB)
/* What it reads from a source is confirmed to have been read under a living tenure. */
bool path_visit(Path *path, Side side, Visit visit, void *data, GError **error);
/* The same with a focus other than the path's partitions. */
bool path_visit_with(Path *path, Side side, PartitionSet focus, Visit visit, void *data, GError **error);
bool path_edit(Path *path, Side side, RosterEdit edit, void *data, GError **error);
/* Commits an array of Write on the target, notes the revisions that it then has, and empties the array. A conflict
 * is an error unless `may_conflict`. */
bool path_commit(Path *path, GArray *writes, bool may_conflict, GError **error);

/* Appends up to `limit` of the changes in one side's log of `focus` to an array of Change, and moves the cursors. */
bool path_read_log(Path *path, Side side, PartitionSet focus, ChangeCursors *cursors, size_t limit, GArray *changes,
                   GError **error);

/* repeat.c */
/* Brings the target to where the source was at the latest visit, if it had kept up until then. */
bool repeat_backlog(Path *path, GError **error);
/* The same up to now. */
bool repeat_all(Path *path, GError **error);
/* Lets go of the writes that are kept, and keeps none until the next visit to the source. */
void repeat_forget(Path *path);

/* copier.c */
/* A short round of whatever the path needs next. */
bool copier_step(Path *path, GError **error);
/* Goes on until the target has all that the source had when this was called. */
bool copier_catch_up(Path *path, GError **error);
/* Has those of the path's partitions purged and copied anew. That closes the path. */
bool copier_start_over(Path *path, PartitionSet partitions, GError **error);

/* sweep.c */
/* Removes, until `deadline`, records from the target whose notices the source has forgotten or never had. */
bool sweep_some(Path *path, int64_t deadline, GError **error);
/* Nobody follows the target's log. */
bool sweep_notices(Path *path, GError **error);
/* Takes off an array of Address those at which the source has a record. */
bool keep_strangers(Path *path, GArray *addresses, GError **error);

/* finish.c */
/* Verifies what has changed since the paths were verified, pauses them, and seals them if nothing differs. */
bool finish_paths(const GPtrArray *paths, Findings *findings, GError **error);
/* Verifies and finishes a move's path, or begins its repair. */
bool finish_move(Path *path, GError **error);

/* tallies.c */
/* Makes the mirror's charts those of the stores. Call it before the first seal, and with `is_last` after the last. */
bool tallies_carry(Transfers *transfer, bool is_last, GError **error);
/* The same for a path from path_new_direct, whose target has none. */
bool tallies_copy(Path *path, GError **error);

/* orders.c */
void orders_serve(Transfers *transfer, const Order *order);
