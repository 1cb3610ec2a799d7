/* Which runs a record still has. It has had each ordinal from record_first_ordinal to `run.ordinal`, and any finished
 * one may have been removed since. If that is the latest, `run` keeps only its ordinal and an `end`. None of these
 * reads a chunk, and their cost does not grow with the number of runs:
 *
 *     for (int64_t ordinal = 0; (ordinal = record_run_after(record, ordinal)) != 0;)
 *
 * A record with no run and no event left is a stub, which keeps its receipts until it expires. Once a namespace may
 * remove anything, its new records begin at an ordinal taken from the time, and a stub stays until that time has passed
 * its own ordinals. So no id is given twice. */
#pragma once

#include "core/record.h"

/* A walk over runs gives up after so many in a row that cannot be read: the record's ordinals are then damaged. */
#define UNREADABLE_RUNS_MAX 100000

bool record_has_run(const Record *record, int64_t ordinal);
/* Whether `run` is a real one. */
static inline bool record_has_latest_run(const Record *record)
{
    return record_has_run(record, record->run.ordinal);
}
/* The nearest run that it has on that side of any number, or 0. */
int64_t record_run_after(const Record *record, int64_t ordinal);
int64_t record_run_before(const Record *record, int64_t ordinal);
/* For a run that it has: the last of those that follow it with none missing. */
int64_t record_last_in_row(const Record *record, int64_t ordinal);

/* If it is over 1, another record may have been at this address before, with lower ordinals. */
static inline int64_t record_first_ordinal(const Record *record)
{
    return MAX(record->first_ordinal, 1);
}
/* False if its address has never had a run but those that it has now. */
static inline bool record_may_have_lost_runs(const Record *record)
{
    return record->first_ordinal > 1 || record->gaps != NULL;
}

/* The ordinal that a new record begins at, if its address may have been used before, and the first time that gives a
 * higher one. */
int64_t ordinal_at(int64_t time);
int64_t time_past_ordinal(int64_t ordinal);

/* A repeated message finds its receipt by its business key. So a record with receipts keeps the latest key_routes of
 * its removed runs in `routes`, each with a hint in GROUP_REMOVED_KEYS. The first gives those with the routes that
 * `removal` takes away, or NULL if none is new. */
Text *record_widen_routes(const Record *record, const Write *removal);
void record_change_route_hints(const Record *record, Write *write, bool added);

/* For record_apply. */
bool record_apply_removal(Record *record, const Entry *entry);
