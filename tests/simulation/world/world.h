/* The clock, the dice and the events of the run that is under way. All else happens inside those events. */
#pragma once

#include "base/containers.h"
#include "base/error.h"
#include "base/limits.h"
#include "base/text.h"
#include "plan.h"

/* They are counted, so that a fault or a kind of work cannot drop out of the simulation unnoticed. */
#define HAPPENINGS(X)                                                                                                  \
    X(WRITE, "writes stored")                                                                                          \
    X(FINISH, "instances finished")                                                                                    \
    X(CANCELLATION, "instances cancelled or killed")                                                                   \
    X(INCIDENT, "incidents raised")                                                                                    \
    X(TASK, "tasks run")                                                                                               \
    X(RERUN, "tasks run again")                                                                                        \
    X(FETCH, "external tasks fetched")                                                                                 \
    X(STICKY_TURN, "decisions sent with a result")                                                                     \
    X(REPLAY, "histories replayed")                                                                                    \
    X(REPEAT, "requests answered more than once")                                                                      \
    X(UNDELIVERABLE, "events undeliverable")                                                                           \
    X(FAILED_CALL, "store calls failed")                                                                               \
    X(LATE_WRITE, "writes landed after their failure")                                                                 \
    X(FENCED, "calls of evicted holders fenced")                                                                       \
    X(CRASH, "nodes crashed")                                                                                          \
    X(POWER_CUT, "power cuts")                                                                                         \
    X(FREEZE, "nodes frozen")                                                                                          \
    X(OUTAGE, "shards down")                                                                                           \
    X(HANDOVER, "partitions handed over")                                                                              \
    X(BROKEN_LINK, "links broken")                                                                                     \
    X(DEAD_AGENT, "agents died")                                                                                       \
    X(CLOCK_JUMP, "clocks set")

#define HAPPENING_CONSTANT(name, text) HAPPENED_##name,
typedef enum {
    HAPPENINGS(HAPPENING_CONSTANT) HAPPENING_KINDS
} Happening;

typedef void (*Handler)(void *data);

typedef struct {
    Plan plan;
    bool is_traced;
    bool ignores_syncs;
    int64_t now;    /* Milliseconds since the run began. */
    bool is_stormy; /* Random faults are on. */
    bool is_over;   /* Nothing new begins, so that the events run out. */
    uint64_t digest;
    uint64_t counts[HAPPENING_KINDS];
    Text *space;
} World;

extern World world;

void world_begin(const Plan *plan);
/* Runs the events until there are none, and then frees what was kept. */
void world_run(void);

/* Events of one millisecond run in the order of these calls. */
void after(int64_t delay, Handler handler, void *data);

/* From 0 to `sides` - 1. */
int roll(int sides);
static inline bool one_in(int sides)
{
    return roll(sides) == 0;
}

/* Returns `data`, which lasts until the run ends. */
void *kept(void *data, GDestroyNotify free_data);
#define KEPT(Type, ...) ((Type *)kept(g_memdup2(&(Type){__VA_ARGS__}, sizeof(Type)), g_free))
Text *kept_text(const char *string);

/* Makes the bytes part of the run's digest. */
void witness(const void *bytes, size_t size);

void print_trace(const char *format, ...) G_GNUC_PRINTF(1, 2);
#define TRACE(...) (world.is_traced ? print_trace(__VA_ARGS__) : (void)0)
#define NOTE(happening, ...) (world.counts[HAPPENED_##happening]++, TRACE(__VA_ARGS__))

/* Says what has been broken, and ends the process. */
_Noreturn void violation(const char *format, ...) G_GNUC_PRINTF(1, 2);
#define REQUIRE(condition, ...) ((condition) ? (void)0 : violation(__VA_ARGS__))
