/* The token flow, as the core calls it. */
#pragma once

#include "base/error.h"
#include "bpmn/catalog/catalog.h"
#include "bpmn/flow/action.h"
#include "core/step.h"

/* The `knowledge` of both deciders, this one and the catalog's. */
typedef struct {
    const Catalog *catalog;
    /* Of Text, each a GROUP_DECISIONS with no version: the workflows that are known to be code. */
    GHashTable *code_workflows;
    /* The ids of the definitions that are being deleted. They get no new instances. */
    GHashTable *retiring;
} Knowledge;

/* Sets an error with that code if the definition is being deleted. */
bool check_not_retiring(const Stepping *stepping, const Definition *definition, PawlError code, GError **error);

bool is_code_workflow(const Stepping *stepping, const Text *name);

extern const Decider FLOW_DECIDER;

/* Applies any action on a job but ACTION_EXECUTE. The catalog's jobs take them too. */
bool job_change(Stepping *stepping, const Step *step, const Action *action, GError **error);
