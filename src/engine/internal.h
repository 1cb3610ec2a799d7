/* What the engine's files share. */
#pragma once

#include "base/error.h"
#include "bpmn/catalog/catalog.h"
#include "core/step_tallies.h"
#include "engine/cache.h"
#include "engine/engine.h"
#include "engine/feed.h"
#include "engine/lanes.h"
#include "engine/meters.h"
#include "engine/pauses.h"
#include "engine/peers/inquiries.h"
#include "engine/peers/knowledge.h"
#include "engine/peers/loans.h"
#include "engine/peers/readers.h"
#include "engine/sweeps.h"
#include "engine/work/workers.h"

/* The pause before anything that the store has failed is tried again. */
#define RECOVERY_PAUSE 250

typedef struct Queue Queue;
typedef struct Holder Holder;
typedef struct Readers Readers;
typedef struct CommonKnowledge CommonKnowledge;
typedef struct Inquiries Inquiries;
typedef struct Sweepers Sweepers;
typedef struct Gates Gates;
typedef struct Audit Audit;
typedef struct Stepper Stepper;

struct Engine {
    EngineHost host;
    int64_t latest_time;
    bool is_stopping;
    bool is_informed; /* It has read the catalogs and pauses, at least once. */
    GSequence *alarms;
    bool must_go_on; /* Something has changed that this turn may have looked at already. */
    EngineStatus status;
    Meters meters;
    void (*committed)(void *data, const Write *write);
    void *committed_data;

    /* lanes.c */
    GPtrArray *lanes;
    Lane *served_by[PARTITIONS];
    Route routes[PARTITIONS];
    NodeId holder_of[PARTITIONS]; /* Whom to ask: a linked peer, NODE_HERE, NODE_DOWN, or 0 between nodes. */
    size_t uses[PARTITIONS];      /* The slots and loans that a release must wait for. */
    GQueue releases;

    /* batches.c */
    bool tunes_batches;
    Lane *lane_with_kept_jobs;

    /* slots.c */
    Cache cache;
    GQueue stranded; /* Slots whose partition is between nodes. */
    int64_t next_asking;
    StepNames step_names;
    uint32_t last_life;

    /* followers.c */
    GQueue followers;

    /* peers.c, borrower.c and lender.c */
    GHashTable *peers;
    GQueue to_forward;
    size_t awaited_answers;
    GHashTable *loans;
    GQueue stirred_loans;
    GQueue loan_shelf;
    size_t loan_shelf_bytes;

    /* readers.c, inquiries.c and studies.c */
    Readers *readers;
    Inquiries *inquiries;
    const StudyOps *study_ops;

    /* changes.c */
    void (*changed)(void *data, const Text *space);
    void *changed_data;
    size_t interested_peers;
    GHashTable *changed_spaces; /* Those that they have yet to be told of. */

    /* roll_calls.c, and the files of knowledge.h */
    GHashTable *roll_calls;
    int64_t last_roll_call;
    CommonKnowledge *common;
    bool has_knowledge;
    GHashTable *copied;
    GHashTable *gone_definitions;

    /* watches.c */
    GHashTable *watches;
    GHashTable *watchers;
    bool has_loose_watches;

    /* requests.c */
    GQueue ready; /* Requests whose verdict is final. */

    /* stepping.c */
    Stepper *stepper;

    /* timers.c and outbox.c */
    Feed *wakes;
    GQueue wakings;
    Feed *outboxes;
    GHashTable *couriers;
    GTree *lent_outboxes[2]; /* The newer and the older of the hints that are left to the peers that wrote them. */
    bool will_age_outboxes;
    bool will_rewind_outboxes;
    bool awaits_mending; /* A message waits for a damaged record. */

    /* errands.c */
    GTree *followed;
    bool will_abandon_errands;

    /* work/ */
    GHashTable *queues;
    GHashTable *code_workflows; /* See Knowledge. */
    GHashTable *open_turns;     /* See suspects.c. */
    GQueue busy_queues;
    GQueue new_workers;
    uint64_t last_worker;
    uint64_t last_offer;
    bool will_sweep;
    bool will_wake;
    bool will_age_handed;
    NodeId senders[PARTITIONS]; /* The peer that has last handed over a hint of each. */
    GQueue previews;
    GHashTable *canvasses;
    int64_t last_canvass;
    GHashTable *asks; /* Those that are with an agent, by ticket. */
    int64_t last_ask;

    /* leases.c */
    GHashTable *holders;
    int64_t next_lease_check; /* 0 for none. */
    PartitionSet graced;      /* Those whose agents have been given time to come back. */

    /* catalogs.c and retiring.c */
    GHashTable *catalogs; /* By namespace. */
    Catalog *no_catalog;
    GHashTable *chores;   /* The one that each namespace has under way. */
    GHashTable *retiring; /* See Knowledge. Each has the number of its removals. */
    GQueue own_retiring;  /* The arrays of ids that this node's removals are about. */

