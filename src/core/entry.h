/* Entries: the facts that a record is made of. Applying them in order gives its state, and reading them its history. */
#pragma once

#include "core/schema.h"
#include "core/seal.h"

/* These numbers are stored: add at the end. Each comment names the fields that the type uses besides `time`. */
typedef enum {
    ENTRY_CREATED = 1, /* space, name, key, status (a RecordKind) */
    ENTRY_RECEIPT,     /* number (the command id's digest), fingerprint, ordinal, status (a SendStatus) */
    ENTRY_STARTED,   /* value, seed, instance (the parent), number (its step), target (its workflow); of a model's run,
                        definition and version; ordinal (of a first run, unless it is 1); priority, queue, start_at,
                        sequence */
    ENTRY_DECIDED,   /* clock, version (if it changed), status (whether it listens) */
    ENTRY_DELIVERED, /* step */
    ENTRY_PAUSED,    /* */
    ENTRY_RESUMED,   /* */
    ENTRY_COMPLETED, /* value */
    ENTRY_FAILED,    /* value */
    ENTRY_KILLED,    /* */
    ENTRY_INCIDENT_RAISED,     /* step, name, agent, incident */
    ENTRY_INCIDENT_RETRIED,    /* step, name, value (a corrected input) */
    ENTRY_STEP_CANCELLED,      /* step, number (the cancelled step), value (the same, as the decider wrote it) */
    ENTRY_TASK_SCHEDULED,      /* step, name, value, options, priority, queue, sequence */
    ENTRY_TASK_STARTED,        /* step, name, attempt, agent, options, number (the lease, for a worker with one) */
    ENTRY_TASK_RENEWED,        /* step, number (a new lease) */
    ENTRY_TASK_LIMITED,        /* step, until */
    ENTRY_TASK_COMPLETED,      /* step, name, attempt, value */
    ENTRY_TASK_REJECTED,       /* step, name, attempt, value */
    ENTRY_TASK_FAILED,         /* step, name, attempt, incident's message and stack, until (the next attempt); or, if
                                  it is doubted, status and number (the pause, or RETRY_NEVER) */
    ENTRY_TASK_TIMED_OUT,      /* the same */
    ENTRY_TASK_LOST,           /* step, name, attempt */
    ENTRY_TASK_RELEASED,       /* step, name, attempt */
    ENTRY_TASK_REQUEUED,       /* step */
    ENTRY_WAIT_STARTED,        /* step, value (the description), events, until */
    ENTRY_TIMER_FIRED,         /* step */
    ENTRY_EVENT_RECEIVED,      /* event, name, value */
    ENTRY_EVENT_HELD,          /* event, name, value, until */
    ENTRY_EVENT_OFFERED,       /* step (the event's number, negated), event, name, value */
    ENTRY_EVENT_MATCHED,       /* step, event, name, value */
    ENTRY_EVENT_UNDELIVERABLE, /* event, name, incident's message */
    ENTRY_EVENT_DISCARDED,     /* the same, for an event that is not the latest run's business */
    ENTRY_CHILD_REQUESTED,     /* step, name, key, value */
    ENTRY_CHILD_STARTED,       /* step, name, instance */
    ENTRY_CHILD_COMPLETED,     /* step, name, instance, value */
    ENTRY_CHILD_FAILED,        /* the same */
    ENTRY_CHILD_KILLED,        /* step, name, instance */
    ENTRY_CHILD_KILL_SENT,     /* step, name, key */
    ENTRY_PARENT_NOTIFIED,     /* instance, step (the parent's), status (an OutcomeStatus), value */
    ENTRY_TASK_DISPATCHED,     /* step, name, value, options, status (RECORD_JOB for a job) */
    ENTRY_WORKFLOW_DISPATCHED, /* step, name, key, value; for a start event, definition and element */
    ENTRY_EVENT_SENT,          /* step, name, value, target, key (an id if there is no target) */
    ENTRY_PAUSE_SENT,          /* step, target, key */
    ENTRY_RESUME_SENT,         /* the same */
    ENTRY_KILL_SENT,           /* the same */
    ENTRY_MESSAGE_SETTLED,     /* number */
    ENTRY_AGENT_MET,           /* agent, name, build */
    ENTRY_VERSION_CHOSEN,      /* version, incident's message */
    ENTRY_DISPATCH_STARTED,    /* step, name, instance */
    ENTRY_WORKFLOW_PAUSED,     /* */
    ENTRY_WORKFLOW_RESUMED,    /* */
    ENTRY_STEP_SKIPPED,        /* step, name, value */
    ENTRY_DEADLINE_MOVED,      /* step, until */
    ENTRY_RESTARTED,        /* number (the turns kept), from (the first step discarded), step (the next one), version */
    ENTRY_OUTCOME_RESTORED, /* step, number (a StepKind), status (an OutcomeStatus), event, name, value */
    ENTRY_STEP_REOPENED,    /* number (a StepKind), and what the step's command had */
    ENTRY_EVENT_RETURNED,   /* event, name, value, status (whether it has been handled) */
    ENTRY_TASK_ABANDONED,   /* step, name */
    ENTRY_PROGRESSED,       /* number (what a job has done so far), detail (its place) */
    ENTRY_PROCESS_STARTED,  /* token, parent (the call activity's token), definition, key, element (where it starts) */
    ENTRY_PROCESS_ENDED,    /* token, status (a ProcessEnd), incident's message (the reason) */
    ENTRY_TOKEN_PLACED,     /* token, parent (if it is new or changes), element, via, role (a new one's TokenKind) */
    ENTRY_TOKEN_ENDED,      /* token */
    ENTRY_TOKEN_MIGRATED,   /* token, parent, element, via, definition; for the root also version and name (its key) */
    ENTRY_ACTIVITY_ENTERED, /* token, parent (if it is new), element, via, number (the visit) */
    ENTRY_ACTIVITY_LEFT,    /* token, element, status (an ActivityEnd) */
    ENTRY_VARIABLE_SET,     /* number (the scope), token (the scope's), name, detail (the value, or none to remove) */
    ENTRY_KEY_CHANGED,      /* token, key */
    /* Sets all of a step's priority, count (its retries), status (whether it is held) and agent, and those of token,
     * element, name, events, detail and offer that it has. */
    ENTRY_STEP_AMENDED,
    ENTRY_DELIVERY_FAILED, /* step, name, incident's message, until (the next attempt) */
    /* step, name, detail (its variables), key (the tenant), target (the business key of what it starts), count (signals
     * that led to it) */
    ENTRY_SIGNAL_THROWN,
    ENTRY_ATTRIBUTES_SET, /* value (all that the run now has), until (its deadline) */
    ENTRY_NOTED,          /* value, number (its order in its topic) */
    ENTRY_REMOVED,    /* ordinal (the run, or 0 for an event), count (what it adds to the record's `undeliverables`) */
    ENTRY_EXPIRY_SET, /* until */
    /* Step 0 is the run, in these two. Sets all of a Placement: status (its stage), priority, number (its nonce), clock
     * (its ticket), count (whether it is ordered), queue and detail (its keys). */
    ENTRY_PLACED,
    ENTRY_ADMITTED,     /* step, clock (the time that it has in its queue) */
    ENTRY_START_DUE,    /* */
    ENTRY_TASK_BLAMED,  /* step, until (the next attempt) */
    ENTRY_TASK_EXCUSED, /* step, name, attempt */
    /* These four have event, name and key (the update's id). An answer that a restart has repeated has no event. */
    ENTRY_UPDATE_ACCEPTED,  /* step (the event's number, negated), value */
    ENTRY_UPDATE_COMPLETED, /* step, value */
    ENTRY_UPDATE_FAILED,    /* the same */
    ENTRY_UPDATE_ABANDONED,
    /* See cancellation.c. A reason is a JSON string, or none. */
    ENTRY_CANCEL_REQUESTED,     /* value (the reason) */
    ENTRY_STEP_INTERRUPTED,     /* step, name */
    ENTRY_CANCELLATION_OFFERED, /* step (CANCELLATION_STEP, or 0 for a model), value (the reason) */
    ENTRY_CANCELLATION_TAKEN,   /* by a model */
    ENTRY_CANCELLED,            /* value (the reason) */
    ENTRY_CHILD_CANCELLED,      /* step, name, instance, value (the reason) */
    ENTRY_CHILD_CANCEL_SENT,    /* step, name, key, value (the reason) */
    ENTRY_CANCEL_SENT,          /* step, target, key, value (the reason) */
    ENTRY_CONTINUED, /* value (the next run's input). That run's ENTRY_STARTED follows, with `from` for its origin. */
    ENTRY_TYPES,
} EntryType;

