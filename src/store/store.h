/* What the engine asks of a database. Every call blocks, and a store is used by one thread at a time.
 * tests/c/store_contract.c holds each store to this contract. */
#pragma once

#include "base/partitions.h"
#include "base/write.h"

typedef struct Store Store;

/* One node's right to write to one store, from when it is admitted until it is evicted. Positive, and never used again.
 */
typedef int64_t Tenure;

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

/* The tallies of the groups that begin with `prefix`, in spans of `width` (see TALLY_SCALES) from `from` on. */
typedef struct {
    const char *prefix;
    int64_t width;
    int64_t from;
} TallyScan;

/* A follower's place in the change log of each partition. 0 is the start, from where it sees every record. */
typedef struct {
    int64_t of[PARTITIONS];
} ChangeCursors;

/* The cursors that lie past every change. */
ChangeCursors all_changes(void);

/* An entry of the change log. A follower sees at least the latest revision of each record that has changed, and a
 * notice of each removal until that is forgotten, even if the address has a record again. */
typedef struct {
    int64_t cursor; /* It rises within a partition, whoever holds that. */
    Address address;
    int64_t revision; /* 0 in a notice. */
} Change;

typedef enum {
    NOTICES_NONE,
    NOTICES_KEPT, /* All that are left lie past the cursors. */
    NOTICES_DUE,  /* More may be forgotten at once. */
} NoticesLeft;

/* Returns false to end the call that it is in. It may read the store. */
typedef bool (*BodyVisitor)(void *context, const Address *address, int64_t revision, const char *body, size_t size);

/* A way through all records. Whatever is committed between its calls, it visits each one once that exists from the
 * first to the last, as it was at some time since the first. Others come once or not at all. The focus must stay the
 * same. */
typedef struct {
    BodyVisitor visit;
    void *context;
    bool has_ended;

    /* The store's. They are NULL at first. */
    void *place;
    GDestroyNotify free_place;
} RecordWalk;

/* It counts as a use of the store, which must still be open. */
void record_walk_clear(RecordWalk *walk);

/* Reads show every committed write. An unknown write shows whole or not at all, and once a later write has been
 * committed it never changes sides. Errors are PAWL_ERROR_STORAGE, and no call blocks for more than a few seconds on a
 * database that does not answer. It is asked only about partitions that it has taken. */
typedef struct {
    /* Optional, for a store where each load is a round trip. Reads the records in one, so that the loads and writes of
     * them that follow need none. After an error each load would fail too, and take as long. */
    bool (*prefetch)(Store *store, const Address *addresses, size_t count, GError **error);
    /* Appends the record's body to `body`. `revision` is 0 if there is no such record. */
    bool (*load)(Store *store, const Address *address, int64_t *revision, GString *body, GError **error);
    /* `bytes` is NULL if there is no such chunk. */
    bool (*load_chunk)(Store *store, const Address *address, ChunkName name, Text **bytes, GError **error);
    /* Sets each write's outcome, and `error` if one is unknown. The writes name different records, and only each
     * one by itself is atomic. Committed means synced to disk. A call that sets no error also proves that the tenure
     * was alive at some time during the call, even with no writes. */
    void (*commit)(Store *store, Write *writes, size_t count, GError **error);
    /* Appends to an array of ChunkName, in any order. */
    bool (*list_chunks)(Store *store, const Address *address, GArray *names, GError **error);
    /* Optional, for a store that can read its records faster in an order of its own. Visits some more of those in its
     * focus, in a short time. */
    bool (*walk)(Store *store, RecordWalk *walk, GError **error);
    /* Appends to `keys`, an array of HintKey. */
    bool (*scan)(Store *store, const HintScan *scan, GArray *keys, GError **error);
    /* Appends each group that begins with `prefix` and has hints, sorted by name, to an array from group_counts_new. */
    bool (*count_groups)(Store *store, const char *prefix, GArray *counts, GError **error);
    /* Appends to an array from tally_array_new, in any order. A time is its span's start. One sum may come in parts.
     * These are the whole store's, whatever its focus, and include another node's once that has tidied when idle. */
    bool (*tallies)(Store *store, const TallyScan *scan, GArray *tallies, GError **error);
    /* Appends up to `limit` changes past `cursors` to an array of Change, each partition's oldest first, and moves the
     * cursors past them. Fewer than `limit` means that there are no more. */
    bool (*changes)(Store *store, ChangeCursors *cursors, size_t limit, GArray *changes, GError **error);
    /* Forgets some of the notices in its focus that lie at or before `passed`, in a short time. No cursor is used
     * again. A crash may bring them back. */
    bool (*forget)(Store *store, const ChangeCursors *passed, NoticesLeft *left, GError **error);
    /* Sets the cursor of each partition in its focus to that of the last notice that has been forgotten, or 0. A
     * follower that stands before it has missed a removal. */
    bool (*last_forgotten)(Store *store, ChangeCursors *cursors, GError **error);
    /* Does work that was put off: what is urgent, or all of it when `idle`. An error means that writes are failing. */
    bool (*tidy)(Store *store, bool idle, GError **error);
    /* Optional. Whether `tidy` has urgent work. Without it, `tidy` follows every job. */
    bool (*needs_tidying)(const Store *store);

    /* Begins to hold more partitions, which the roster gives to `tenure`. It first settles all that evicted tenures
     * have left of them. Under another tenure than before, it forgets what it held. */
    bool (*take)(Store *store, Tenure tenure, PartitionSet partitions, GError **error);
    /* Settles all that it has written to them, so that another tenure may take them while this one lives on. */
    bool (*leave)(Store *store, PartitionSet partitions, GError **error);
    /* Removes some of what it has of a partition that has moved away, in a short time. Call it until `is_empty`. */
    bool (*purge)(Store *store, unsigned partition, bool *is_empty, GError **error);
    void (*close)(Store *store);
} StoreOps;

struct Store {
    const StoreOps *ops;
    /* The partitions that `scan`, `walk`, `count_groups` and `changes` see. Its user sets it; it is all of them at
     * first. A store that is not shared counts either all or none. */
    PartitionSet focus;
    /* Other processes may use it too. Otherwise it holds every partition from the start, and needs no tenure. */
    bool is_shared;
};

/* Opens `sqlite:PATH`, `postgresql://...` or `cassandra://...`. SQLite's file is opened at once, and made if need be.
 * The others only check the URL, and connect whenever they are used. */
Store *store_open(const char *url, GError **error);
/* Whether stores of these kinds can be shards of one cluster. It opens neither. */
bool store_check_kinds(const char *url, const char *other_url, GError **error);
/* The URL without its password, for people to see. Only for one that store_open accepts: in any other, there is no
 * telling where the password ends. */
char *store_label(const char *url);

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
