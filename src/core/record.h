/* A record: all that must change together. It holds the latest run at its address, that run's open steps, the events
 * that nobody has read, the messages that are not yet sent, and receipts for recent commands.
 * Only record_apply changes its stored fields. */
#pragma once

#include "base/containers.h"
#include "core/entry.h"
#include "core/placement.h"

/* The enumerations here are stored: add at the end. */
typedef enum {
    RECORD_WORKFLOW,
    RECORD_TASK,
    RECORD_JOB,      /* A task that the engine runs itself. */
    RECORD_PAUSE,    /* Has an open run while the workflow that its key names is paused. */
    RECORD_CATALOG,  /* A namespace's deployments, as variables, and its start timers. */
    RECORD_NOTE,     /* Has no run and no history. Its value is where a run's input would be. See engine/notes.h. */
    RECORD_SCHEDULE, /* Has no run and no history either. See schedule/schedule.h. */
} RecordKind;

/* The names of the jobs that follow up a RECORD_PAUSE. */
#define PAUSE_JOB "pawl.pause"
#define RESUME_JOB "pawl.resume"

/* The instance that reports a damaged record, and its incident. See engine/damage/damage.h. */
#define DAMAGE_WORKFLOW "pawl.damaged"
#define DAMAGE_INCIDENT "DamagedRecord"

/* The bits of a run's `paused`. */
enum {
    PAUSED_ITSELF = 1,
    PAUSED_WITH_WORKFLOW = 2
};

typedef enum {
    STATE_RUNNING,
    STATE_STUCK,
    STATE_PAUSED,
    STATE_COMPLETED,
    STATE_FAILED,
    STATE_KILLED,
    STATE_CANCELLED,
    STATES,
} State;

/* How far a run's cancellation has come. See cancellation.c. */
typedef enum {
    CANCELLATION_NONE,
    CANCELLATION_REQUESTED, /* Its running tasks and its children have yet to end. */
    CANCELLATION_OFFERED,
    CANCELLATION_TAKEN, /* The decider has seen it, and cleans up. */
} Cancellation;

/* The STEP_EVENT that takes a cancellation to the workflow's code. It is the least integer that JavaScript is sure of.
 */
#define CANCELLATION_STEP (-((int64_t)1 << 53U) + 1)

typedef enum {
    STEP_TASK,
    STEP_WAIT,
    STEP_CHILD,
    STEP_EVENT,  /* An event on its way to a workflow that listens. Its number is the event's, negated. */
    STEP_CODE,   /* An incident of the workflow's own code. Its number is 0. */
    STEP_UPDATE, /* Until it is answered. It is numbered like an event. See updates.h. */
} StepKind;

/* What a step is to a model. */
typedef enum {
    ROLE_NONE,
    ROLE_EXTERNAL, /* These four are tasks. */
    ROLE_DELEGATE,
    ROLE_CONNECTOR,
    ROLE_BEAN,
    ROLE_CHILD, /* A code workflow that a call activity waits for. */
    ROLE_USER,  /* The rest are waits. */
    ROLE_MESSAGE,
    ROLE_SIGNAL,
    ROLE_CONDITION,
    ROLE_TRIGGER, /* A receive task with no message. */
    ROLE_TIMER,
    ROLE_TIMEOUT, /* Of a user task's listener. */
    ROLE_ASYNC,
    ROLE_FAULT, /* It is there to have an incident. */
} StepRole;

typedef enum {
    PHASE_QUEUED,
    PHASE_RUNNING,
    PHASE_BACKING_OFF,
    PHASE_WAITING,
    PHASE_STUCK,
    PHASE_DONE, /* Its outcome waits for the decider. */
} Phase;

