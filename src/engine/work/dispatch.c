/* Matches queues to workers with credit, on this node or on its peers. */
#include "engine/work/queues.h"

/* Even when it may overtake no more, an instance whose task came from a queue keeps its agent for this long. Short
 * instances so run to their end while they are in memory, and are not each read again for every step. */
#define TIME_SLICE SECOND
/* An agent with tasks that have waited longer begins one new run a millisecond, and can save up this many. */
#define NEW_RUNS_AT_ONCE 32
#define WORKERS_COMPARED 32

/* While versions are being rolled out, an agent without them has the code that they are there to replace. */
static bool wants_versions(const Queue *queue)
{
    return queue->kind == CREDIT_TURNS && queue_top_rank(queue) == RANK_VERSIONED;
}

/* A fetch that is about to be answered takes more, so that it has fewer answers to wait for. */
static bool is_being_answered(const Worker *worker)
{
    return worker != NULL && worker->is_fetch && worker->offers > 0;
}

/* A turn is likely to lead to a task, which stays with its agent. So free slots count for turns too. */
static int64_t count_credit(const Worker *worker, CreditKind kind)
{
    return worker->credit[CREDIT_TASKS] + (kind == CREDIT_TURNS ? worker->credit[CREDIT_TURNS] : 0);
}

static bool is_freer(const Worker *worker, const Worker *other, CreditKind kind)
{
    int64_t lead = count_credit(worker, kind) - count_credit(other, kind);
    return lead != 0 ? lead > 0 : worker->last_offer < other->last_offer;
}

static bool can_take(const Worker *worker, const Queue *queue, int64_t order)
{
    return worker->credit[queue->kind] > 0 && worker->is_taking && worker->search == NULL &&
           worker_is_reachable(worker) && !(queue->kind == CREDIT_TURNS && suspects_occupy(worker)) &&
           !(queue->has_betters && order != UNKNOWN_FRONT && priorities_find_rival(worker, queue) < order_band(order));
}

static bool is_open_to(const Worker *worker, const Queue *queue, int64_t order)
{
    return worker != NULL && (!wants_versions(queue) || agent_serves(worker, queue)) && can_take(worker, queue, order);
}

/* Of a crowd, it compares only the last one chosen and the next few in turn. */
static Worker *find_freest(Queue *queue, bool prefers_fetches, int64_t order)
{
    const GPtrArray *candidates = wants_versions(queue) ? queue->versioned : queue->workers;
    bool is_crowd = candidates->len > WORKERS_COMPARED;
    Worker *best = is_crowd && is_open_to(queue->last_chosen, queue, order) ? queue->last_chosen : NULL;
    guint next = is_crowd ? queue->next_look : 0;
    for (guint seen = 0; seen < candidates->len && (best == NULL || seen < WORKERS_COMPARED); seen++) {
        if (prefers_fetches && is_being_answered(best))
            break;
        next = next < candidates->len ? next : 0;
        Worker *worker = candidates->pdata[next++];
        bool is_better =
            best == NULL || (prefers_fetches && is_being_answered(worker)) || is_freer(worker, best, queue->kind);
        if (is_better && can_take(worker, queue, order))
            best = worker;
    }
    queue->next_look = next;
    queue->last_chosen = best;
    return best;
}

/* The agent `favourite` if it can take one, or else the freest worker. */
static Worker *choose_worker(Queue *queue, uint64_t favourite, int64_t order)
{
    Worker *agent = favourite == 0 ? NULL : g_hash_table_lookup(queue->agents, &favourite);
    return is_open_to(agent, queue, order) ? agent : find_freest(queue, favourite == 0, order);
}

Worker *dispatch_choose_worker(Queue *queue, const HintKey *key, int64_t order)
{
    bool is_turn = key != NULL && queue->kind == CREDIT_TURNS;
    const Slot *slot = is_turn ? cache_find(&queue->engine->cache, &key->address) : NULL;
    return choose_worker(queue, slot == NULL ? 0 : slot->decider, order);
}

/* The least order that waits on any node. */
static int64_t find_front(Queue *queue)
{
    const HintKey *first = queue_peek(queue);
    int64_t own = first != NULL ? first->order : feed_is_drained(queue->feed) ? NO_FRONT : UNKNOWN_FRONT;
    return queue->sources->len == 0 ? own : MIN(own, asking_front(queue));
}

