/* A queue is one group of ready tasks or turns. It is in memory only while a worker on some node serves it.
 *
 * Each hint is given out by its partition's holder, to one of its own workers or to one peer. A peer is open or closed.
 * An open one is handed hints unasked, and is closed when it gives one back. A closed one is told the holder's front,
 * and asks when it has room. So a hint costs about one message while workers are idle, and two while it must wait. */
#pragma once

#include "engine/work/messages.h"
#include "engine/work/worker_internal.h"

/* A new task may go ahead of those in the queues, which saves a commit, until one of its priority has waited this
 * long. It never goes ahead of a higher priority. */
#define OVERTAKING_MAX 100
#define NO_FRONT INT64_MAX
#define UNKNOWN_FRONT INT64_MIN

/* How a node serves a queue. Only the nodes of the highest rank get its work. */
typedef enum {
    RANK_NONE,
    RANK_PLAIN,
    RANK_VERSIONED
} Rank;

/* A peer that serves the queue, as this node sees it when it has hints to give. */
typedef struct {
    Peer *peer;
    Rank rank;
    int64_t allowance; /* It is open, and may be handed this many more, unless this is 0. */
    bool is_full;      /* It has given back a hint that it was the favourite for, and has not asked since. */
    int64_t told;      /* While it is closed: the front that it knows of, or UNKNOWN_FRONT if it must be told. */
    bool has_asked;    /* It waits for an answer, and for `wanted` hints whose order is less than `until`. */
    int64_t wanted;
    int64_t until;
    int64_t room;
    bool is_watching; /* It has a search, which must hear of each new hint. */
} Taker;

/* A peer that hands this node nothing unless it is asked. */
typedef struct {
    Peer *peer;
    int64_t front; /* The order of its first hint when it last told. */
    bool is_new_run;
    int64_t deadline; /* It has been asked, unless this is 0. From then on it is no longer waited for. */
    Worker *worker;   /* That keeps `reserved` credit for the answer, or NULL. */
    int64_t reserved;
} Source;

struct Queue {
    Engine *engine;
    Feed *feed;
    Text *family; /* Its group without the name that users give a queue. */
    guint hash;   /* Of its group. */
    CreditKind kind;
    int64_t known_front; /* Of this node's hints. It stands in while more are being read. */
    bool has_betters;    /* False while it is sure that no other queue has a higher priority. */

    GPtrArray *workers;
    GPtrArray *versioned; /* Of the queue of runs without a version: those workers that have a list of versions. */
    GPtrArray *searchers; /* Those workers that have a search. */
    GHashTable *agents;   /* Those that are agents, by their ids. */
    guint next_look;      /* Where the next choice among many workers begins. */
    Worker *last_chosen;
    int64_t polled_until; /* It counts as served until then. */
    GList link;           /* In `busy_queues` while it may have work. Its data is NULL otherwise. */

    Rank rank; /* As the peers know it. */
    GArray *takers;
    GArray *sources;
    GTree *handed; /* The hints that peers are to use or give back. */
    guint next_taker;
    Address last_handed;
};

/* What the orders of one priority have in common. */
static inline int64_t order_band(int64_t order)
{
    return order == NO_FRONT || order == UNKNOWN_FRONT ? order : order - task_order_time(order);
}

/* The least order of a lower priority. */
static inline int64_t order_band_end(int64_t order)
{
    return order == NO_FRONT || order == UNKNOWN_FRONT ? order : order_band(order) + PRIORITY_SPAN;
}

static inline bool engine_has_peers(const Engine *engine)
{
    return g_hash_table_size(engine->peers) > 0;
}

/* queues.c */
Queue *queue_find(const Engine *engine, const Text *group);
Queue *queue_use(Engine *engine, Text *group);
void queue_set_busy(Queue *queue, bool is_busy);
/* The first of this node's hints that nobody has, or NULL if there is none or it has yet to be read. */
const HintKey *queue_peek(Queue *queue);
bool queue_is_being_read(Queue *queue);
/* The highest on any node. */
Rank queue_top_rank(const Queue *queue);
/* Whether the queue's work may go to that agent, on whichever node it is. */
bool agent_serves(const Worker *agent, const Queue *queue);
/* An array of the Queue whose `family` that is, and that are served. */
GPtrArray *queues_of_family(const Engine *engine, const Text *family);
/* Tells the searches on this node of a hint that was added anywhere, or with NULL that any may have been. Returns
 * whether there are any. */
