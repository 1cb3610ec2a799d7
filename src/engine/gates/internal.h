/* A keeper's memory. It follows hints, and can be built again from them and from the ledgers.
 *
 * One rule makes the limits hold: the keeper's passes include all that the store has or can still get. A pass is
 * counted from before it is granted, and dropped only when a commit has shown that it is gone. */
#pragma once

#include "core/hints.h"
#include "engine/gates/gates.h"
#include "engine/gates/keepers.h"
#include "engine/internal.h"
#include "engine/notes.h"
#include "engine/queries.h"

#define LEDGER_TOPIC "gates"
#define LINE_QUEUE (LINE_FIRST_KEY - 1)
/* Of each gate: passes that no worker has claimed. They must all fit in its ledger. */
#define UNCLAIMED_MAX 1024

typedef struct Keeper Keeper;
typedef struct Gate Gate;

/* Where a namespace's keeper is. */
typedef struct {
    Text *space;
    unsigned partition;
    Keeper *keeper; /* Set if that is here. */
} Post;

struct Gates {
    GHashTable *posts;
    bool has_upheaval;
    GHashTable *questions; /* See reports.c. */
    int64_t last_question;
};

/* The counters of a gate: one table for each KeyUse, and then one for queues. */
#define QUEUE_USE KEY_USES
#define COUNTER_USES (KEY_USES + 1)

/* One key of one gate. It lasts while it has lines or is used. */
typedef struct {
    int64_t key;
    int64_t used;
    int64_t lines;
    Gate *gate;
    unsigned use;
    bool has_had_turn; /* These two are of a share. */
    double last_tag;
    GTree *parked; /* Lines that wait for it to have room, or NULL. */
    GTree *ranks;  /* Where its order counts: its lines, by `rank`. */
    Text *queue;   /* Of a queue: the group that its tasks have once they are admitted. */
} Counter;

/* The starts that still count towards a rate. */
typedef struct {
    GArray *spends; /* Of Spend, oldest first from `first`, or NULL. */
    guint first;
} Window;

typedef struct {
    int64_t time;
    Counter *counter; /* Optional. */
} Spend;

/* The tasks or runs that wait with the same keys. Only its front is in memory. */
typedef struct {
    Text *group;
    Gate *gate;
    Counter *counters[COUNTER_USES];
    GArray *front;   /* Of HintKey, in order. */
    HintKey horizon; /* `front` lacks nothing up to here, */
    HintKey bound;   /* and takes what is added up to here. They differ during a read. */
    HintKey proven;  /* See fronts.c. */
    bool is_being_read;
    bool is_read_void;
    GList read_link; /* Its data is NULL unless it waits for a read. */

    GTree *tree;   /* The gate's `ready`, or a counter's `parked`, if it has a head. */
    int64_t order; /* That of its head, when it went there. */
    double tag;    /* Its turn among those of its priority, or 0 until it has one. */
    bool is_fresh; /* Its share has just come, and so need not wait behind the others' backlog. */
    bool is_ranked;
    HintKey rank; /* Its head, or while that is unknown the least that it could be. */
} Line;

typedef struct {
    Address address;
    int64_t item;
} PassId;

typedef enum {
    GRANT_INTENDED,
    GRANT_IN_LEDGER, /* The ledger's write is under way. */
    GRANT_DUE,       /* Its COMMAND_ADMIT is to be sent, or sent again. */
    GRANT_SENT,
    GRANT_MADE,
} GrantStage;

typedef enum {
    BREAKER_CLOSED,
    BREAKER_OPEN,
    BREAKER_RELEASING
} BreakerState;

typedef struct {
    NoteChange change;
    Keeper *keeper;
    Text *name;
    const Policy *policy; /* One with no limits, if it has none. */
    int64_t busy;
    int64_t unclaimed;
    Window window;

    BreakerState state;
    int64_t failures; /* In a row. */
    int64_t failed_at;
    int64_t answered_at;
    int64_t changed_at;
    int64_t probes;
    double next_start; /* Of a probe, or at the pace of the release. */
    int64_t held_back_at;
    Text *note; /* What the store should have. */
    bool is_note_dirty;
    bool is_note_writing;
} Dependency;