typedef struct {
    int64_t number;
    int64_t kind;
    int64_t phase;
    int64_t began; /* Of a step of code. 0 in a snapshot from before this was kept. */
    int64_t since; /* When the phase began. */
    int64_t until; /* When it ends by itself, or 0. */
    int64_t attempt;
    int64_t reported; /* The latest attempt has been reported, so no result of it can follow. */
    int64_t failures;
    int64_t losses;
    int64_t lease; /* Of a worker that renews each task. 0 for an agent, which keeps all of its tasks by being there. */
    int64_t lease_until;
    int64_t outcome;
    int64_t event; /* The event that a wait has taken. */
    Text *name;
    Text *key;
    Text *events;
    Text *value; /* The input, and then the outcome's value. */
    Text *agent;
    Text *agent_name;
    Text *build;
    Text *instance;
    Incident incident;
    TaskOptions options;

    /* Of a model's step. When its outcome cannot be delivered it keeps that, backs off, and is then done again. */
    int64_t token;
    int64_t role;
    int64_t stage; /* With `cursor`, where the token goes on. */
    int64_t cursor;
    int64_t created;
    int64_t priority;
    int64_t retries; /* The attempts that are left, plus one. 0 until they have been counted. */
    int64_t held;    /* It does not fall due. */
    Text *element;
    Text *cycle;   /* A task's retry cycle, or a timer's repetition. */
    Text *detail;  /* The decider's. */
    Text *failure; /* The latest one's message and stack. */
    Text *failure_stack;
    Text *offer;      /* To whom a user task is offered, in a form that is fit for its hint. */
    Text *attributes; /* That a child is to start with. */

    /* Of a task. */
    Text *queue; /* The one that it has asked for itself, as with `priority`. */
    int64_t sequence;
    int64_t pause;         /* While it is doubted: the one that follows if it is to blame, or RETRY_NEVER. */
    int64_t prior_retries; /* What an excuse gives back. */
    Placement placement;

    Hint hint; /* These two are what the store has for it. */
    Hint gate_hint;
    GList pending_link;
    GList changed_link; /* Its data is NULL unless the step is in `changed`. */
} Step;

typedef struct {
    int64_t number;
    int64_t time;
    int64_t held_until; /* 0 while an open run has it. */
    int64_t handled;    /* A workflow that listens has seen it. */
    int64_t taken;      /* A wait has it, and gives it back if it is cancelled. */
    Text *name;
    Text *value;
} Event;

typedef struct {
    int64_t number; /* The digest of the command's id. */
    int64_t time;
    int64_t fingerprint;
    int64_t ordinal;
    int64_t status;
    int64_t count;
} Receipt;

/* Runs in a row that have been removed. */
typedef struct {
    int64_t first;
    int64_t last;
} Gap;

typedef struct {
    int64_t ordinal; /* 0 until the first start. */
    int64_t end;     /* The final state, or 0. */
    int64_t paused;
    int64_t started_at;
    int64_t finished_at;
    int64_t position; /* Turns taken, and restarts. */
    int64_t last_step;
    int64_t base_time;  /* Of the latest outcome delivered. Waits count from it. At first it is when the run began. */
    int64_t retried_at; /* Set while a retry of the workflow's code, or a restart, waits for its decision. */
    int64_t listens;
    int64_t pages;    /* History chunks written. */
    int64_t progress; /* Of a job. */
    int64_t parent_step;
    Text *parent;
    Text *parent_workflow;
    Text *version;
    Text *input;
    Text *result;
    Text *seed;
    Text *agent; /* The latest that has worked on it, and that agent's labels. */
    Text *agent_name;
    Text *build;
    int64_t last_token;
    Text *definition;  /* Set if a model decides it, in the server. */
    Text *process_key; /* Set once it has been migrated, since that may be to another process. */
    Text *attributes;  /* See attributes.h. */
    int64_t deadline;  /* The attribute of that name, if it is a time. */
    Text *trace;       /* The W3C trace context that it was started in. */
    Text *place;       /* Where a job goes on, in a form of its own. */
    int64_t start_at;  /* Set until a delayed start is due. */
    int64_t sequence;
    int64_t priority; /* These two are what it has asked for itself. */
    Text *queue;
    Placement placement;
    int64_t cancellation;
    Text *cancel_reason;   /* JSON */
    int64_t origin;        /* If it continues the run before it: the ordinal of the first in that chain. */
    int64_t has_continued; /* The next run goes on from it. */
    int64_t last_offered;  /* The latest event that has been offered to it. */
} Run;

/* See tokens.h. */
typedef struct {
    GTree *all;       /* Token by number. */
    GTree *kin;       /* The same by parent. */
    GSequence *seats; /* See seats.h. */
    GTree *steps;
    GTree *variables;
    GQueue changed; /* Tokens whose hint may be out of date. */
} Tokens;

typedef struct Undo Undo;

typedef struct {
    GTree *events;    /* Event by number. */
    GTree *free;      /* Names of the events that no wait has taken. */
    GTree *listeners; /* Names that waits are open for. */
    size_t bytes;
    size_t handled;
    size_t handled_bytes;
} Inbox;

enum {
    HINT_LISTING,
    HINT_DECISION,
    HINT_WAKE,
    HINT_OUTBOX,
    HINT_DEADLINE,
    HINT_GATE,
    RECORD_HINTS
};