    struct Damages *damages; /* See damage/damage.h. */
    Gates *gates;            /* See gates/keepers.h. */
    Sweepers *sweepers;      /* See retention/sweeper.h. */
    Audit *audit;            /* See audit/audit.h. */

    /* sweeps.c, pauses.c and rehearsal.c */
    Worker *job_worker;
    const SweepOps *bulk_ops;
    void *bulk_context;
    GHashTable *pauses;     /* By namespace, the versions by workflow. */
    GHashTable *rehearsing; /* Batches that are with an agent, by number. */
    int64_t last_rehearsal;
};

/* engine.c */
int64_t engine_steady(const Engine *engine);
/* Counts the groups that begin with `prefix`, a literal. For as long as the store fails, `use` gets NULL and it tries
 * again. */
void engine_read_groups(Engine *engine, const char *prefix, void (*use)(Engine *engine, const GArray *groups));
/* Takes the command, and repeats it for as long as the store fails. */
void engine_insist(Engine *engine, Command command);
/* A change that one of this node's lanes has committed, for itself or for a guest. */
void engine_note_hint(Engine *engine, const HintChange *change, bool is_guest);
/* A change that this node has made to a borrowed record, once that is committed. */
void engine_note_forwarded_hint(Engine *engine, const HintChange *change);

/* slots.c. A slot may be gone after any of these but slot_recall, slot_line_up and slot_begin_write. */
void slots_init(Engine *engine);
/* For a slot that lacks its record and has requests. */
void slot_acquire(Engine *engine, Slot *slot, bool is_unused);
/* It asks again in a moment. */
void slot_strand(Engine *engine, Slot *slot);
void slot_take_own_loan(Engine *engine, Slot *slot, Lane *lane, const Grant *grant);
/* The ends of slot_acquire. The first takes the record. */
void slot_arrive(Engine *engine, Slot *slot, Record *record);
void slot_fail(Engine *engine, Slot *slot, const GError *error);
/* Call it after each use of a slot. */
void slot_rest(Engine *engine, Slot *slot);
void slot_recall(Engine *engine, Slot *slot);
void slot_line_up(Engine *engine, Slot *slot);
/* Returns whether there is a write. Otherwise the slot only wants a proof, and is accepted with NULL. */
bool slot_begin_write(Engine *engine, Slot *slot, int64_t now, Write *write);
void slot_accept_write(Engine *engine, Slot *slot, const Write *write);
/* The record in memory is ahead of the store, so all that rests on it is refused or repeated. `write` may be NULL.
 * `unknown` says why the outcome is not known, and is NULL for a conflict. */
void slot_reject_write(Engine *engine, Slot *slot, const Write *write, const char *unknown);
/* Returns when to call it again, or 0. */
int64_t slots_ask_again(Engine *engine);
void slots_note_moves(Engine *engine);

/* watches.c */
void watches_init(Engine *engine);
void watches_clear(Engine *engine);
/* Whether the request has yet to see what it watches for. */
bool watches_must_wait(Request *request, const Record *record);
void watches_park(Engine *engine, const Slot *slot, Request *request);
/* Parks it without taking the record from whoever is at work on it, if this node's older copy shows the run open. */
bool watches_park_on_copy(Engine *engine, const Slot *slot, Request *request);
/* The slot's run has ended or answered an update, and its next write says so. */
void watches_answer(Engine *engine, Slot *slot);
/* One of this node's lanes has committed a run's end, or may have. */
void watches_note_end(Engine *engine, const Address *address, bool is_guest, bool is_sure);
void watches_note_moves(Engine *engine);
void watches_note_closed(Engine *engine, NodeId node);
void watches_end_all(Engine *engine);
void receive_watch(Peer *peer, Reading *fields);
void receive_nudge(Peer *peer, Reading *fields);

/* requests.c */
/* Answers the requests that are ready. Returns whether there were any. */
bool requests_release(Engine *engine);
/* Attaches a request that has no command to the slot's next write. */
void requests_attach(Engine *engine, Slot *slot, Request *request);
/* Calls `done`, later, once all that has been stepped so far is in the store or has failed. */
void requests_await_writes(Engine *engine, void (*done)(void *data), void *data);
void requests_fail(Engine *engine, GQueue *requests, const GError *error);

/* stepping.c */
void stepping_init(Engine *engine);
void stepping_clear(Engine *engine);
/* Steps a held slot's waiting requests, at once or in the next rounds. The slot may be gone afterwards. */
void stepping_begin(Engine *engine, Slot *slot);
/* Steps a request that the slot's own step has led to, so that they share a write. Returns false for any other. */
bool stepping_take_nested(Engine *engine, Slot *slot, Request *request);
/* The slot is being given up, and its requests must wait for the record again. */
void stepping_withdraw(Engine *engine, Slot *slot);
bool stepping_is_due(const Engine *engine);
/* Runs rounds until none is due. Returns whether there were any. */
bool stepping_work(Engine *engine);