typedef struct {
    PassId id;
    Gate *gate;
    Dependency *dependency;
    Counter *key;  /* While it counts towards that key's concurrency. */
    Counter *rate; /* These three while it is unclaimed. Only its own keeper knows the last two. */
    Counter *share;
    Counter *queue;
    PassState state;
    GrantStage grant;
    bool may_have_run; /* A grant that is refused may be the repeat of one that was made. */
    bool is_fresh;
    bool is_probe;
    bool is_recalled;
    bool is_gone;
    uint32_t census; /* The latest during which it was heard of. */
    int64_t since;   /* When its state began. */
    int64_t queue_time;
    int64_t queued_at; /* When it was heard to be in the queue, or 0. */
    GList link;        /* In the gate's `unclaimed`, or the keeper's `doubts`. Its data is NULL otherwise. */
} Pass;

typedef struct {
    NoteChange change;
    bool is_writing;
    bool is_sealing;
    int64_t due;    /* When it must be written, or 0. */
    GArray *spends; /* Of LedgerSpend: those that no sealed page has. */
    GQueue pages;   /* Of LedgerPage, oldest first. */
    int64_t last_page;
} Ledger;

struct Gate {
    Ledger ledger;
    Keeper *keeper;
    PolicyKind kind;
    Text *name;
    Text *group;          /* Of its passes. */
    const Policy *policy; /* One with no limits, if it has none. */
    Dependency *dependency;
    GHashTable *counters[COUNTER_USES];
    size_t line_count;
    GTree *ready; /* Lines that have a head, and no key that is known to be full. The best is first. */
    double clock; /* The tag that has last been served. */

    int64_t busy;
    GQueue unclaimed;
    bool has_grants_due;
    bool may_have_excess; /* See recalls.c. */
    int64_t inspected_at;
    size_t depth;      /* How many may be unclaimed, where shares must stay fair. */
    size_t overtakers; /* Fresh passes that have gone ahead since another was claimed. */
    Window window;
    Window key_window;

    int64_t shape; /* See review.c. */
    int64_t reviewed_shape;
    bool is_being_reviewed;
    uint32_t needed_census; /* It admits nothing until that one is whole. */
    GList link;
};

struct Keeper {
    Engine *engine;
    Text *space;
    Catalog *catalog;
    bool is_shared; /* Its store is. */
    bool is_retired;
    bool is_loading;
    bool is_loaded;
    bool is_stirred;
    int64_t now;
    int64_t due;
    int64_t next_look;  /* The same for what only looks whether agents have come or gone. */
    int64_t calm_until; /* What has failed is not tried again before this. */

    GHashTable *gates; /* By their group. */
    GQueue turns;      /* The same, in the order in which they are asked. */
    GHashTable *dependencies;
    GHashTable *lines;
    GQueue to_read;
    bool is_reading;
    GHashTable *passes;
    size_t ungranted;
    GQueue doubts;

    bool wants_census;
    int64_t next_census;   /* Not before this. */
    uint32_t census;       /* The latest that has begun. */
    uint32_t whole_census; /* The latest that has reached all partitions. */
    GHashTable *dropped;   /* The ids of the passes that have gone during the one under way. NULL if none is. */
};

/* Why nothing more is admitted. See gates_report. */
typedef struct {
    const char *reason;
    int64_t limit;
    int64_t period;
    const Dependency *dependency;
    int64_t until;
} Wait;

/* keepers.c. What is under way holds a reference, and does nothing more once its keeper is retired. */
Post *post_use(Engine *engine, Text *space);
/* NULL if the keeper is here, or nowhere. */
Peer *post_peer(const Engine *engine, const Post *post);
Keeper *keeper_ref(Keeper *keeper);
void keeper_unref(Keeper *keeper);
/* Whether it is still in office. It then also gets a turn, and the time. */
bool keeper_resume(Keeper *keeper);
/* For the moment of a write, which a former keeper must not make. */
bool keeper_check_office(const Keeper *keeper, GError **error);
void keeper_wake_at(Keeper *keeper, int64_t time);
void keeper_look_at(Keeper *keeper, int64_t time);
void keeper_note_failure(Keeper *keeper);
bool keeper_is_calm(Keeper *keeper);
Gate *gate_use(Keeper *keeper, PolicyKind kind, Text *name);
/* For the group of a line or of passes. */
Gate *gate_of_group(Keeper *keeper, const Text *group);
Dependency *dependency_use(Keeper *keeper, Text *name);

