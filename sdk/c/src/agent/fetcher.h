/* Reads whole histories, a few at a time, since each is held in memory. */
#pragma once

#include "agent/agent.h"

typedef struct Fetcher Fetcher;

/* Gets either the items, which begin with the start, or an error. It borrows them. */
typedef void Fetched(void *data, const GArray *items, const pawl_error *error);

Fetcher *fetcher_new(pawl_agent *agent);
/* After the connection has been closed. */
void fetcher_free(Fetcher *fetcher);
/* For an open connection. `done` is called once, later, and at the latest when that is lost. */
void fetcher_fetch(Fetcher *fetcher, Text *id, Fetched *done, void *data);