/* followers.c */
/* The lane has committed a removal, or may have. */
void followers_note_removal(Lane *lane);
/* A backup has read its log, and will soon want the notices that follow. */
void followers_note_backup(Lane *lane);
void followers_note_served(Lane *lane, PartitionSet partitions);

/* batches.c */
void batches_start(Engine *engine);

/* timers.c. Returns the time of the next wake, or 0. */
int64_t timers_fire(Engine *engine);
/* Whether all that was due by `time` is done, and committed. */
bool timers_have_fired(Engine *engine, int64_t time);

/* outbox.c */
void outbox_init(Engine *engine);
void outbox_clear(Engine *engine);
void outbox_send(Engine *engine);
void outbox_note_hint(Engine *engine, const HintChange *change, bool is_guest);
/* In a cluster a record's messages may be left to another node, or lie on a shard that goes down. So an errand needs a
 * courier here to look at them. */
void outbox_look_at(Engine *engine, const Address *sender);
/* See Effects. */
void outbox_start_successor(Engine *engine, const Record *record, int64_t number);

/* errands.c */
void errands_init(Engine *engine);
/* Holds the errand until a courier has taken the record's messages past the number `after`. */
void errands_follow(Engine *engine, Errand *errand, const Record *record, int64_t after);
/* The errand that follows a message, with a hold for the caller, or NULL. */
Errand *errands_take(Engine *engine, const Address *sender, int64_t number);
/* Stops waiting for a sender's messages before the number `before`. Returns whether any later ones are waited for. */
bool errands_pass(Engine *engine, const Address *sender, int64_t before);
/* Stops waiting for couriers. */
void errands_abandon(Engine *engine);

/* starts.c. Submits a start again at another address, if its key is in use and that is no refusal. */
bool starts_move(Engine *engine, Request *request);

/* dispatch.c */
void dispatch_init(Engine *engine);
void dispatch_begin(Engine *engine);
void dispatch_clear(Engine *engine);
void dispatch_work(Engine *engine);
/* With NULL, for all lanes. */
void dispatch_rewind(Engine *engine, const Lane *lane);
/* Any queue may have more than it has shown. */
void dispatch_look_again(Engine *engine);
/* Settles the workers that are still new. */
void dispatch_stop(Engine *engine);
void dispatch_note_hint(Engine *engine, const Hint *hint, bool added);
/* An agent's answer to a turn has been refused, or has not reached the store. The turn is offered again. */
void dispatch_note_refused_turn(Engine *engine, const Record *record);
void dispatch_note_failed_turn(Engine *engine, const Address *address);
/* Whether work has been waiting for the workers that serve that group. */
bool dispatch_is_behind(Engine *engine, const Text *group);
/* Claims a task that has just become ready in the same write, if a worker is free. `favourite` goes first. */
void dispatch_at_once(Engine *engine, const Slot *slot, const Step *task, uint64_t favourite);

/* leases.c */
void leases_init(Engine *engine);
void leases_note_rewind(Lane *lane);
/* One of this node's lanes has committed a claim under that group of GROUP_AGENT_HOLDS. */
void leases_note_hold(Engine *engine, Text *group);
void leases_check(Engine *engine);
void leases_abort(Engine *engine, Slot *slot, const Abort *abort);

/* sweeps.c */
void jobs_init(Engine *engine);

/* catalogs.c */
void catalogs_init(Engine *engine);
void catalogs_clear(Engine *engine);
/* Whether this node serves the partition of that namespace's catalog. */
bool catalogs_holds(const Engine *engine, const Text *space);
void catalogs_start_chores(Engine *engine);
/* A new reference to the catalog that a record holds. NULL for any other record. */
Catalog *catalogs_look(Engine *engine, Record *record);
/* Takes a catalog that the store is known to have. It does nothing for NULL, or for old news. */
void catalogs_note(Engine *engine, Text *space, Catalog *catalog);

/* retiring.c */
/* `ids` is an array of Text, which must last until it is set back. */
void retiring_set(Engine *engine, GPtrArray *ids, bool is_retiring);
void retiring_note_link(Peer *peer, bool is_open);
void receive_retiring(Peer *peer, Reading *fields);

/* changes.c */
void changes_init(Engine *engine);
void engine_note_change(Engine *engine, const Text *space);
void changes_note_link(Peer *peer, bool is_open);
void receive_interest(Peer *peer, Reading *fields);
void receive_changes(Peer *peer, Reading *fields);
