/* One instance's live function. It does no I/O: outcomes go in and commands come out, live or in a replay. */
#pragma once

#include "workflow/fiber.h"
#include "workflow/items.h"

#include <pawl.h>

/* What the workflows of one agent share. */
typedef struct {
    Fibers fibers;
    void (*log)(const char *line);
} Runtime;

typedef struct {
    Runtime *runtime;
    char *name;
    void *data;
    pawl_version *versions; /* Without versions of its own, one that has its name. */
    size_t version_count;
} Definition;

/* Why an instance cannot go on, in the words of its incident. */
typedef struct {
    char *message;
    json_t *difference; /* The detail of a ModifiedDecider. NULL for a WorkflowError. */
} Failure;

typedef struct {
    const char *kind;
    const char *name;
    const char *key;
    const char *value;
    const char *target;
} Command;

/* What an agent answers to a question, as in docs/protocol.md. It owns `value`. */
typedef struct {
    const char *word;
    Text *value;
} Verdict;

/* A packed array, without its head. */
typedef struct {
    GString *out;
    size_t count;
} List;

typedef struct {
    /* Where a live turn writes. Without them it is a replay or a trial. */
    List delivered;
    List commands;
    /* In a replay, the commands that it must give. */
    bool is_replay;
    const Item *recorded;
    size_t recorded_count;
    /* In a trial, a set for the steps that it asks for. */
    GHashTable *steps;
    /* In a turn that accepts an update, where its answer goes. */
    Verdict *verdict;
} Turn;

typedef struct {
    bool is_wanted;    /* The function is blocked until it ends. */
    uint64_t ended_as; /* Its place in the order of the steps that have ended, or 0 while it is open. */
    Item outcome;
    Text *completed; /* What its task gave, although it was cancelled. */
    bool has_completed;
} Step;

struct pawl_workflow {
    const Definition *definition;
    const pawl_version *version;
    Text *id;
    Item start;
    json_t *input;
    Fiber *fiber;
    bool has_begun;
    bool has_returned;
    bool is_stopped; /* It has failed or is being dropped, so nothing that it does counts. */
    Failure failure;

    Turn *turn;
    int64_t clock;
    int64_t next_step;
    GHashTable *steps; /* By number, until they are awaited. */
    uint64_t steps_ended;
    Step *woken_by;
    bool is_cancelled;
    size_t weight;
    uint64_t random_count;

    pawl_error *pending;
    pawl_error *caught;
    unsigned futile_steps;
    bool continues;
    Text *next_input;
    json_t *attributes;
    GSList *memory; /* The GBytes of pawl_alloc(). */

    struct Handlers *handlers;
    bool is_in_handler;
    const bool *flag; /* Of pawl_wait_until(), with its step. */
    pawl_step flag_step;
};

pawl_workflow *execution_new(const Definition *definition, const pawl_version *version, Text *id, const Item *start);
/* Makes the function return, if it has not. */
void execution_free(pawl_workflow *workflow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pawl_workflow, execution_free)

/* False for an outcome that was delivered already, or whose step was cancelled. */
bool execution_awaits(const pawl_workflow *workflow, const Item *outcome);
/* Hands over the outcomes that it awaits, one at a time. See `failure` after. */
void execution_take_turn(pawl_workflow *workflow, Turn *turn, int64_t clock, const Item *const *outcomes, size_t count);

/* ---- For the calls that the function makes ---- */

/* False if an error is pending. It consumes `input` then, and does not return to a function that never gives up. */
bool execution_may_act(pawl_workflow *workflow, json_t *input);
/* Returns the command's step, or 0 if it differs from the history. `options` may be NULL. */
pawl_step execution_issue(pawl_workflow *workflow, const Command *command, const pawl_start_options *options,
                          const char *zone);
Step *execution_step(const pawl_workflow *workflow, pawl_step step);
void execution_end_step(pawl_workflow *workflow, Step *step, const Item *outcome);
/* Whether it points into memory from pawl_alloc(). */
bool execution_owns(const pawl_workflow *workflow, const void *pointer);
/* Takes over both. The first failure stands. */
void execution_fail(pawl_workflow *workflow, char *message, json_t *difference);
void failure_clear(Failure *failure);
/* The kind of its incident, or NULL if there is no failure. */
const char *failure_kind(const Failure *failure);
