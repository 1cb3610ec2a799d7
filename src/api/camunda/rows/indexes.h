/* The indexes that several kinds of row use. */
#pragma once

#include "api/camunda/selection/plan.h"
#include "core/hints.h"
#include "engine/queries.h"

/* The open process instances of the definitions that may fit. The second needs OF_OPEN. */
extern const Index OPEN_PROCESSES, STILL_OPEN_PROCESSES;
/* The same with those that have ended. */
extern const Index ALL_PROCESSES;
/* It needs BY_ELEMENT, for the element of a token. */
extern const Index TOKENS_AT_ELEMENTS;
/* It needs OF_INCIDENT. */
extern const Index RUNS_WITH_INCIDENTS;

int64_t weigh_open_processes(Sieve *sieve, const Text *group);
/* For GROUP_WORKFLOW_RUNS and GROUP_CALLED. */
int64_t weigh_all_processes(Sieve *sieve, const Text *group);
int64_t weigh_subscriptions(Sieve *sieve, const Text *group);

/* The node of a group of GROUP_TOKENS, the model's root for process instances, if its definition and its element may
 * fit. Otherwise NULL. */
const Node *admitted_node(const Sieve *sieve, const Text *group);
/* For a group that does not name its rows' definitions. */
static inline int64_t weight_unless_orphaned(const Sieve *sieve, bool is_admitted)
{
    return !is_admitted ? 0 : sieve->has_orphans ? WEIGHT_UNKNOWN : 1;
}
