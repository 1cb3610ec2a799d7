/* The records in memory. A record with work in progress stays; the others are kept within a budget. */
#pragma once

#include "core/record.h"

typedef struct {
    Address address;
    Record *record;   /* NULL while it is loading. */
    GQueue unstepped; /* Requests that wait for the load. */
    GQueue stepped;   /* Requests that wait for the next write. */
    bool is_dirty;    /* It is in line for the next batch. */
    bool is_writing;
    uint64_t decider;  /* The worker that last decided, and so may have the live function. */
    int64_t served_at; /* When a task of it last came out of a queue. */
    GList link;        /* In the line for loading or for the next batch. */

    GQueue *shelf; /* Where it rests while it is idle, or NULL. */
    GList shelf_link;
    size_t weight;
} Slot;

typedef struct {
    GHashTable *slots;
    /* Large records rest apart. Reloading one is slow, so a flood of small ones must not push it out. */
    GQueue shelves[2];
    size_t bytes[2];
} Cache;

void cache_init(Cache *cache);
void cache_clear(Cache *cache);

Slot *cache_find(const Cache *cache, const Address *address);
/* The slot for that address, new if need be, and safe from eviction until cache_rest. */
Slot *cache_use(Cache *cache, const Address *address);
/* Makes the slot fit for eviction if it is idle. It may be gone afterwards. */
void cache_rest(Cache *cache, Slot *slot);
/* For a slot that is in use. */
void cache_drop(Cache *cache, Slot *slot);
