/* What the engine's files share. */
#pragma once

#include "base/error.h"
#include "bpmn/catalog/catalog.h"
#include "engine/cache.h"
#include "engine/engine.h"
#include "engine/feed.h"
#include "engine/work/workers.h"

/* The pause before anything that the store has failed is tried again. */
#define RECOVERY_PAUSE 250

typedef struct Queue Queue;
typedef struct Holder Holder;

struct Engine {
    EngineHost host;
    StoreThread *store;
    int64_t latest_time;
    bool is_stopping;
    bool is_recovering; /* The feeds stand still, and will then be rewound. */
    GSequence *alarms;
    EngineStatus status;
    void (*changed)(void *data, const Text *space);
    void *changed_data;

    /* requests.c */
    Cache cache;
    GQueue to_load;
    GQueue dirty;
    GQueue ready; /* Requests whose verdict is final. */
    GHashTable *watches;
    bool is_loading;
    bool is_committing;
    Effects effects[2]; /* A step may lead to a claim, or to a successor's start, which is one more step inside it. */
    size_t depth;

    /* timers.c and outbox.c */
    Feed *wakes;
    GQueue wakings;
    Feed *outboxes;
    GHashTable *couriers;

    /* errands.c */
    GTree *followed;

    /* dispatch.c */
    GHashTable *queues;
    GHashTable *code_workflows; /* See Knowledge. */
    GHashTable *open_turns;     /* See suspects.c. */
    GQueue busy_queues;
    GQueue new_workers;
    uint64_t last_worker;
    bool will_sweep;
    bool is_holding_back; /* An alarm is set, for the sake of new runs that wait. */

    /* leases.c */
    GHashTable *holders;
    int64_t next_lease_check; /* 0 for none. */

    /* catalogs.c */
    GHashTable *catalogs; /* By namespace. */
    Catalog *no_catalog;
    GHashTable *chores;   /* The one that each namespace has under way. */
    GHashTable *retiring; /* See Knowledge. Each has the number of its removals. */
    bool knows_catalogs;

    /* jobs.c, pauses.c and rehearsal.c */
    bool knows_pauses;
    Worker *job_worker;
    GHashTable *paused;
    GHashTable *rehearsing; /* Batches that are with an agent, by number. */
    int64_t last_rehearsal;
};

/* engine.c */
int64_t engine_steady(const Engine *engine);
/* Calls `ring` after `delay`, or as soon as the engine is stopping. */
void engine_after(Engine *engine, int64_t delay, void (*ring)(void *data), void *data);
/* Counts the groups that begin with `prefix`, a literal. For as long as the store fails, `use` gets NULL and it tries
 * again. */
void engine_read_groups(Engine *engine, const char *prefix, void (*use)(Engine *engine, const GArray *groups));
/* Takes the command, and repeats it for as long as the store fails. */
void engine_insist(Engine *engine, Command command);
/* What the engine took from its feeds may be lost: after a pause, derive it all again from the store. */
void engine_recover(Engine *engine);
void engine_note_change(Engine *engine, const Text *space);
void engine_note_hint(Engine *engine, const HintChange *change);

/* requests.c */
void requests_init(Engine *engine);
void requests_clear(Engine *engine);
/* Answers the requests that are ready. Returns whether there were any. */
bool requests_release(Engine *engine);
/* Attaches a request that has no command to the slot's next write. */
void requests_attach(Engine *engine, Slot *slot, Request *request);
/* Calls `done`, later, once all that has been stepped so far is in the store or has failed. */
void requests_await_writes(Engine *engine, void (*done)(void *data), void *data);
void requests_step_waiting(Engine *engine, Slot *slot);
void requests_fail(Engine *engine, GQueue *requests, const GError *error);
void requests_end_watches(Engine *engine);

/* batches.c */
void batches_start(Engine *engine);

/* timers.c. Returns the time of the next wake, or 0. */
int64_t timers_fire(Engine *engine);
/* Whether all that was due by `time` is done, and committed. */
bool timers_have_fired(Engine *engine, int64_t time);

/* outbox.c */
void outbox_send(Engine *engine);
/* See Effects. */
void outbox_start_successor(Engine *engine, const Record *record, int64_t number);

/* errands.c */
void errands_init(Engine *engine);
/* Holds the errand until a courier has taken the record's messages past the number `after`. */
void errands_follow(Engine *engine, Errand *errand, const Record *record, int64_t after);
/* The errand that follows a message, with a hold for the caller, or NULL. */
Errand *errands_take(Engine *engine, const Address *sender, int64_t number);
/* Stops waiting for couriers. */
void errands_abandon(Engine *engine);

/* starts.c. Submits a start again at another address, if its key is in use and that is no refusal. */
bool starts_move(Engine *engine, Request *request);

/* dispatch.c */
void dispatch_init(Engine *engine);
void dispatch_clear(Engine *engine);
void dispatch_work(Engine *engine);
void dispatch_rewind(Engine *engine);
/* Settles the workers that are still new. */
void dispatch_stop(Engine *engine);
void dispatch_note_hint(Engine *engine, const Hint *hint, bool added);
/* Whether work has been waiting for the workers that serve that group. */
bool dispatch_is_behind(Engine *engine, const Text *group);
/* Claims a task that has just become ready in the same write, if a worker is free. `favourite` goes first. */
void dispatch_at_once(Engine *engine, const Slot *slot, const Step *task, uint64_t favourite);

/* leases.c */
void leases_init(Engine *engine);
void leases_check(Engine *engine);
void leases_abort(Engine *engine, Slot *slot, const Abort *abort);

/* jobs.c */
void jobs_init(Engine *engine);

/* catalogs.c */
/* Reads them at once, before the store has its thread. Call the job's `done` when the engine is whole. */
Job *catalogs_init(Engine *engine, Store *store);
void catalogs_clear(Engine *engine);
/* For when a commit of a catalog is unknown. */
void catalogs_read(Engine *engine);
/* A new reference to the catalog that a record holds. NULL for any other record. */
Catalog *catalogs_look(Engine *engine, Record *record);
/* Takes a catalog that the store is known to have. It does nothing for NULL. */
void catalogs_note(Engine *engine, Text *space, Catalog *catalog);

/* pauses.c */
void pauses_init(Engine *engine);
/* Also for when a commit of a pause is unknown. */
void pauses_read(Engine *engine);
void pauses_note(Engine *engine, Text *group, bool is_paused);
