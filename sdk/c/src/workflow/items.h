/* The replay items of docs/protocol.md. */
#pragma once

#include "base/pack.h"

#define CANCELLATION_REF (-INT64_C(9007199254740991))

typedef enum {
    ITEM_OUTCOME,
    ITEM_TURN,
    ITEM_DELIVER,
    ITEM_COMMAND,
    ITEM_START,
    ITEM_BEGIN,
    ITEM_AGENT,
    ITEM_RESTART,
    ITEM_WITHDRAW,
    ITEM_UNKNOWN,
} ItemKind;

typedef enum {
    STATUS_VALUE,
    STATUS_EVENT,
    STATUS_TIMEOUT,
    STATUS_ERROR,
    STATUS_CANCELLED,
    STATUS_UPDATE,
    STATUS_KILLED,
} Status;

typedef struct {
    ItemKind kind;
    Status status;
    union {
        int64_t ref;
        int64_t kept_turns;
    };
    union {
        int64_t time;
        int64_t next_step;
    };
    int64_t attempt; /* Of a result of this agent's own, which the server has yet to confirm. Otherwise 0. */
    union {
        Text *command;
        Text *seed;
        Text *build;
    };
    Text *name;
    union {
        Text *key;
        Text *update_id;
    };
    Text *value;
    Text *target;
} Item;

Item item_copy(const Item *item);
void item_clear(Item *item);

/* An array that owns its items. */
GArray *items_new(void);
void items_read(GArray *items, const msgpack_object *list);

static inline Item *item_at(const GArray *items, size_t index)
{
    return &g_array_index(items, Item, index);
}

static inline bool is_cancellation(const Item *item)
{
    return item->kind == ITEM_OUTCOME && item->ref == CANCELLATION_REF;
}

static inline bool is_success(const Item *item)
{
    return item->kind == ITEM_OUTCOME && item->status <= STATUS_TIMEOUT && item->ref > 0;
}
