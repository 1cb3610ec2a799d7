/* A worker as the engine's own files see it. */
#pragma once

#include "engine/internal.h"
#include "engine/work/fetches.h"

typedef struct Search Search;

struct Queue {
    Feed *feed;
    CreditKind kind;
    GPtrArray *workers;
    GPtrArray *versioned; /* Of the queue of runs without a version: those workers that have a list of versions. */
    int64_t polled_until; /* It counts as served until then. */
    GList link;           /* In `busy_queues` while it may have work. Its data is NULL otherwise. */
};

/* How a worker claims the tasks of one queue. */
typedef struct {
    TaskOptions options;
    int64_t lease;
} Terms;

struct Worker {
    Engine *engine;
    const WorkerOps *ops;
    void *owner;
    grefcount references;
    uint64_t id;
    Text *space;
    Text *name;
    Text *label;
    Text *build;
    bool rehearses;
    int64_t connected_at;
    GArray *versions;
    GPtrArray *tasks;
    int64_t lease;
    GHashTable *queues; /* Each Queue that it serves, to its Terms. */
    int64_t credit[CREDIT_KINDS];
    size_t offers;
    size_t promised_bytes; /* Of the offers that wait for their commit. */
    bool is_taking;
    bool is_draining;
    bool is_closed;
    int64_t next_new_run;
    HintKey suspect; /* The latest turn that it was to have to itself. */
    Holder *holder;
    GList new_link; /* In `new_workers` until its queues have been looked at. Its data is NULL otherwise. */

    bool is_fetch;
    bool has_tasks;
    int64_t timers_time; /* It waits for the timers that are due by then, unless this is 0. */
    Search *search;      /* Set if it does not take just any task. */
};

/* workers.c */
Worker *worker_ref(Worker *worker);
void worker_unref(Worker *worker);
bool worker_is_reachable(const Worker *worker);
/* Whether it can be offered a task. */
bool worker_has_room(const Worker *worker);
void worker_note_settled(Worker *worker);
void worker_be_new(Worker *worker);
void worker_stop_being_new(Worker *worker);

/* dispatch.c */
void worker_serve_group(Worker *worker, Text *group, CreditKind kind, Terms terms);
void dispatch_note_closed(Worker *worker);
/* Whether it still waits for one of its queues to be read from the store. */
bool dispatch_awaits_queues(const Worker *worker);
/* One of the agents that serve the queue and rehearse, picked by `turn`, or NULL. */
Worker *dispatch_find_rehearser(const Engine *engine, const Text *group, uint64_t turn);

/* offers.c. `group` and `key` are the hint that was taken for it; `group` is NULL if there was none. */
void offer_task(Worker *worker, const Text *group, const HintKey *key, const Terms *terms);
void offer_turn(Worker *worker, const Text *group, const HintKey *key);
/* Hands it a task that it holds already. `key` is from its GROUP_LEASE_HOLDS. */
void offer_task_again(Worker *worker, const HintKey *key);

/* fetches.c. Offers a fetch what there is for it. Returns false if it must be called again. */
bool fetch_look(Worker *worker);
void fetch_look_again(Worker *worker);

/* search.c */
Search *search_new(Worker *worker, const Criteria *criteria);
void search_free(Search *search);
/* Offers what it has found. Returns false while it is scanning. */
bool search_take(Search *search);
/* Whether the task at the front of its queues is the one that it would find, as far as memory can tell. */
bool search_wants_first(const Search *search, const HintKey *key);
bool search_wants(const Search *search, const Record *record, const Step *task);
/* The hint has been added to one of its queues. */
void search_note_hint(Search *search, const Hint *hint);
void search_rewind(Search *search);

/* suspects.c. Keys are those of decisions' hints. */
void suspects_note_offer(Worker *worker, const HintKey *key);
void suspects_forget(Engine *engine, const HintKey *key);
/* Whether the worker must get no other turn for now. */
bool suspects_occupy(const Worker *worker);
void suspects_note_closed(const Worker *worker);

/* rehearsal.c. Passes what it was asked on to another agent. */
void rehearsals_note_closed(Worker *worker);

/* leases.c */
void leases_note_closed(Worker *worker);
