/* An evaluation's budget, and the memory that it holds until it ends. The first error sticks: whatever meets it gives
 * null, and loops stop. */
#pragma once

#include "bpmn/feel/feel.h"

struct FeelRun {
    Scope *scope;
    GError *error;
    size_t steps;
    size_t bytes;
    int depth;
    GArray *kept;
    GHashTable *imports; /* Value -> Datum. */
};

/* These give false once the run has failed. A step is some tens of nanoseconds. */
bool feel_fail(FeelRun *run, const char *format, ...) G_GNUC_PRINTF(2, 3);
bool feel_spend(FeelRun *run, size_t steps);
bool feel_reserve(FeelRun *run, size_t bytes);
/* One step, and one level deeper. If it succeeds, feel_leave must follow. */
bool feel_enter(FeelRun *run);

static inline void feel_leave(FeelRun *run)
{
    run->depth--;
}

/* The steps for one pass over a text. */
static inline bool feel_scan(FeelRun *run, const Text *text)
{
    return feel_spend(run, text->size / 32);
}

/* Gives `thing`, which is freed with the run. */
void *feel_keep(FeelRun *run, void *thing, GDestroyNotify destroy);
/* Zeroed. */
void *feel_allocate(FeelRun *run, size_t size);
/* Appends unless that is past the budget. */
void feel_append(FeelRun *run, GString *out, const char *bytes, size_t size);
