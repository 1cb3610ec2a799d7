/* The core's one function. It does no I/O, and is handed the time and its randomness. */
#pragma once

#include "core/command.h"
#include "core/policy/policy.h"

typedef struct Stepping Stepping;

/* A decider that runs in the server, inside the step. It changes the record through rules.h. */
typedef struct {
    /* Returns whether the command starts a run of its own. Then it has opened that, or set the error. */
    bool (*start)(Stepping *stepping);
    /* COMMAND_ACT. */
    bool (*act)(Stepping *stepping);
    /* Takes outcomes while record_wants_delivery. What it leaves comes back with a wake. */
    void (*deliver)(Stepping *stepping);
    /* The cancellation of one of its runs has been offered. */
    void (*cancel)(Stepping *stepping);
    /* The plain JSON of the variable that `*path` begins with, or of a part of it: one that a model's task sees or,
     * with NULL for `task`, that its process has. It takes the names that it has followed off the path. NULL if there
     * is none. */
    Text *(*variable)(const Stepping *stepping, const Step *task, const char **path);
} Decider;

typedef struct {
    const Decider *decider;     /* Optional. */
    const void *knowledge;      /* The decider's. */
    const PolicyBook *policies; /* Optional. */
    int64_t now;
    int64_t sequence; /* Arrivals that have come before in this millisecond. */
    uint64_t random[2];
    int64_t event_hold;
    int64_t receipt_life; /* In a stub. */
    bool is_workflow_paused;
    bool may_be_reused; /* The address may have had a record before. See removal.h. */
} Surroundings;

/* Stored in receipts. */
typedef enum {
    SEND_ACCEPTED,
    SEND_STARTED,
    SEND_HELD,
    SEND_UNDELIVERABLE
} SendStatus;

typedef struct {
    GError *error;
    uint32_t ordinal; /* The run that the command was about, also when it is refused. It may be an earlier one. */
    SendStatus status;
    int64_t count; /* The command's, or for a repeat that of the first time. */
} Verdict;

/* An attempt whose holder should stop working on it. */
typedef struct {
    Text *agent;
    int64_t step;
    int64_t attempt;
    const char *reason;
    uint32_t ordinal;
} Abort;

/* What the engine may act on once the record's next write is committed. Everything else follows from hints. */
typedef struct {
    GArray *queued; /* Numbers of the tasks that have become ready. */
    GArray *aborts; /* Of Abort. */
    bool finished;
    bool answered; /* An update. */
    /* The number of a message that the finishing turn has left for its own address, or 0. Nobody has seen it yet, so it
     * can be delivered in the same write, and the key is never without an open run. */
    int64_t successor;
    bool has_arrival; /* It has used Surroundings' `sequence`. */
    /* A task with a dependency whose attempt has ended, for its breaker. `failure` is set if it has failed. */
    const Policy *attempted;
    Text *failure;
} Effects;

void effects_init(Effects *effects);
void effects_reset(Effects *effects);
void effects_clear(Effects *effects);

/* Applies `command`. The entries go to the record's next write, which even a refused command may have added to. */
Verdict core_step(Record *record, const Command *command, const Surroundings *surroundings, Effects *effects);

/* Whether the record has applied a command with that id, which may be NULL. */
bool record_has_receipt(const Record *record, const Text *id);

const char *send_status_name(SendStatus status);
/* Sets the error of a command whose target does not exist, and returns false. */
bool core_refuse_absent(const Command *command, GError **error);
