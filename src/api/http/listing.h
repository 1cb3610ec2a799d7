/* Requests that are answered from the store alone. Their page is written off the engine's thread. */
#pragma once

#include "api/http/exchange.h"
#include "api/http/instances/views.h"
#include "bpmn/catalog/catalog.h"
#include "engine/queries.h"

#define PAGE_ITEMS_DEFAULT 100
#define PAGE_ITEMS_MAX 1000
#define PAGE_BYTES (4 * MIB)

typedef struct Listing Listing;
struct Listing {
    Job job;
    Exchange *exchange;
    /* Writes the items to `out`, and sets `next` if more may follow. */
    bool (*write)(Listing *listing, Store *store, GError **error);
    /* Optional. Writes the items on the engine's thread, from `groups` and `hints` and what the engine knows. */
    void (*join)(Listing *listing);
    GArray *groups;
    GArray *hints;
    GHashTable *quiet_agents; /* Of /v1/agents: the ids of those that could get no task before the store was read. */
    void *own;                /* Whatever else `write` leaves for `join`. */
    GDestroyNotify free_own;
    bool needs_report; /* `join` then has that of gates_report, or NULL. */
    const json_t *report;
    GArray *blanks; /* Optional. See reasons.h. */
    int64_t offset;
    bool is_single; /* The answer is the one value that is written, and not a list. */
    GString *out;
    size_t count;
    Text *next;
    Text *resume;
    int64_t total;
    Record *record; /* The one that was read last. */

    Text *space;
    int64_t now;
    size_t limit;
    Text *cursor;
    /* The filters, of which each route sets its own. */
    InstanceId id;
    Text *workflow;
    Text *version;
    Text *state;
    Text *key;
    Text *kind;
    Text *group;
    Text *range;
    Text *by;
    Text *name;
    PolicyKind policy_kind;
    Catalog *catalog;
    bool is_brief;
    bool has_tokens;
};

/* Reads the paging parameters. Always follow it with listing_run, which takes the listing. */
Listing *listing_new(Exchange *exchange, bool (*write)(Listing *listing, Store *store, GError **error));
void listing_run(Listing *listing);

/* Many items in a row may come from one large record, so the last one is kept. */
const Record *listing_record(Listing *listing, Store *store, const Address *address, GError **error);
/* Whether the page has its `limit` of items, or is large enough. */
bool listing_is_full(const Listing *listing);
/* For a cursor that is a count of items. */
bool listing_offset(const Listing *listing, int64_t *offset, GError **error);
/* Calls `put` for the hints of the groups that `find` gives for the listing, newest first, from the cursor on. `put`
 * counts what it writes. In a cluster, a record may have changed since its hint was read. */
bool listing_put_hints(Listing *listing, Store *store, GroupFinder find,
                       bool (*put)(Listing *listing, Store *store, const Hint *hint, GError **error), GError **error);
bool listing_fail_cursor(GError **error);
