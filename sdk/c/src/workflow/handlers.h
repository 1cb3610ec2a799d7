/* A live function's queries and updates. */
#pragma once

#include "workflow/execution.h"

typedef struct Handlers Handlers;

/* `handlers` is NULL for a workflow that has none. */
void handlers_free(Handlers *handlers);
bool handlers_have_seen(const Handlers *handlers, int64_t ref);

/* Keeps an accepted update for handlers_stir. */
void handlers_take_update(pawl_workflow *workflow, const Item *update);
/* For when the function is blocked. Does one thing that now can be done, or returns false. */
bool handlers_stir(pawl_workflow *workflow);

/* These two change nothing. With `name` NULL, a query gives the names that there are. */
Verdict handlers_query(pawl_workflow *workflow, const Text *name, const Text *input);
/* The word is NULL if the update may be accepted. */
Verdict handlers_check(pawl_workflow *workflow, const Text *name, const Text *input);
