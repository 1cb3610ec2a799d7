/* The engine: it loads records, steps them, commits the changes in batches, and only then releases replies and work.
 * One thread at a time calls it. It has no sockets or clock of its own, and does nothing between calls of engine_turn.
 */
#pragma once

#include "core/step.h"
#include "engine/store_thread.h"

typedef struct Engine Engine;
/* A running server. Positive, and new at each start. */
typedef int64_t NodeId;

typedef struct {
    void *context;
    int64_t (*now)(void *context);    /* Milliseconds since 1970: the time that workflows live in. */
    int64_t (*steady)(void *context); /* Milliseconds that never jump: for leases and pauses. */
    void (*random)(void *context, void *bytes, size_t size);
    /* Called from the store's thread to ask for a turn. If NULL, the store is called from engine_turn itself. */
    void (*wake)(void *context);
    int64_t event_hold;
    NodeId node;
    /* Sends a frame over an open link. Optional on a node that has none. */
    void (*send)(void *context, NodeId node, const GString *frame);
    int64_t receipt_life; /* Of the commands of an instance that has been removed. */
    unsigned threads;     /* How many may step records at once. 0 is as 1. */
} EngineHost;

/* Follows the messages that some requests post to other records, and those that these lead to. Its owner holds it from
 * errand_begin until it has no more requests under way, and then calls errand_release. */
typedef struct Errand Errand;
struct Errand {
    /* They have all been delivered, or must wait because the store fails or the engine stops. */
    void (*done)(void *context);
    void *context;
    size_t holds;
    int64_t deadline;
};

void errand_begin(Errand *errand, void (*done)(void *context), void *context);
void errand_release(Errand *errand);

/* A command on its way. The caller keeps it alive until `done`, and then clears it with request_clear. */
typedef struct Request Request;
struct Request {
    Command command;
    /* A read that is answered only once its run has finished. */
    bool watches;
    /* Optional. With it, a watch also ends once this is false. It is asked whenever an update has been answered. */
    bool (*must_wait)(Request *request, const Record *record);
    /* The worker that a decision or a result comes from. It has the first call on the task that follows. */
    uint64_t worker;
    /* Optional. Asked just before the step; false refuses the request as busy. */
    bool (*admit)(Request *request);
    /* Optional. Sees the record, which may be empty, just before the step. False refuses the request with `error`. */
    bool (*vet)(Request *request, const Record *record, GError **error);
    /* An answer from a copy that is out of date would do no harm, so one that changes nothing needs no commit. */
    bool trusts_memory;
    /* It may be stepped again, with its callbacks, if its write meets a conflict. */
    bool may_repeat;
    /* It takes work for a worker of this node, which will soon want the record again. */
    bool keeps_record;
    Errand *errand; /* Optional. */
    /* Optional. Sees the run that the verdict names, to prepare an answer. The commit may still fail. */
    void (*inspect)(Request *request, const Record *record);
    /* The verdict is final and what it rests on is on disk. Called from engine_turn, never from engine_submit. */
    void (*done)(Request *request);
    Verdict verdict;

    GList link;
    uint8_t repeats;
    bool is_parked;
    bool has_parked;
    bool needs_archive;
    bool needs_spreading; /* See knowledge.h. */
    bool is_unused;       /* Its address has just been made up, so there is nothing to load. */
    bool may_move;        /* See starts.h. */
};

typedef struct {
    uint64_t commits;
    uint64_t writes;
    uint64_t failed_commits;
    uint64_t removed_runs; /* By a rule. */
    uint64_t archived_runs;
    uint64_t erased_runs; /* On request. */
    uint64_t removed_events;
    uint64_t failed_sweeps;
    size_t cached_records;
    size_t cached_bytes;
    bool is_ready;
    PartitionSet served;
    uint64_t note_changes; /* Rises when a note in those partitions comes or goes. */
} EngineStatus;

/* See cluster.h for its stores. */
Engine *engine_new(const EngineHost *host);
/* Hands out no more work, and ends the watches. Go on calling engine_turn until engine_is_idle. */
void engine_stop(Engine *engine);
bool engine_is_idle(const Engine *engine);
void engine_free(Engine *engine);
/* For when it has been quiet: lets go of the records that it only keeps for speed. */
void engine_shrink(Engine *engine);

/* Does all that can be done now. Returns the milliseconds until it needs another turn, or -1 for none. */
int64_t engine_turn(Engine *engine);

/* While this is on, batches follow the time that they really take. A turn may then keep a brief one from the store's
 * thread, since waking that and being woken would take as long. So the host must ask for those before it sleeps. */
void engine_tune_batches(Engine *engine, bool tunes);
/* The store's thread that the latest turns have kept jobs from, for store_thread_run_kept, or NULL. */
StoreThread *engine_take_kept_jobs(Engine *engine);

/* Requests for one record are stepped in the order of these calls. */
void engine_submit(Engine *engine, Request *request);
/* Stops a request from waiting for its run's end. It is answered with the run as it is, or else as busy. */
void engine_end_watch(Engine *engine, Request *request, bool wants_answer);
void request_clear(Request *request);

/* Runs a job that only reads. It sees every write that has been acknowledged. In a cluster its store is a view (see
 * peers/view.h), and it ends in no order with commits or with other jobs. */
void engine_run(Engine *engine, Job *job);

/* Returns true if this node is catching up with deployments and pauses that it may have missed while it was cut off.
 * It then calls `done`, with no error and within a second. */
bool engine_await_catching_up(Engine *engine, void (*done)(void *data, const GError *error), void *data);

/* Calls `changed` soon after each commit that touches a namespace, and when its workers come or go, on any node. That
 * costs the others work, so set it back to NULL while nobody watches. When partitions move, go down or return, `space`
 * is NULL, since any answer may gain or lose a part. */
void engine_on_change(Engine *engine, void (*changed)(void *data, const Text *space), void *data);
bool engine_is_paused(const Engine *engine, const Text *space, const Text *workflow);
/* Whether a worker takes from that group of tasks or decisions, or has polled it lately. */
bool engine_serves(const Engine *engine, const Text *group);

/* For an address that may lie anywhere: takes it to a partition whose shard is not down, if there is one. */
void engine_avoid_outage(const Engine *engine, Address *address);

/* Calls `ring` after `delay`, or as soon as the engine is stopping. */
void engine_after(Engine *engine, int64_t delay, void (*ring)(void *data), void *data);
int64_t engine_now(Engine *engine);
/* A command id for a caller that gave none. */
Text *engine_make_id(Engine *engine);
EngineStatus engine_status(const Engine *engine);
/* The status's `writes`, without the cost of the rest. */
uint64_t engine_count_writes(const Engine *engine);
