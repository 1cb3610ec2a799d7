/* A holder's answers to those who go through a whole store: a backup and a check. Each does a short slice of work. */
#pragma once

#include "engine/peers/questions.h"

/* The longest for which a backup may keep a lane from committing, in milliseconds. */
#define SURVEY_HOLD_MAX 2000

/* The first field of a row. */
typedef enum {
    SURVEY_RECORD, /* address, revision (0 if it is gone), body, a bin with the kind and number of each chunk */
    SURVEY_DAMAGE, /* key (the record's address, and a hint's order and item), ordinal, message */
    SURVEY_GROUP,  /* group, the GroupSum of the hints that the slice's records want and have in it */
    /* The last row of a slice of the log: whether that is all, the records in it, the cursors past it, and those of
     * StoreOps.last_forgotten. */
    SURVEY_PLACE,
    SURVEY_NEXT, /* key: a scan has more past it. */
} SurveyRow;

/* Only a write can add tallies, so a copy of a store gets them through an empty record. That belongs to its store, and
 * is never copied. */
static inline bool address_carries_tallies(const Address *address)
{
    Address carrier = partition_first_address(address_partition(address));
    return address_equal(address, &carrier);
}

/* Stands for a set of hints, in whatever order they were added. */
typedef struct {
    int64_t count;
    uint64_t hashes;
} GroupSum;

/* `sums` is a table by Text that frees its values with g_free. A new one is zero. */
GroupSum *group_sum_of(GHashTable *sums, Text *group);
void group_sum_add(GroupSum *sum, const HintKey *key);

void pack_cursors(GString *out, const ChangeCursors *cursors);
void take_cursors(Reading *fields, ChangeCursors *cursors);

/* See QuestionKind. */
bool answer_records(Reading *fields, Store *store, GString *rows, GError **error);
bool answer_inspections(Reading *fields, Store *store, GString *rows, GError **error);
bool answer_strays(Reading *fields, Store *store, GString *rows, GError **error);
bool answer_discard(Reading *fields, Store *store, GString *rows, GError **error);
