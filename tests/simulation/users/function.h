/* The live function of a workflow, as an SDK keeps it, and its replay from a history. */
#pragma once

#include "programs.h"

typedef struct {
    int64_t step;
    int64_t value;
} Outcome;

typedef struct {
    const Program *program;
    const Line *next;
    int64_t order;
    int64_t position;
    int64_t last_step;
    int64_t sum;
    uint64_t open_steps; /* A bit for each. */
    bool is_cancelled;
    bool has_ended;
} Function;

Function function_new(const Program *program, int64_t order);
/* Whether it has yet to see that outcome. */
bool function_awaits(const Function *function, int64_t step);
void function_deliver(Function *function, Outcome outcome);
/* Ends a turn: runs until it is blocked, and adds its commands to `decision`, which has none. */
void function_run(Function *function, Decision *decision);

/* `history` is an array of Entry pointers. It is a violation if the function gives other commands than it records. */
Function function_replay(const Program *program, const GPtrArray *history);
