/* Goes through a group of hints in slices, so that commits get their turns in between. */
#pragma once

#include "engine/engine.h"
#include "engine/models/value_seek.h"

typedef struct Scan Scan;
struct Scan {
    Job job;
    Engine *engine;
    Text *group;
    int64_t order; /* Only the hints with this one, unless it is 0. */
    /* In a cluster, these narrow it to one address's partition, and let it pass over what cannot be reached. */
    const Address *only_near;
    bool takes_gaps;
    bool reads_records; /* `visit` does. */
    /* On the store's thread. False ends the scan. */
    bool (*visit)(Scan *scan, Store *store, const HintKey *key, GError **error);
    /* Optional: values that the records have. Once that has leads, they go to `visit_lead` in place of the hints past
     * `after`. */
    ValueSeek seek;
    bool (*visit_lead)(Scan *scan, Store *store, const Address *address, GError **error);
    /* It must free `job.error`. */
    void (*done)(Scan *scan);
    void *context;

    HintKey after;
    int64_t passed;
    guint next_lead;
    bool has_ended;
    bool was_narrowed;
};

/* Takes `group` and `seek`. */
void scan_begin(Scan *scan);
