/* The records in memory. A record with work in progress stays; the others are kept within a budget. */
#pragma once

#include "bpmn/catalog/catalog.h"
#include "engine/cluster.h"

typedef enum {
    SLOT_LACKING, /* Its record, if it has one, is a copy that may be behind. */
    SLOT_ASKED,   /* It waits for a load or a loan. */
    SLOT_FILLING, /* It has a loan, and waits for the record's large values. */
    SLOT_HELD,    /* This node alone may step it. */
} SlotState;

/* What a write means to other nodes. */
enum {
    NEWS_DECIDED = 1,
    NEWS_FINISHED = 2 /* The run has, or one of its updates. */
};

typedef struct {
    Address address;
    Record *record;
    SlotState state;
    Lane *lane;       /* It is from one of this node's lanes, */
    NodeId lender;    /* or from that peer. */
    bool is_recalled; /* It is given up as soon as what has been stepped is written. */
    bool is_returned; /* The lender has it back already, behind the write under way. */
    bool is_kept;     /* A worker of this node is at it, so it is not given back unasked. */
    int64_t stranded_at;

    GQueue unstepped; /* Requests that wait for the record. */
    GQueue stepped;   /* Requests that wait for the next write. */
    GQueue writing;   /* Requests that wait for the write under way. */
    bool is_stepping; /* Or its next request waits for a round. */
    bool is_dirty;    /* It needs another write. It is in line for that unless it is writing. */
    bool needs_proof; /* It does so even with no changes, to show that its partition has not changed hands. */
    bool is_writing;
    unsigned news;
    unsigned written_news;
    Write *forwarded;      /* The write under way, if that has gone to the lender. */
    Catalog *next_catalog; /* The one that this write makes, if it is a catalog's. */

    uint64_t decider;  /* The worker that last decided, and so may have the live function. */
    int64_t served_at; /* When a task of it last came out of a queue. */
    GList link;        /* In the line for loading, for the next write, or of the stranded. */

    GList round_link; /* Its data is NULL unless it is in the line for a round. */
    GQueue *shelf;    /* Where it rests while it is idle, or NULL. */
    GList shelf_link;
    size_t weight;
} Slot;

typedef struct {
    GHashTable *slots;
    /* Large records rest apart. Reloading one is slow, so a flood of small ones must not push it out. */
    GQueue shelves[2];
    size_t bytes[2];
    void (*dropping)(void *context, Slot *slot);
    void *context;
} Cache;

void cache_init(Cache *cache, void (*dropping)(void *context, Slot *slot), void *context);
void cache_clear(Cache *cache);

Slot *cache_find(const Cache *cache, const Address *address);
/* The slot for that address, new if need be, and safe from eviction until cache_rest. */
Slot *cache_use(Cache *cache, const Address *address);
/* Makes the slot fit for eviction if it is idle. It may be gone afterwards. */
void cache_rest(Cache *cache, Slot *slot);
/* Evicts most of the small records, which are quick to load again. */
void cache_shrink(Cache *cache);
/* For a slot that is in use. */
void cache_drop(Cache *cache, Slot *slot);
