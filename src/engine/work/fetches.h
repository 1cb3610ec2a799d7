/* A fetch: a worker that lives for one request, and takes the best tasks of all its queues. It is settled once it has
 * looked at them, and again whenever what was on its way has arrived. It stops taking when the first task has. */
#pragma once

#include "bpmn/catalog/catalog.h"
#include "engine/work/workers.h"

/* For a fetch that does not take its queues as they come, which is highest priority first and then oldest first. */
typedef struct {
    bool ignores_priority;
    bool is_newest_first;
    /* Optional. It is also called on the store's thread, and after the worker has closed. */
    bool (*wants)(const void *filter, const Catalog *catalog, const Record *record, const Step *task);
    bool reads_values; /* `wants` needs the record's large values. */
    void *filter;
    GDestroyNotify free_filter;
} Criteria;

/* Takes the filter of `criteria`, which may be NULL. */
Worker *fetch_new(Engine *engine, const WorkerOps *ops, void *owner, Text *space, Text *name, const Criteria *criteria);
void fetch_serve(Worker *worker, Text *task, int64_t lease);
/* One that `awaits_timers` first lets the leases and pauses end that are over by now. */
void fetch_start(Worker *worker, int64_t most, bool awaits_timers);
/* Whether it has yet to see all that its queues have. */
bool fetch_is_looking(const Worker *worker);
