/* One command for many places, a bounded number at a time. Only each record's change is atomic. */
#pragma once

#include "base/error.h"
#include "bpmn/flow/action.h"
#include "engine/engine.h"

/* A place in a run, or else a start event. The latter is borrowed from a catalog, which the caller holds. */
typedef struct {
    InstanceId run;
    Place place;
    StartEvent start;
} Target;

static inline GArray *targets_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(Target));
}

/* Sets of error codes. */
#define ERRORS_OF_ABSENCE (1U << PAWL_ERROR_NOT_FOUND | 1U << PAWL_ERROR_FINISHED)
#define ERRORS_OF_SUSPENSION (1U << PAWL_ERROR_SUSPENDED | 1U << PAWL_ERROR_WORKFLOW_PAUSED)

static inline bool error_is_among(const GError *error, unsigned codes)
{
    return error != NULL && (codes >> (unsigned)error->code & 1U) != 0;
}

/* The caller keeps it, and all that it points to, alive until `done`. */
typedef struct Bulk Bulk;
struct Bulk {
    /* The pattern: its space, id and fingerprint, and for places its kind and its action, if it has one. */
    const Command *command;
    const Action *start; /* The pattern for start events. */
    const GArray *targets;
    Errand *errand;
    /* With an action and several targets, none is changed until a rehearsal of each has succeeded. It then goes on
     * even while the engine is stopping. */
    bool is_all_or_none;
    unsigned excused; /* The errors that only mean that a target is passed over. */
    /* Optional. They are those of each target's request. `vet` sees no start or repeat, and `inspect` no rehearsal. */
    bool (*vet)(Bulk *bulk, const Target *target, Request *request, const Record *record, GError **error);
    void (*inspect)(Bulk *bulk, const Target *target, Request *request, const Record *record);
    /* Called from engine_bulk itself if there are no targets. */
    void (*done)(Bulk *bulk);
    void *context;

    /* The first refusal, which the caller frees. One that may pass goes before others, and ends the bulk. */
    GError *error;
    const Target *refused;
};

void engine_bulk(Engine *engine, Bulk *bulk);

/* For `inspect`: whether the request has started a process, or repeats one that did. */
bool bulk_has_started(const Request *request);

/* Adds those of an array of StartEvent that are not suspended and that `wants_tenant` admits. */
void targets_add_starts(GArray *targets, const Catalog *catalog, const GArray *events, const Text *tenant,
                        bool is_without_tenant);
/* A caller may ask for one tenant, for the lack of one, or for either. If it asks for neither, it wants all. */
bool wants_tenant(const Definition *definition, const Text *tenant, bool is_without_tenant);