/* counters.c */
Counter *counter_use(Gate *gate, unsigned use, int64_t key);
void counter_free(void *counter);
/* Frees it if nothing needs it. */
void counter_rest(Counter *counter);
/* Takes one off `used`, and forgets it. `*counter` may be NULL. */
void counter_give_back(Counter **counter);
static inline int64_t window_size(const Window *window)
{
    return array_size(window->spends) - window->first;
}
/* Takes over a use of `counter`. With no period it keeps nothing. */
void window_add(Window *window, int64_t period, int64_t time, Counter *counter);
void window_sort(Window *window);
void window_expire(Window *window, int64_t period, int64_t now);
/* When the oldest start ceases to count, or 0. */
int64_t window_next_expiry(const Window *window, int64_t period);
/* One start, in each window of the gate and of `dependency`. */
void windows_spend(Gate *gate, Dependency *dependency, int64_t time, Counter *rate);

/* lines.c. A line may be gone after line_settle and line_pass_turn. */
Line *line_use(Keeper *keeper, Text *group);
void line_free(void *line);
GTree *line_tree_new(void);
/* After a change to its front. */
void line_settle(Line *line);
/* Its head has been admitted. */
void line_pass_turn(Line *line);
/* The counter that has no room for its head, or NULL. */
Counter *line_find_obstacle(const Line *line);
void line_park(Line *line, Counter *obstacle);
/* Lets the best of the lines that wait for it go on, if it has room. That one wakes the next when it has had its turn.
 */
void lines_wake(Counter *counter);
void lines_wake_all(Keeper *keeper);

/* fronts.c. A line may be gone after line_change. */
/* NULL if it has none, or that has yet to be read. */
const HintKey *line_head(const Line *line);
bool line_is_spent(const Line *line);
void line_change(Line *line, const HintKey *key, bool added);
/* Has it read again from the start. */
void line_rewind(Line *line);
void lines_read(Keeper *keeper);

/* passes.c */
GHashTable *pass_table_new(void);
Pass *pass_find(const Keeper *keeper, const HintKey *key);
/* One that has yet to be granted, under that KEY_RATE. */
Pass *pass_intend(Gate *gate, const HintKey *key, int64_t rate_key);
/* A hint shows it. */
Pass *pass_note(Gate *gate, const HintKey *key);
void pass_count_key(Pass *pass, int64_t key);
void pass_drop(Pass *pass);
void passes_grant(Gate *gate);
/* Has each count towards the dependency that its gate has now. */
void passes_follow_dependencies(Keeper *keeper);
/* The changes that one write has made to lines and passes. */
void passes_follow(Keeper *keeper, const GArray *changes);

/* admission.c. `line` is the one whose turn it is, or NULL. The reason is NULL if the gate is open. */
Wait gate_find_wait(const Gate *gate, const Line *line);
void admission_work(Keeper *keeper);

/* recalls.c */
void passes_recall(Gate *gate);

/* ledgers.c */
void ledger_begin(Ledger *ledger);
void ledger_end(Ledger *ledger);
void ledgers_load(Keeper *keeper);
/* Whether a grant must wait for the ledger. */
bool ledger_is_needed(const Gate *gate);
bool ledger_is_full(const Gate *gate);
void ledger_write_by(Gate *gate, int64_t time);
void ledger_note_spend(Gate *gate, int64_t rate_key);
void ledger_work(Gate *gate);

/* census.c */
void census_ask(Keeper *keeper);
void census_work(Keeper *keeper);

/* review.c */
void review_note_policy(Gate *gate);
bool gate_is_reviewed(const Gate *gate);
void reviews_begin(Keeper *keeper);

/* breakers.c */
void breaker_load(Dependency *dependency, Text *note);
void breaker_note_attempt(Dependency *dependency, const Text *task, const Text *failure);
Wait breaker_find_wait(const Dependency *dependency);
void breaker_note_start(Dependency *dependency);
/* Its task has been paused, ended or recalled before a worker took it. */
void breaker_note_unused_probe(Dependency *dependency);
double breaker_release_rate(const Dependency *dependency);
void breakers_work(Keeper *keeper);

/* reports.c */
void reports_init(Gates *gates);

static inline bool is_about_gate(const HintChange *change)
{
    return change->hint.group->data[0] == GROUP_LINES[0] || change->hint.group->data[0] == GROUP_PASSES[0];
}
