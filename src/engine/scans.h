/* Goes through a group of hints in slices, so that commits get their turns in between. */
#pragma once

#include "engine/engine.h"

typedef struct Scan Scan;
struct Scan {
    Job job;
    Engine *engine;
    Text *group;
    int64_t order; /* Only the hints with this one, unless it is 0. */
    /* On the store's thread. False ends the scan. */
    bool (*visit)(Scan *scan, Store *store, const HintKey *key, GError **error);
    /* It must free `job.error`. */
    void (*done)(Scan *scan);
    void *context;

    HintKey after;
    bool has_ended;
};

/* Takes `group`. */
void scan_begin(Scan *scan);
