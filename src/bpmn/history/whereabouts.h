/* Where Camunda says that a part of a run is, now or in the history. */
#pragma once

#include "bpmn/flow/places.h"

/* Whether other activities run inside it. */
static inline bool node_is_container(const Node *node)
{
    return node->kind <= NODE_MULTI_INSTANCE;
}

/* The token of the activity instance around a path. A compensation counts as beside the event that has thrown it. */
const Token *token_container(const Catalog *catalog, const Record *record, const Token *path);
/* The execution that a path moves in, around that of its activity. */
Place path_execution(const Catalog *catalog, const Record *record, const Token *path);

/* NULL if it has been deleted, or if the step is no model's. */
const Definition *step_definition(const Catalog *catalog, const Record *record, const Step *step);
/* A new id, or NULL if the step is no timer and no async continuation. */
Text *step_job_definition(const Catalog *catalog, const Record *record, const Step *step);