/* Stored. */
typedef enum {
    OUTCOME_NONE,
    OUTCOME_VALUE,
    OUTCOME_ERROR,
    OUTCOME_KILLED,
    OUTCOME_TIMEOUT,
    OUTCOME_EVENT,
    OUTCOME_UPDATE,
    OUTCOME_CANCELLED,
} OutcomeStatus;

/* Stored. */
typedef enum {
    PROCESS_COMPLETED,
    PROCESS_INTERRUPTED, /* By its model or its caller. */
    PROCESS_DELETED,
    PROCESS_CANCELLED,
} ProcessEnd;

/* Stored. */
typedef enum {
    ACTIVITY_COMPLETED,
    ACTIVITY_CANCELLED,
    ACTIVITY_COMPLETED_SCOPE, /* An end event that has finished the scope around it. */
} ActivityEnd;

/* All zero when nobody has declared any; otherwise `attempts` is at least 1. Durations are milliseconds. */
typedef struct {
    int64_t attempts;
    int64_t timeout;
    int64_t at_most_once;
    int64_t delay;
    int64_t max_delay;
    double factor;
    double jitter;
} TaskOptions;

#define TASK_OPTIONS_FIELDS(Type)                                                                                      \
    FIELD(Type, options.attempts), FIELD(Type, options.timeout), FIELD(Type, options.at_most_once),                    \
        FIELD(Type, options.delay), FIELD(Type, options.max_delay), FIELD(Type, options.factor),                       \
        FIELD(Type, options.jitter)

