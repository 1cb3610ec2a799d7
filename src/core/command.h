/* Commands: all that can be asked of a record. A command owns what it points to. */
#pragma once

#include "core/calendar.h"
#include "core/erasure.h"
#include "core/rewind.h"

/* Each comment names the fields that the kind uses besides `space`, `target` and `id`. */
typedef enum {
    COMMAND_READ,   /* changes nothing */
    COMMAND_START,  /* record_kind, workflow, key, input, options, parent, parent_step, parent_workflow; for a start
                       event, definition and element */
    COMMAND_SEND,   /* name, value; workflow and key if it goes by key, and then maybe starts and input */
    COMMAND_PAUSE,  /* */
    COMMAND_RESUME, /* */
    COMMAND_KILL,  /* parent and parent_step, to kill it only if it is that step's child; or step and not_after, only if
                      it has that incident */
    COMMAND_RETRY, /* step (or ALL_STEPS), not_after (if set, a later incident is left alone), value */
    COMMAND_SKIP,  /* step, value */
    COMMAND_DEADLINE, /* step, until */
    COMMAND_RESTART,  /* rewind, name (the version to go on with, if set) */
    COMMAND_SWITCH,   /* workflow, key, starts (the pause), name and value (of a job that follows it up), count */
    COMMAND_PROGRESS, /* step (what a job has done, which counts even if it has been stopped meanwhile), value */
    COMMAND_WAKE,     /* does what is due */
    COMMAND_DECIDE,   /* decision */
    COMMAND_RAISE,    /* decision's position, incident, agent */
    COMMAND_CLAIM,    /* step, name (the group that it must be in, if set), agent, duration (a lease), options */
    COMMAND_COMPLETE, /* step, attempt, value */
    COMMAND_REJECT,   /* the same */
    COMMAND_FAIL,     /* step, attempt, incident's message and stack, duration (or a RETRY_ constant), count (the
                         retries that an external worker has left it, if any) */
    COMMAND_RELEASE,  /* step, attempt, agent and not_after (who holds it and since when, if set) */
    COMMAND_LOSE,     /* the same */
    COMMAND_RENEW,    /* step, attempt, duration (a new lease, if set) */
    COMMAND_LIMIT,    /* step, attempt, duration */
    COMMAND_RETURN,   /* a child's outcome: step, outcome, value, child */
    COMMAND_SETTLE,   /* a message has been answered: step (its number), child, incident's message (if refused) */
    COMMAND_MARK,     /* record_kind, workflow: makes the record exist, with no run, for as long as a receipt counts */
    COMMAND_NOTE,     /* record_kind, workflow (the topic), key, value, step (its order in the topic) */
    COMMAND_ERASE,    /* erasure */
    COMMAND_ADMIT,    /* step (a gate_item), until (the time that it is to have in its queue) */
    COMMAND_JUDGE,    /* step (the gate_item of a doubted task), starts (it is excused) */
    COMMAND_REVIEW,   /* step and name, or step 0 for the run: has it follow its policy as that is now */
    COMMAND_BEGIN,    /* makes a delayed start due now */
    COMMAND_CANCEL,   /* value (the reason, a JSON string); parent and parent_step as for COMMAND_KILL */
    COMMAND_ACT,      /* action, for the decider in the server; with starts, also record_kind, workflow and key */
} CommandKind;

#define ALL_STEPS (-1)
#define RETRY_BY_POLICY (-1)
#define RETRY_NEVER (-2)

/* An outcome that the decider has used. With an attempt, it must be the result of that one. */
typedef struct {
    int64_t step;
    int64_t attempt;
    Text *update; /* In place of those: the id of an update that the turn accepts. */
    Text *name;
    Text *input;
} Delivery;

/* One of the decider's commands: the entry that it becomes, and what a wait needs to find its deadline. */
typedef struct {
    Entry entry;
    GArray *moves; /* Of CalendarMove with strings of their own, or NULL for no deadline. */
    GTimeZone *zone;
    int64_t since;
} Instruction;

typedef struct {
    int64_t position;
    int64_t clock;
    bool listens;
    Text *version;
    Delivery *deliveries;
    size_t delivery_count;
    Instruction *instructions;
    size_t instruction_count;
    Text *note;       /* Why it takes that version. */
    Text *attributes; /* Changes, which may have been made already. They are no command, so a replay ignores them. */
} Decision;

typedef struct {
    CommandKind kind;
    Text *space; /* The record must be in it. NULL in the engine's own commands. */
    InstanceId target;
    Text *id;            /* Makes a repeat harmless. */
    int64_t fingerprint; /* Of the request, if a repeat must be the same request. */
    RecordKind record_kind;
    bool starts;
    bool follows; /* A read that is about the last of the runs that have continued its target. */
    OutcomeStatus outcome;
    int64_t step;
    int64_t attempt;
    int64_t duration;
    int64_t not_after;
    int64_t until;
    int64_t count;
    int64_t parent_step;
    Text *workflow;
    Text *key;
    Text *input;
    Text *name;
    Text *value;
    Text *agent;
    Text *agent_name; /* With `build`, the labels of an agent. */
    Text *build;
    Text *parent;
    Text *parent_workflow;
    Text *child;
    TaskOptions options;
    Incident incident;
    Decision decision;
    Rewind *rewind;
    Erasure *erasure;
    Text *definition;
    Text *element;
    Text *attributes; /* These six are for any run that the command starts. */
    Text *trace;
    Text *queue;
    int64_t priority;
    int64_t parent_priority;
    int64_t start_at;
    void *action;
    GDestroyNotify free_action;
} Command;

/* Sets the target from `space` and either `workflow` and `key` or, with no key, `id`. */
void command_aim(Command *command);
GArray *calendar_moves_new(void);
bool decision_accepts_updates(const Decision *decision);
void decision_clear(Decision *decision);
void command_clear(Command *command);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Command, command_clear)
