/* What one run is to do. Everything in it follows from its plan, which has a short name. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The calls of which a scripted run fails one. */
typedef enum {
    SERIES_NONE,    /* It is not scripted: its seed draws the nodes, the work and the faults. */
    SERIES_SQLITE,  /* Those of one node to its store. */
    SERIES_CLUSTER, /* Those of two nodes to theirs. */
    SERIES_TABLES,  /* Those of their journals to the database. */
    SERIES_DISK,    /* SQLite's writes and syncs. */
    SERIES_COUNT
} Series;

typedef enum {
    FAULT_NONE,
    FAULT_LOST,    /* The call fails, and has no effect. */
    FAULT_APPLIED, /* It has its effect, and fails. */
    FAULT_PARTLY,  /* A commit fails, and has stored every other write. */
    FAULT_LATE,    /* An append fails, and reaches the database afterwards. */
    FAULT_CRASH,   /* The node dies before the call. On a disk, all that was not synced is lost. */
    FAULT_CRASH_AFTER,
    FAULT_TEAR, /* The power fails, and the disk keeps any sectors of what was not synced. */
    FAULT_KILL, /* The process dies, and the power fails soon after its restart. */
    FAULTS
} Fault;

#define FAULT_BIT(fault) (1U << (unsigned)(fault))

typedef struct {
    uint32_t seed;
    Series series;
    uint32_t call; /* Counted from 1. */
    Fault fault;
} Plan;

typedef struct {
    char text[48];
} PlanName;

extern const char *const SERIES_NAMES[SERIES_COUNT];
extern const char *const FAULT_NAMES[FAULTS];

/* A seed, or SERIES:CALL:FAULT. */
PlanName plan_name(const Plan *plan);
bool plan_parse(const char *name, Plan *plan);
