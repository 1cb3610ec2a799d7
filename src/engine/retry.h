/* "Retry all". It is a task that the engine serves itself, so it is durable, can be paused and killed, and has an
 * instance to look at. It needs no saved progress: what has been retried is no longer in the index. */
#pragma once

#include "engine/queries.h"

#define RETRY_JOB "pawl.retry"

typedef struct {
    IncidentFilter filter;
    double per_second; /* 0 for no limit. */
    int64_t matched;
    HintKey last; /* Later incidents are left alone, those that the retry itself raises among them. */
} RetryPlan;

/* Fills in `matched` and `last` for the oldest `limit` incidents. It blocks, like a query. */
bool retry_plan_measure(RetryPlan *plan, Store *store, int64_t limit, int64_t now, GError **error);
/* The job's input, as JSON, and back. */
Text *retry_plan_format(const RetryPlan *plan);
bool retry_plan_parse(const Text *input, RetryPlan *plan);
