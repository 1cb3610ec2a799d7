/* The memory that all requests to one server hold, and who may add to it. A request is admitted while its pool is
 * under the budget, so one of any size fits into an empty pool. */
#pragma once

#include "base/error.h"
#include "base/limits.h"

/* A body, a frame or an answer up to this size is not held up by large ones. */
#define SMALL_BYTES_MAX (128 * KIB)

typedef enum {
    POOL_REQUESTS, /* Those that have been taken and not yet answered. */
    POOL_WAITS,    /* Those among them that may wait for long. */
    POOL_BUFFERS,  /* Bodies and frames on their way in, and answers not yet read. */
    POOLS,
} Pool;

typedef enum {
    URGENCY_ORDINARY,
    URGENCY_DRAINING, /* It ends work that the server has accepted, and so gets half as much room again. */
    URGENCIES,
} Urgency;

typedef struct {
    size_t budget; /* Of each pool. */
    size_t held[POOLS];
    uint64_t refusals[POOLS];
} Load;

extern const char *const POOL_NAMES[POOLS];

/* One holder's part of a pool. */
typedef struct {
    Pool pool;
    size_t bytes;
} Share;

void load_hold(Load *load, Share *share, size_t bytes);
/* Whether the pool has room beside this share. */
bool load_has_room(const Load *load, Share share, Urgency urgency);
/* The same, but with no room it fails as busy and counts a refusal. */
bool load_admit(Load *load, Share share, Urgency urgency, GError **error);
/* Whether requests fill half of their pool. */
bool load_is_high(const Load *load);