/* Trees are NULL until they are needed. */
typedef struct {
    int64_t kind;
    int64_t last_event;
    int64_t last_message;
    int64_t first_ordinal;  /* See removal.h. */
    int64_t removals;       /* Of runs and of undeliverable events. */
    int64_t undeliverables; /* How many it has. Sure only from the first removal on. */
    int64_t expires_at;     /* Set in a stub. */
    Text *space;            /* NULL in a record that does not exist yet. */
    Text *workflow;
    Text *key;
    Text *routes; /* See removal.h. */
    Run run;
    GTree *steps;    /* Step by number. */
    GTree *outbox;   /* Entry by number, with the sender's ordinal. */
    GTree *receipts; /* Receipt by number. */
    GTree *gaps;     /* Gap by its last. */
    Inbox inbox;
    Tokens tokens;
    Undo *undo;

    GTree *timers;  /* Steps by when they are due. */
    GQueue pending; /* Steps that are done, oldest first. */
    GQueue changed; /* Steps whose hint may be out of date. */
    size_t incidents;
    Text *decider; /* The agent of the latest turn, if that is in the tail. */
    Hint hints[RECORD_HINTS];

    Write write;        /* The next one, as far as it is known. It has the address and the revision. */
    GString *tail;      /* The entries since the snapshot. */
    size_t tail_stored; /* How much of the tail earlier writes hold. */
    size_t page_start;  /* Where in the tail the latest run's entries begin. */
    size_t snapshot_size;
    int64_t snapshot_ordinal; /* The body has nothing of the runs before this one. */
    bool has_traces;          /* It has something that has been removed, so the next write must replace it. */
    bool has_expired;         /* The next write takes the stub away. */
    size_t large_bytes;       /* Of the values in chunks that the snapshot and the tail name. */
} Record;

Record *record_new(const Address *address);
void record_free(Record *record);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Record, record_free)

extern const Schema RECORD_SCHEMA, STEP_SCHEMA, EVENT_SCHEMA, RECEIPT_SCHEMA, GAP_SCHEMA;

/* What users call a RECORD_WORKFLOW and a RECORD_TASK. It ends with NULL. */
extern const char *const INSTANCE_KINDS[];
extern const char *const STATE_NAMES[STATES + 1];
extern const char *const INCIDENT_KINDS[];
const char *state_name(State state);
/* For the entry that ends a run. */
State state_after(EntryType ending);
State record_state(const Record *record);
bool record_is_open(const Record *record);
/* Whether it only stands in for its namespace's catalog and pauses, on another shard. */
static inline bool record_is_copy(const Record *record)
{
    return record->kind == RECORD_CATALOG && record->key != NULL;
}
/* The name that the latest run is listed under. */
Text *record_workflow(const Record *record);
/* Whether the run is paused, or has not begun because of a delayed start or a gate. */
static inline bool record_is_halted(const Record *record)
{
    const Run *run = &record->run;
    return run->paused || run->start_at != 0 ||
           (run->placement.stage != GATE_NONE && run->placement.stage != GATE_ADMITTED);
}
/* Whether a worker may claim it. */
static inline bool task_is_ready(const Record *record, const Step *task)
{
    return task->phase == PHASE_QUEUED && !record_is_halted(record) &&
           (task->placement.stage == GATE_NONE || task->placement.stage == GATE_ADMITTED);
}
/* Whether it has been asked to cancel, and its decider has not seen that yet. Nothing starts meanwhile. */
static inline bool record_is_winding_down(const Record *record)
{
    return record->run.end == 0 &&
           (record->run.cancellation == CANCELLATION_REQUESTED || record->run.cancellation == CANCELLATION_OFFERED);
}
/* Whether it has an outcome for a decider in the server, which may take it now. */
bool record_wants_delivery(const Record *record);
/* Whether the workflow's code may take a turn, and whether it has reason to. */
bool record_can_decide(const Record *record);
bool record_wants_decision(const Record *record);
/* Since when it has wanted one. */
int64_t record_decision_time(const Record *record);
InstanceId record_id(const Record *record);
/* The workflow that the incidents of a step, which may be NULL, are listed under. NULL for none. */
const Text *record_incident_workflow(const Record *record, const Step *step);

/* Puts `element` in a tree that sorts by the element's `number` and frees it with `free_element`. */
void numbered_insert(GTree **tree, int64_t *number, void *element, GDestroyNotify free_element);

Step *record_step(const Record *record, int64_t number);
/* When the step next needs attention, or 0. */
int64_t step_due(const Step *step);

/* A step's stored fields may change only between record_open_step and record_close_step, which keep all that is
 * derived from them. record_add_step takes a step from g_new0 and leaves it open; record_drop_step frees an open one.
 */
void record_add_step(Record *record, Step *step);
void record_open_step(Record *record, Step *step);
void record_close_step(Record *record, Step *step);
void record_drop_step(Record *record, Step *step);
void record_mark_step(Record *record, Step *step);
/* Like record_drop_step, but leaves its variables. */
void record_remove_step(Record *record, Step *step);
void step_free(Step *step);
