/* One command for many places, in bounded waves. Only each record's change is atomic. */
#pragma once

#include "bpmn/flow/action.h"
#include "engine/engine.h"

/* A place in a run, or else a start event. The latter is borrowed from a catalog, which the caller holds. */
typedef struct {
    InstanceId run;
    Place place;
    const StartEvent *start;
} Target;

static inline GArray *targets_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Target));
}

/* The caller keeps it, and all that it points to, alive until `done`. */
typedef struct Bulk Bulk;
struct Bulk {
    /* The pattern for places: its kind, space, id and fingerprint, and its action if it has one. */
    const Command *command;
    const Action *start; /* The pattern for start events. */
    const GArray *targets;
    Errand *errand;
    /* With an action and several targets, all are rehearsed before any is changed. The first refusal ends it. Without
     * this, only a failure that may pass does. */
    bool is_all_or_none;
    /* A place that is not there is no refusal, nor is one that is suspended. */
    bool is_lenient;
    /* Optional. They are a Request's, for each target. `inspect` does not see rehearsals. */
    bool (*vet)(Bulk *bulk, const Target *target, const Record *record, GError **error);
    void (*inspect)(Bulk *bulk, const Target *target, const Action *action, const Record *record);
    /* May be called from engine_bulk itself, if there are no targets. */
    void (*done)(Bulk *bulk);
    void *context;

    size_t applied;
    GError *error; /* What ended it. The caller frees it. */
    const Target *refused;
};

void engine_bulk(Engine *engine, Bulk *bulk);
