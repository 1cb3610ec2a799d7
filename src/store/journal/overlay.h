/* The net effect of the writes that are in the journal and not yet in the tables. A record that changed many times
 * is here once, and a hint that came and went is not here at all. */
#pragma once

#include "store/store.h"

typedef struct {
    Address address;
    int64_t revision;    /* 0 if there is no such record. */
    int64_t base;        /* The revision that the tables have. */
    int64_t cursor;      /* Its place in the change log. */
    bool is_new;         /* The tables have nothing of it. */
    bool replaces;       /* `bytes` are its whole body, not an addition to what the tables hold. */
    bool was_removed;    /* The chunks that the tables have of it are gone. */
    GString *bytes;      /* NULL while the entry only remembers the revision that the tables have. */
    GArray *chunk_names; /* Of its chunks in the overlay, or NULL. */
    GList link;
} OverlayRecord;

typedef struct {
    Address address;
    ChunkName name;
    Text *bytes; /* NULL if it has been dropped. */
} OverlayChunk;

typedef struct {
    HintKey key;
    bool added;
} OverlayHint;

typedef struct {
    GHashTable *records; /* Address to OverlayRecord. */
    GQueue changed;      /* The records that have bytes, by cursor. */
    GHashTable *chunks;  /* A set of OverlayChunk. */
    GHashTable *hints;   /* Each group to its set of OverlayHint. */
    GHashTable *tallies; /* A set of Tally, each the sum over one of the narrowest spans. */
    GArray *notices;     /* Of Change, by cursor. */
    int64_t erased_at;   /* When its first erasing write came, on the monotonic clock, or 0. */
    int64_t cursor;
    size_t bytes;
} Overlay;

void overlay_init(Overlay *overlay, int64_t cursor);
void overlay_empty(Overlay *overlay);
void overlay_clear(Overlay *overlay);

OverlayRecord *overlay_find(const Overlay *overlay, const Address *address);
OverlayRecord *overlay_remember(Overlay *overlay, const Address *address, int64_t revision);
void overlay_forget_unchanged(Overlay *overlay);
const OverlayChunk *overlay_find_chunk(const Overlay *overlay, const Address *address, ChunkName name);
void overlay_apply(Overlay *overlay, const Write *write);

/* The OverlayHints that `scan` would pass, in its order, whatever its limit. */
GPtrArray *overlay_scan(const Overlay *overlay, PartitionSet focus, const HintScan *scan);
/* Corrects the tables' `counts` of the groups that begin with `prefix`, and sorts them. */
void overlay_count_groups(const Overlay *overlay, PartitionSet focus, const char *prefix, GArray *counts);
void overlay_tallies(const Overlay *overlay, const TallyScan *scan, GArray *tallies);
