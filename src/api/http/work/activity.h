/* How much runs in each queue, and how fast it starts. */
#pragma once

#include "engine/backlogs.h"

/* Both tables have a double by a backlog's group. */
typedef struct {
    /* Tasks by their queue. A workflow's open runs are under the default queue, by version and, with none, in all. */
    GHashTable *running;
    bool is_estimate; /* Too many tasks run to look at each. */
    /* In the last minute, for each second. It has those of the last few minutes too, with 0. */
    GHashTable *starts;
} Activity;

/* Blocks, like a query. Clear `activity` even after an error. */
bool query_activity(Store *store, const Text *space, int64_t now, Activity *activity, GError **error);
void activity_clear(Activity *activity);
/* 0 for a group that the table lacks. */
double activity_of(GHashTable *table, const Text *group);
