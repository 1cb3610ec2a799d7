/* The truth: each write that has been stored, in order, whatever any node believes. It checks each as it comes. */
#pragma once

#include "../stores/image.h"
#include "engine/queries.h"

/* One instance, as it is stored. */
typedef struct {
    Address address;
    Record *record;
    GPtrArray *history; /* Of Entry. */
    int64_t cursor;
} Account;

void truth_begin(void);
void truth_add(const Write *write);
/* A row of a journal. */
void truth_add_row(const Text *row);
/* A write that was under way when the power failed. The store that is opened next tells whether it counts. */
void truth_doubt(const Write *write);
void truth_settle_doubts(Store *store);
/* Requires that the store has just these records, chunks, hints and counts, in the partitions of its focus. */
void truth_compare(Store *store);

Image *truth_image(void);
/* Account by address. */
GTree *truth_accounts(void);
/* These three give NULL if there is none. */
const Account *truth_account(const Address *address);
const Record *truth_record(const Address *address);
/* The first with that type and, unless that is 0, that step. */
const Entry *account_find(const Account *account, EntryType type, int64_t step);

#define FOR_EACH_OF_HISTORY(entry, account)                                                                            \
    for (const Entry *(entry), **entry##_at = (const Entry **)(account)->history->pdata;                               \
         entry##_at != NULL && entry##_at < (const Entry **)(account)->history->pdata + (account)->history->len &&     \
         ((entry) = *entry##_at) != NULL;                                                                              \
         entry##_at++)

/* An array of Entry that lasts until the run ends, and a HistoryWalk's `visit` that adds to one. */
GPtrArray *history_new(void);
bool collect_entry(HistoryWalk *walk, const Entry *entry);
