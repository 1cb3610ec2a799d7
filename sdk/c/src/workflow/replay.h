/* Rebuilds an instance's live function from its history. Nothing is sent, and no task runs. */
#pragma once

#include "workflow/execution.h"

typedef struct {
    const Definition *definition;
    Text *id;
    const Text *version; /* NULL for a new instance. */
    const GArray *items; /* They begin with the start. */
} History;

typedef struct {
    pawl_workflow *workflow; /* Never NULL. If the history fits no version, the one that got furthest. */
    int64_t position;
    int64_t restarted_at; /* The position just after the latest restart, or 0. */
    char *note;           /* Why an instance that began before there were versions takes this one. */
} Replay;

/* The caller takes over what it returns. The outcomes that no turn has delivered go to `undelivered`, if that is given.
 */
Replay replay(const History *history, GPtrArray *undelivered);

/* Whether `arrange` has a use for the history. */
bool needs_trials(const GArray *items);
/* Cuts `outcomes` down to those of the next turn, in their order, and returns its clock. `history` may be NULL. */
int64_t arrange(const pawl_workflow *workflow, GPtrArray *outcomes, const History *history);

/* Takes the turns that would follow, for their effect on the workflow alone. */
void catch_up(pawl_workflow *workflow, const GPtrArray *undelivered);
