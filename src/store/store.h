/* What the engine asks of a database. Every call blocks, and a store is used by one thread at a time.
 * tests/c/store_contract.c holds each store to this contract. */
#pragma once

#include "base/write.h"

typedef struct Store Store;

/* The hints of one group that lie past `after` and not past `until`. It runs backwards if `until` is the lesser. */
typedef struct {
    const Text *group;
    HintKey after;
    HintKey until;
    size_t limit;
} HintScan;

typedef struct {
    Text *group;
    int64_t count;
} GroupCount;

/* The tallies of the groups that begin with `prefix`, in spans of `width` (one of TALLY_WIDTHS) from `from` on. */
typedef struct {
    const char *prefix;
    int64_t width;
    int64_t from;
} TallyScan;

/* An entry of the change log. A follower sees at least the latest revision of each record that has changed. */
typedef struct {
    int64_t cursor;
    Address address;
    int64_t revision;
} Change;

/* Reads show every committed write. An unknown write shows whole or not at all, and once a later write has been
 * committed it never changes sides. Errors are PAWL_ERROR_STORAGE. */
typedef struct {
    /* Appends the record's body to `body`. `revision` is 0 if there is no such record. */
    bool (*load)(Store *store, const Address *address, int64_t *revision, GString *body, GError **error);
    /* `bytes` is NULL if there is no such chunk. */
    bool (*load_chunk)(Store *store, const Address *address, ChunkName name, Text **bytes, GError **error);
    /* Sets each write's outcome, and `error` if one is unknown. The writes name different records, and only each
     * one by itself is atomic. Committed means synced to disk. */
    void (*commit)(Store *store, Write *writes, size_t count, GError **error);
    /* Appends to `keys`, an array of HintKey. */
    bool (*scan)(Store *store, const HintScan *scan, GArray *keys, GError **error);
    /* Appends each group that begins with `prefix` and has hints, sorted by name, to an array from group_counts_new. */
    bool (*count_groups)(Store *store, const char *prefix, GArray *counts, GError **error);
    /* Appends to an array from tally_array_new, in any order. A time is its span's start. One sum may come in parts. */
    bool (*tallies)(Store *store, const TallyScan *scan, GArray *tallies, GError **error);
    /* Appends up to `limit` changes past `cursor` (0 at first), oldest first, to an array of Change. */
    bool (*changes)(Store *store, int64_t cursor, size_t limit, GArray *changes, GError **error);
    /* Does work that was put off: what is urgent, or all of it when `idle`. An error means that writes are failing. */
    bool (*tidy)(Store *store, bool idle, GError **error);
    void (*close)(Store *store);
} StoreOps;

struct Store {
    const StoreOps *ops;
};

/* Opens `sqlite:PATH`, creating it if need be. */
Store *store_open(const char *url, GError **error);

GArray *group_counts_new(void);

static inline bool scan_is_backwards(const HintScan *scan)
{
    return hint_key_compare(&scan->until, &scan->after) < 0;
}

/* Compares two keys in the direction of `scan`. */
static inline int scan_compare(const HintScan *scan, const HintKey *a, const HintKey *b)
{
    return scan_is_backwards(scan) ? hint_key_compare(b, a) : hint_key_compare(a, b);
}