typedef struct {
    Text *kind;
    Text *message;
    Text *stack;
    Text *detail;    /* JSON */
    Text *signature; /* The message without what differs between instances. */
} Incident;

#define INCIDENT_FIELDS(Type)                                                                                          \
    FIELD(Type, incident.kind), FIELD(Type, incident.message), FIELD(Type, incident.stack),                            \
        FIELD(Type, incident.detail), FIELD(Type, incident.signature)

typedef struct {
    int64_t type;
    int64_t time;
    int64_t step;
    int64_t attempt;
    int64_t event;
    int64_t until;
    int64_t number;
    int64_t status;
    int64_t clock;
    int64_t ordinal;
    int64_t fingerprint;
    int64_t from;
    int64_t count;
    /* An entry that creates a step of a model also has token, role, element, stage, cursor, priority, cycle, detail and
     * offer, with status for `held` and agent for an assignee. See Step. */
    int64_t token;
    int64_t parent;
    int64_t role;
    int64_t stage;
    int64_t cursor;
    int64_t priority;
    Text *definition;
    Text *element;
    Text *via;
    Text *cycle;
    Text *detail;
    Text *offer;
    Text *space;
    Text *name;
    Text *key;
    Text *target;
    Text *value;
    Text *events; /* Names, joined by SEPARATOR. */
    Text *agent;
    Text *version;
    Text *instance;
    Text *seed;
    Text *build;
    Text *attributes; /* In a message that starts a workflow. */
    Text *trace;      /* In ENTRY_STARTED, and in an outbox. */
    /* With `priority`, these two are also in a message that starts something. */
    Text *queue;
    int64_t start_at;
    int64_t sequence; /* Orders the arrivals of one millisecond. */
    Incident incident;
    TaskOptions options;
} Entry;

extern const Schema ENTRY_SCHEMA;

typedef struct {
    const char *name;      /* In the history that users read, or NULL if it is not shown there. */
    const char *command;   /* The kind of the decider's command that it records, or NULL. */
    OutcomeStatus outcome; /* Read it through entry_outcome. */
    bool is_message;       /* It goes to another record through the outbox. */
} EntryTraits;

extern const EntryTraits ENTRY_TRAITS[ENTRY_TYPES];

/* What the entry gives the decider. */
OutcomeStatus entry_outcome(const Entry *entry);
const char *outcome_status_name(OutcomeStatus status);

/* Like schema_pack, and with a seal. */
size_t entry_pack(const Entry *entry, GString *out, Write *write);
/* Reads the next entry of a history page or a record's tail. `entry` must be cleared either way. */
bool entry_read(Unpacker *unpacker, Entry *entry, GPtrArray *stubs);
/* The same, for a reader that trusts a sealed entry further. */
Seal entry_unseal(Unpacker *unpacker, Entry *entry, GPtrArray *stubs);
Entry *entry_copy(const Entry *entry);
void entry_clear(Entry *entry);
void entry_free(Entry *entry);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entry, entry_clear)