bool queue_tell_searches(Queue *queue, const HintKey *key);
/* Puts one of this node's hints into play. */
void queue_add(Queue *queue, const HintKey *key);
/* With NULL, for all lanes. */
void queue_rewind(Queue *queue, const Lane *lane);
void queues_sweep_later(Engine *engine);
/* Begins a message whose first field is the queue's group. */
GString *queue_begin_message(const Queue *queue, Peer *peer, PeerMessage message, size_t count);
/* NULL if the group that comes next has no queue here. */
Queue *take_queue(const Peer *peer, Reading *fields);

/* dispatch.c */
/* A worker of this node that can take one of the queue's hints, of that order, or NULL. `key` may be NULL, and with
 * UNKNOWN_FRONT the worker's other queues do not count. */
Worker *dispatch_choose_worker(Queue *queue, const HintKey *key, int64_t order);
bool dispatch_holds_back_new_run(Worker *worker);
void dispatch_offer(Worker *worker, const Queue *queue, const HintKey *key);
/* Makes sure of another turn in a moment, for the sake of a deadline. */
void dispatch_again_soon(Engine *engine);

/* priorities.c */
/* The band of the best that waits for this node's workers, on any node. */
int64_t queue_band(Queue *queue);
/* The best band among the worker's other queues of that kind. */
int64_t priorities_find_rival(const Worker *worker, const Queue *queue);

/* spreading.c. The agent or proxy that can be given the queue's work unasked and has the most slots to spare, if that
 * is more than `more_than`. Among equals it is one on the node `favourite`, or else on this one. */
Worker *spreading_find_freest(const Queue *queue, int64_t more_than, NodeId favourite);

/* handing.c: the holder's side. `first` is from queue_peek. */
Taker *taker_find(const Queue *queue, const Peer *peer);
/* To the node with the freest agent, or else to the one that has the record or the live function. */
bool handing_to_favourite(Queue *queue, const HintKey *first);
bool handing_to_any(Queue *queue, const HintKey *first);
/* Answers the peers that have asked, and tells the closed ones what they must know. */
void handing_tell(Queue *queue, const HintKey *first);
void handing_tell_again(Queue *queue, const Peer *peer);
/* Takes a hint out of turn for `node`, even from a peer that has got it unasked. False if it is taken or gone. */
bool handing_seize(Queue *queue, const HintKey *key, NodeId node);
/* Appends up to `most` of the hints that were handed over unasked, and so may well come back. */
void handing_list_loose(const Queue *queue, size_t most, GArray *keys);
bool handing_is_out(const Queue *queue, const HintKey *key);
/* Forgets what it has handed to `node`, and what is no longer this node's. */
void handing_forget(Queue *queue, NodeId node);
void handing_note_closed(Queue *queue, NodeId node);

/* asking.c: the taker's side. */
/* Asks one peer for hints, if a worker has room and they should go before `first`. */
bool asking_ask(Queue *queue, const HintKey *first);
/* Tells the peers that had nothing that there is room again. */
void asking_reopen(Queue *queue);
/* The least order that waits on any peer, as far as this node knows. */
int64_t asking_front(const Queue *queue);
/* The peer is about to tell its front. */
void asking_expect(Queue *queue, Peer *peer);
/* With 0, for every node. */
void asking_forget(Queue *queue, NodeId node);

/* previews.c */
/* Appends the first hints, in order, and returns whether there may be more. */
bool preview_queue(Queue *queue, size_t most, bool with_loose, GArray *keys);
void previews_send(Engine *engine);
void previews_note_added(const Queue *queue, const HintKey *key);

/* picks.c. Offers the worker one hint of `peer`, or with NULL of this node. If a rival has been quicker on that peer,
 * it gets the next of that priority when it `takes_next`, or else looks again. */
void pick_hint(Worker *worker, Queue *queue, const HintKey *key, Peer *peer, bool takes_next);
void picks_note_closed(Engine *engine, NodeId node);
