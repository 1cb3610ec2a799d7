/* Looks at all that a store has of one record. Calls block, like a query. */
#pragma once

#include "core/record.h"
#include "store/store.h"

typedef struct {
    InstanceId id;    /* Of the latest run, as far as that can be told. */
    int64_t revision; /* 0 if there is no such record, or the store cannot read it. */
    Text *damage;     /* What is wrong with its body or its chunks, or NULL. */
    bool is_newer;    /* It only has a format that this release does not read. */
    Record *record;   /* NULL if there is none, or its body is damaged. */
    GArray *chunks;   /* Of ChunkName, in order. */
} Inspection;

/* It fails only if the store does. `inspection` must be cleared either way. */
bool inspect_record(Store *store, const Address *address, Inspection *inspection, GError **error);
void inspection_clear(Inspection *inspection);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Inspection, inspection_clear)

/* Adds to `wanted` the hints of a record that has no damage. That of an undeliverable event may have the order 0, for
 * one that is not known. */
bool inspection_hints(Store *store, const Inspection *inspection, Write *wanted, GError **error);

/* What it knows of the record that the last hint led to, since one record may have thousands. All zero at first. */
typedef struct {
    Record *record;
    int64_t ordinal; /* Of the run whose hints `wanted` has in order: INT64_MAX for the latest, or 0 for none. */
    Write wanted;
    bool wants_any;
} HintJudge;

void hint_judge_clear(HintJudge *judge);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HintJudge, hint_judge_clear)

/* Whether a hint follows from its record. So does any whose record is damaged. */
bool inspect_hint(Store *store, const Hint *hint, HintJudge *judge, bool *is_wanted, GError **error);