static bool is_overdue(Queue *queue)
{
    int64_t front = find_front(queue);
    return front == UNKNOWN_FRONT ||
           (front != NO_FRONT && task_order_time(front) < queue->engine->latest_time - OVERTAKING_MAX);
}

static bool has_overdue(Engine *engine, const Worker *worker, CreditKind kind)
{
    FOR_EACH_LINK (link, &engine->busy_queues) {
        Queue *queue = link->data;
        if (queue->kind == kind && g_hash_table_contains(worker->queues, queue) && is_overdue(queue))
            return true;
    }
    return false;
}

static bool may_overtake(Engine *engine, const Worker *worker, int64_t order, bool has_slice)
{
    int64_t limit = has_slice ? order_band(order) : order - OVERTAKING_MAX;
    FOR_EACH_LINK (link, &engine->busy_queues) {
        Queue *queue = link->data;
        if (queue->kind != CREDIT_TASKS || !g_hash_table_contains(worker->queues, queue))
            continue;
        int64_t front = find_front(queue);
        if (front == UNKNOWN_FRONT ? !has_slice || queue_band(queue) < limit : front < limit)
            return false;
    }
    return true;
}

/* A search that is waiting wants nothing else in its queues. */
static Worker *find_searcher(const Queue *queue, const Record *record, const Step *task)
{
    for (guint i = 0; i < queue->searchers->len; i++) {
        Worker *worker = queue->searchers->pdata[i];
        if (worker->is_taking && worker_has_room(worker) && search_wants(worker->search, record, task))
            return worker;
    }
    return NULL;
}

static bool is_agent_behind(Engine *engine, const Worker *agent)
{
    FOR_EACH_LINK (link, &engine->busy_queues) {
        if (agent_serves(agent, link->data) && is_overdue(link->data))
            return true;
    }
    return false;
}

static bool is_behind(Engine *engine, const Queue *queue)
{
    for (guint i = 0; i < queue->workers->len; i++) {
        const Worker *worker = queue->workers->pdata[i];
        if (has_overdue(engine, worker, CREDIT_TASKS) || has_overdue(engine, worker, CREDIT_TURNS))
            return true;
    }
    FOR_EACH_VALUE (Holder, holder, engine->holders) {
        if (holder->proxy != NULL && agent_serves(holder->proxy, queue) && is_agent_behind(engine, holder->proxy))
            return true;
    }
    return false;
}

bool dispatch_is_behind(Engine *engine, const Text *group)
{
    g_autoptr(GPtrArray) queues = queues_of_family(engine, group);
    for (guint i = 0; i < queues->len; i++) {
        if (is_behind(engine, queues->pdata[i]))
            return true;
    }
    return false;
}

static bool has_freer_peer(const Queue *queue, const Worker *worker)
{
    const Worker *freest = queue->takers->len == 0 ? NULL : spreading_find_freest(queue, worker_free_slots(worker), 0);
    return freest != NULL && worker_is_proxy(freest);
}

void dispatch_at_once(Engine *engine, const Slot *slot, const Step *task, uint64_t favourite)
{
    const Record *record = slot->record;
    if (engine->is_stopping || !task_is_ready(record, task) || (record->kind == RECORD_JOB && slot->lane == NULL))
        return;
    g_autoptr(Text) group = task_group(record, task);
    Queue *queue = queue_find(engine, group);
    if (queue == NULL)
        return;
    Worker *worker = choose_worker(queue, favourite, UNKNOWN_FRONT);
    if (worker != NULL && worker->lease == 0 && worker->id != favourite && has_freer_peer(queue, worker))
        return;
    bool has_slice = favourite != 0 && task->since < slot->served_at + TIME_SLICE;
    if (worker == NULL || !may_overtake(engine, worker, task_order(task), has_slice))
        worker = find_searcher(queue, record, task);
    if (worker != NULL)
        offer_task(worker, NULL, &(HintKey){task_order(task), record->write.address, task->number},
                   g_hash_table_lookup(worker->queues, queue));
}

static void note_woken(void *engine)
{
    ((Engine *)engine)->will_wake = false;
}

void dispatch_again_soon(Engine *engine)
{
    if (!engine->will_wake)
        engine_after(engine, NEW_RUNS_AT_ONCE / 2, note_woken, engine);
    engine->will_wake = true;
}

