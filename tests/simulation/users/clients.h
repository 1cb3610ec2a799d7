/* Clients. Each wish is sent to any node, again and again under one command id until it is answered, and sometimes
 * once more afterwards. */
#pragma once

#include "../nodes/node.h"

typedef enum {
    WISH_DEPLOY,
    WISH_POLICY,
    WISH_START,
    WISH_SEND,
    WISH_CORRELATE,
    WISH_PAUSE,
    WISH_RESUME,
    WISH_CANCEL,
    WISH_KILL,
    WISH_READ,
    WISH_RESULT,
    WISH_COMPLETE, /* An external task. */
    WISH_RETRY,
    WISH_KINDS
} WishKind;

typedef struct Wish Wish;

/* One instance that a client starts. */
typedef struct {
    int64_t number;
    Text *workflow;
    bool is_task;
    Text *key; /* Or NULL. */
    Text *start_id;
    Address address;
    bool may_be_stopped; /* Somebody has asked to cancel or kill it. */
    Wish *retry;
} Order;

struct Wish {
    WishKind kind;
    Order *order;
    int64_t number;    /* Of an event or a message. */
    AttemptId attempt; /* With `worker`, of an external task. */
    Text *worker;
    Wish *next;            /* It follows soon after the answer. */
    void (*granted)(void); /* Optional. */

    Text *id;
    bool is_done;
    size_t answers;
    Verdict first_verdict;
};

void clients_begin(void);
void wish_after(int64_t delay, Wish *wish);
/* What some client or node still waits for, or NULL. */
const char *clients_find_unfinished(void);
