/* Finds the runs that may have a selection's rows, by the narrowest index, and names each of them once. */
#pragma once

#include "api/camunda/selection/selection.h"
#include "engine/models/value_seek.h"

/* What an index knows when it judges its groups. */
typedef struct {
    const Condition *filter;
    const Row *source;
    bool has_orphans;     /* Instances of a deleted definition are still open. Known only for a count. */
    GHashTable *versions; /* The index's own, or NULL. */
} Sieve;

typedef enum {
    HINTS_UNORDERED,
    HINTS_BEFORE_ROWS, /* Each row has a hint whose order is its `start`, or earlier. */
    HINTS_AT_ROWS,
} HintOrder;

#define WEIGHT_UNKNOWN (-1)

struct Index {
    const char *letters; /* Of its groups. */
    /* How many rows each hint of a group gives, as far as the tests with the traits in `settles` go. With 0, the group
     * is not read. */
    int64_t (*weigh)(Sieve *sieve, const Text *group);
    unsigned needs;   /* If set, it serves only a filter that requires a value of one of these traits. */
    unsigned settles; /* 0 if it cannot count rows. */
    HintOrder order;
};

typedef struct {
    const Selection *selection;
    Sieve sieve;
    bool has_begun;
    const Index *index;
    const Condition *choice; /* If there is no index: the test that spells out ids or business keys. */
    guint next_choice;
    HintScan scan; /* What is left of the range at hand. Its limit is 0 if nothing is. */
    GArray *hints;
    guint next_hint;
    bool has_prefetched; /* What the next hints or ids lead to. It lasts only as long as the store. */
    GHashTable *seen;
    GStringChunk *seen_runs;

    /* by_value.c */
    ValueSeek seek;
    guint next_lead;
    GArray *lead_hints;
} Plan;

/* `source` must have the store whenever the plan is used, and gets its errors. */
void plan_init(Plan *plan, const Selection *selection, const Row *source);
void plan_clear(Plan *plan);

/* The number of rows in runs if the counts of some groups give it exactly, or else -1. */
int64_t plan_count(Plan *plan);

typedef struct {
    bool has_run;
    InstanceId run; /* An ordinal of 0 is the latest. */
    bool has_time;
    int64_t time; /* By the first sort key, no row of this run or a further one comes before it. */
} Lead;

/* Does a little work, which need not lead to a run. False at the end. */
bool plan_next(Plan *plan, Lead *lead);