/* A burst of starts would otherwise all be begun at once, overflow every cache, and be read again for each step. */
bool dispatch_holds_back_new_run(Worker *worker)
{
    Engine *engine = worker->engine;
    if (!has_overdue(engine, worker, CREDIT_TASKS))
        return false;
    int64_t now = engine_steady(engine);
    worker->next_new_run = MAX(worker->next_new_run, now - NEW_RUNS_AT_ONCE);
    if (worker->next_new_run < now) {
        worker->next_new_run++;
        return false;
    }
    dispatch_again_soon(engine);
    return true;
}

void dispatch_offer(Worker *worker, const Queue *queue, const HintKey *key)
{
    if (queue->kind == CREDIT_TURNS)
        offer_turn(worker, feed_group(queue->feed), key);
    else
        offer_task(worker, feed_group(queue->feed), key, g_hash_table_lookup(worker->queues, queue));
}

static bool offer_here(Queue *queue, const HintKey *first)
{
    if (queue->sources->len > 0 && order_band(asking_front(queue)) < order_band(first->order))
        return false;
    Worker *worker = dispatch_choose_worker(queue, first, first->order);
    if (worker == NULL || (queue->kind == CREDIT_TURNS && first->item == 0 && dispatch_holds_back_new_run(worker)))
        return false;
    HintKey key = feed_take(queue->feed);
    dispatch_offer(worker, queue, &key);
    return true;
}

/* Moves one hint, or asks for some. Returns false if nothing more can be done for now. */
static bool serve(Queue *queue)
{
    bool has_takers = queue->takers->len > 0;
    bool is_served = has_takers || queue->workers->len > 0;
    const HintKey *first = is_served ? queue_peek(queue) : NULL;
    bool is_drained = first == NULL && (!is_served || feed_is_drained(queue->feed));
    if (first == NULL && !is_drained)
        return false;
    if ((first != NULL && has_takers && handing_to_favourite(queue, first)) ||
        (queue->sources->len > 0 && asking_ask(queue, first)) ||
        (first != NULL && (offer_here(queue, first) || (has_takers && handing_to_any(queue, first)))))
        return true;
    if (has_takers)
        handing_tell(queue, first);
    if (queue->sources->len > 0)
        asking_reopen(queue);
    queue_set_busy(queue, !is_drained || queue->sources->len > 0);
    return false;
}

bool dispatch_awaits_queues(const Worker *worker)
{
    FOR_EACH_QUEUE (queue, worker) {
        if (queue_is_being_read(queue))
            return true;
    }
    return false;
}

static bool poll_look(Worker *worker)
{
    if (worker->look == NULL)
        return !dispatch_awaits_queues(worker);
    if (!look_take(worker->look))
        return false;
    worker->is_taking = !worker->has_tasks;
    return true;
}

/* Serves the queues down to one priority. They take turns: one that is served goes to the back of the line. Returns the
 * band of the best that it has left out. */
static int64_t serve_down_to(Engine *engine, int64_t least, bool has_betters)
{
    int64_t left_out = NO_FRONT;
    for (GList *link = engine->busy_queues.head; link != NULL;) {
        GList *next = link->next;
        Queue *queue = link->data;
        int64_t band = queue_band(queue);
        queue->has_betters = has_betters;
        if (band > least && band != NO_FRONT) {
            left_out = MIN(left_out, band);
        } else if (serve(queue)) {
            g_queue_unlink(&engine->busy_queues, link);
            g_queue_push_tail_link(&engine->busy_queues, link);
            next = next != NULL ? next : engine->busy_queues.head;
        }
        link = next;
    }
    return left_out;
}

void dispatch_work(Engine *engine)
{
    int64_t best = NO_FRONT;
    FOR_EACH_LINK (link, &engine->busy_queues)
        best = MIN(best, queue_band(link->data));
    for (int64_t band = serve_down_to(engine, best, false); band != NO_FRONT;)
        band = serve_down_to(engine, band, true);
    previews_send(engine);
    for (GList *link = engine->new_workers.head; link != NULL;) {
        Worker *worker = link->data;
        link = link->next;
        if (!(worker->is_fetch ? fetch_look(worker) : poll_look(worker)))
            continue;
        /* Hints may have come while it was looking. */
        if (worker->look != NULL && worker->offers == 0)
            engine->must_go_on = true;
        worker_stop_being_new(worker);
        worker_note_settled(worker);
    }
}

void dispatch_stop(Engine *engine)
{
    previews_send(engine);
    while (engine->new_workers.head != NULL) {
        Worker *worker = engine->new_workers.head->data;
        worker_stop_being_new(worker);
        worker_note_settled(worker);
    }
}
