/* What a backup or a check reads: the stores of a running cluster, or stores that this process holds. Either answers
 * the questions of engine/peers/questions.h, so both are read through a view. */
#pragma once

#include "engine/peers/view_internal.h"

typedef struct Source Source;
struct Source {
    /* Appends to `inquiry->answers` until all of its partitions are covered, and sets `took`. */
    bool (*ask)(Source *source, Inquiry *inquiry, GError **error);
    /* Appends what the database's own check finds to an array of strings. */
    bool (*find_faults)(Source *source, GPtrArray *faults, GError **error);
    /* Optional. */
    void (*tell_progress)(int64_t records);
    bool is_still; /* Nothing writes to it. */
    int64_t took;  /* Milliseconds, within which all of the latest answers were made. */
    GError *error; /* Why `ask` has last failed. */
};

/* Calls `use` with a view of it. */
bool source_read(Source *source, bool (*use)(void *data, Store *view, GError **error), void *data, GError **error);
