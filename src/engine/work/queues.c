/* Which queues there are, and who serves them on any node. */
#include "engine/work/queues.h"

#include "engine/queries.h"

/* Polls come and go, so a queue outlives its last worker by up to this long. */
#define SWEEP_PAUSE (30 * SECOND)
/* A worker over HTTP may be at work on its task for this long between polls, and still count as there. */
#define POLL_MEMORY (60 * SECOND)

static void queue_free(void *data)
{
    Queue *queue = data;
    asking_forget(queue, 0);
    feed_free(queue->feed);
    text_unref(queue->family);
    g_ptr_array_unref(queue->workers);
    g_ptr_array_unref(queue->versioned);
    g_ptr_array_unref(queue->searchers);
    g_hash_table_unref(queue->agents);
    g_array_unref(queue->takers);
    g_array_unref(queue->sources);
    g_clear_pointer(&queue->handed, g_tree_unref);
    g_free(queue);
}

/* A model's runs have a number for a version. */
static void note_code_workflows(Engine *engine, const GArray *groups)
{
    for (guint i = 0; i < array_size(groups); i++) {
        const Text *group = g_array_index(groups, GroupCount, i).group;
        g_autoptr(Text) space = group_name(group, 0);
        g_autoptr(Text) workflow = group_name(group, 1);
        g_autoptr(Text) version = group_name(group, 2);
        if (version != NULL && strspn(version->data, "0123456789") < version->size)
            g_hash_table_add(engine->code_workflows, decision_group(space, workflow, NULL));
    }
}

void dispatch_init(Engine *engine)
{
    engine->code_workflows = text_table_new(NULL);
    engine->queues = text_table_new(queue_free);
    engine->open_turns = address_table_new(open_turns_free);
    canvasses_init(engine);
}

void dispatch_begin(Engine *engine)
{
    engine_read_groups(engine, GROUP_WORKFLOW_RUNS SEPARATOR, note_code_workflows);
}

void dispatch_clear(Engine *engine)
{
    FOR_EACH_VALUE (Peer, peer, engine->peers)
        picks_note_closed(engine, peer->id);
    g_hash_table_unref(engine->queues);
    g_hash_table_unref(engine->code_workflows);
    g_hash_table_unref(engine->open_turns);
    canvasses_clear(engine);
}

Queue *queue_find(const Engine *engine, const Text *group)
{
    return g_hash_table_lookup(engine->queues, group);
}

static Text *find_family(Text *group, CreditKind kind)
{
    g_autoptr(Text) name = group_name(group, kind == CREDIT_TURNS ? 3 : 2);
    return name == NULL ? text_ref(group) : text_new(group->data, group->size - name->size - 1);
}

Queue *queue_use(Engine *engine, Text *group)
{
    Queue *queue = queue_find(engine, group);
    if (queue != NULL)
        return queue;
    CreditKind kind = group->data[0] == GROUP_DECISIONS[0] ? CREDIT_TURNS : CREDIT_TASKS;
    queue = g_new(Queue, 1);
    *queue = (Queue){
        .engine = engine,
        .feed = feed_new(engine, group),
        .family = find_family(group, kind),
        .hash = group_hash(group),
        .kind = kind,
        .known_front = UNKNOWN_FRONT,
        .workers = g_ptr_array_new(),
        .versioned = g_ptr_array_new(),
        .searchers = g_ptr_array_new(),
        .agents = g_hash_table_new(g_int64_hash, g_int64_equal),
        .takers = g_array_new(FALSE, FALSE, sizeof(Taker)),
        .sources = g_array_new(FALSE, FALSE, sizeof(Source)),
    };
    g_hash_table_insert(engine->queues, text_ref(group), queue);
    if (kind == CREDIT_TURNS && queue->family->data[queue->family->size - 1] == SEPARATOR[0])
        g_hash_table_add(engine->code_workflows, text_ref(queue->family));
    return queue;
}

void queue_set_busy(Queue *queue, bool is_busy)
{
    if (is_busy == (queue->link.data != NULL))
        return;
    queue->link.data = is_busy ? queue : NULL;
    if (is_busy)
        g_queue_push_tail_link(&queue->engine->busy_queues, &queue->link);
    else
        g_queue_unlink(&queue->engine->busy_queues, &queue->link);
}

/* A feed that reads from the store finds the hints that peers have, too. */
const HintKey *queue_peek(Queue *queue)
{
    const HintKey *first;
    while ((first = feed_peek(queue->feed)) != NULL && handing_is_out(queue, first))
        feed_take(queue->feed);
    return first;
}

bool queue_is_being_read(Queue *queue)
{
    return queue_peek(queue) == NULL && !feed_is_drained(queue->feed);
}

bool queue_tell_searches(Queue *queue, const HintKey *key)
{
    for (guint i = 0; i < queue->searchers->len; i++) {
        Search *search = ((Worker *)queue->searchers->pdata[i])->search;
        if (key != NULL)
            search_note_hint(search, &(Hint){(Text *)feed_group(queue->feed), *key});
        else
            search_rewind(search);
    }
    return queue->searchers->len > 0;
}

static void announce_hint(Queue *queue, const HintKey *key)
{
    queue_set_busy(queue, true);
    queue_tell_searches(queue, key);
    previews_note_added(queue, key);
}

void queue_add(Queue *queue, const HintKey *key)
{
    if (queue->handed != NULL)
        g_tree_remove(queue->handed, key);
    feed_change(queue->feed, key, true);
    queue->known_front = MIN(queue->known_front, key->order);
    announce_hint(queue, key);
}

void queue_rewind(Queue *queue, const Lane *lane)
{
    feed_rewind(queue->feed, lane);
    announce_hint(queue, NULL);
}

void dispatch_rewind(Engine *engine, const Lane *lane)
{
    FOR_EACH_VALUE (Queue, queue, engine->queues) {
        handing_forget(queue, 0);
        queue->known_front = UNKNOWN_FRONT;
        queue_rewind(queue, lane);
    }
}

void dispatch_look_again(Engine *engine)
{
    FOR_EACH_VALUE (Queue, queue, engine->queues)
        announce_hint(queue, NULL);
}

void dispatch_note_hint(Engine *engine, const Hint *hint, bool added)
{
    if (!added && hint->group->data[0] == GROUP_DECISIONS[0])
        suspects_forget(engine, &hint->key);
    Queue *queue = queue_find(engine, hint->group);
    if (queue == NULL)
        return;
    if (added) {
        queue_add(queue, &hint->key);
        return;
    }
    feed_change(queue->feed, &hint->key, false);
    if (queue->handed != NULL)
        g_tree_remove(queue->handed, &hint->key);
}

static Rank find_own_rank(const Queue *queue)
{
    for (guint i = 0; i < queue->versioned->len; i++) {
        if (!((const Worker *)queue->versioned->pdata[i])->is_draining)
            return RANK_VERSIONED;
    }
    for (guint i = 0; i < queue->workers->len; i++) {
        const Worker *worker = queue->workers->pdata[i];
        if (!worker->is_draining || worker->lease > 0)
            return RANK_PLAIN;
    }
    return queue->polled_until > engine_steady(queue->engine) ? RANK_PLAIN : RANK_NONE;
}

static Rank raise_to_takers(const Queue *queue, Rank rank)
{
    FOR_EACH_IN (Taker, taker, queue->takers)
        rank = MAX(rank, taker->rank);
    return rank;
}

Rank queue_top_rank(const Queue *queue)
{
    return raise_to_takers(queue, queue->rank);
}

static bool is_served(const Queue *queue)
{
    return queue != NULL && raise_to_takers(queue, find_own_rank(queue)) != RANK_NONE;
}

bool engine_serves(const Engine *engine, const Text *group)
{
    return is_served(queue_find(engine, group));
}

GPtrArray *queues_of_family(const Engine *engine, const Text *family)
{
    GPtrArray *queues = g_ptr_array_new();
    FOR_EACH_VALUE (Queue, queue, engine->queues) {
        if (text_equal(queue->family, family) && is_served(queue))
            g_ptr_array_add(queues, queue);
    }
    return queues;
}

static Rank agent_rank(const Worker *agent, const Text *group)
{
    return (Rank)GPOINTER_TO_INT(g_hash_table_lookup(agent->ranks, group));
}

bool agent_serves(const Worker *agent, const Queue *queue)
{
    Rank rank = agent_rank(agent, feed_group(queue->feed));
    return rank != RANK_NONE && rank >= queue_top_rank(queue);
}

static void tell_rank(Queue *queue, Peer *peer, Rank before)
{
    pack_int(queue_begin_message(queue, peer, PEER_SERVES, 1), queue->rank);
    if (before == RANK_NONE)
        asking_expect(queue, peer);
}

static void update_rank(Queue *queue)
{
    Rank before = queue->rank;
    /* Each node does the jobs of its own partitions. */
    queue->rank = text_is(feed_group(queue->feed), GROUP_JOBS) ? RANK_NONE : find_own_rank(queue);
    if (queue->rank == before)
        return;
    FOR_EACH_VALUE (Peer, peer, queue->engine->peers)
        tell_rank(queue, peer, before);
    if (queue->rank == RANK_NONE)
        asking_forget(queue, 0);
    queue_set_busy(queue, true);
}

static gboolean is_unserved(G_GNUC_UNUSED gpointer group, gpointer data, G_GNUC_UNUSED gpointer unused)
{
    Queue *queue = data;
    update_rank(queue);
    if (queue->workers->len > 0)
        return FALSE;
    if (queue->rank != RANK_NONE)
        queues_sweep_later(queue->engine);
    if (queue_top_rank(queue) != RANK_NONE)
        return FALSE;
    queue_set_busy(queue, false);
    return TRUE;
}

static void sweep_queues(void *data)
{
    Engine *engine = data;
    engine->will_sweep = false;
    if (!engine->is_stopping)
        g_hash_table_foreach_remove(engine->queues, is_unserved, NULL);
}

void queues_sweep_later(Engine *engine)
{
    if (!engine->will_sweep)
        engine_after(engine, SWEEP_PAUSE, sweep_queues, engine);
    engine->will_sweep = true;
}

static Queue *join(Worker *worker, Text *group, Terms terms)
{
    Queue *queue = queue_use(worker->engine, group);
    if (g_hash_table_insert(worker->queues, queue, g_memdup2(&terms, sizeof terms))) {
        g_ptr_array_add(queue->workers, worker);
        if (worker->search != NULL)
            g_ptr_array_add(queue->searchers, worker);
        if (worker->lease == 0)
            g_hash_table_insert(queue->agents, &worker->id, worker);
    }
    queue_set_busy(queue, true);
    return queue;
}

void worker_serve_group(Worker *worker, Text *group, Terms terms)
{
    update_rank(join(worker, group, terms));
}

/* In each of the worker's named queues. A proxy takes no work, so it joins none. */
static void serve_family(Worker *worker, Text *family, Terms terms, Rank rank)
{
    for (guint i = 0; i < worker->queue_names->len; i++) {
        g_autoptr(Text) group = queue_group(family, worker->queue_names->pdata[i]);
        if (worker->lease == 0 && agent_rank(worker, group) >= rank)
            continue;
        if (worker->lease == 0)
            g_hash_table_insert(worker->ranks, text_ref(group), GINT_TO_POINTER(rank));
        if (worker_is_proxy(worker))
            continue;
        Queue *queue = join(worker, group, terms);
        if (rank == RANK_VERSIONED)
            g_ptr_array_add(queue->versioned, worker);
        update_rank(queue);
    }
}

void worker_serve_task_group(Worker *worker, const Text *name, Terms terms)
{
    g_autoptr(Text) family = GROUP(GROUP_TASKS, worker->space, name);
    serve_family(worker, family, terms, RANK_PLAIN);
}

void worker_serve_workflow(Worker *worker, Text *name, Text *version)
{
    g_array_append_vals(worker->versions, &(ServedVersion){text_ref(name), text_ref(version)}, 1);
    g_autoptr(Text) any = decision_group(worker->space, name, NULL);
    g_autoptr(Text) own = decision_group(worker->space, name, version);
    serve_family(worker, any, (Terms){0}, text_equal(name, version) ? RANK_PLAIN : RANK_VERSIONED);
    serve_family(worker, own, (Terms){0}, RANK_PLAIN);
}

void queues_note_draining(const Worker *worker)
{
    FOR_EACH_QUEUE (queue, worker)
        update_rank(queue);
}

void queues_note_closed(Worker *worker)
{
    Engine *engine = worker->engine;
    FOR_EACH_QUEUE (queue, worker) {
        g_ptr_array_remove_fast(queue->workers, worker);
        g_ptr_array_remove_fast(queue->versioned, worker);
        g_ptr_array_remove_fast(queue->searchers, worker);
        g_hash_table_remove(queue->agents, &worker->id);
        if (queue->last_chosen == worker)
            queue->last_chosen = NULL;
        if (worker->lease > 0)
            queue->polled_until = engine_steady(engine) + POLL_MEMORY;
        update_rank(queue);
        /* This node's own turns that it had been offered are among these. */
        if (queue->kind == CREDIT_TURNS)
            queue_rewind(queue, NULL);
    }
    g_hash_table_remove_all(worker->queues);
    queues_sweep_later(engine);
}

void work_note_link_opened(Peer *peer)
{
    FOR_EACH_VALUE (Queue, queue, peer->engine->queues) {
        if (queue->rank == RANK_NONE)
            continue;
        tell_rank(queue, peer, RANK_NONE);
        queue_tell_searches(queue, NULL);
    }
    presence_note_link_opened(peer);
}

void work_note_link_closed(Engine *engine, NodeId node)
{
    FOR_EACH_VALUE (Queue, queue, engine->queues) {
        asking_forget(queue, node);
        handing_note_closed(queue, node);
    }
    picks_note_closed(engine, node);
    canvasses_note_closed(engine, node);
    presence_note_link_closed(engine, node);
    queues_sweep_later(engine);
}

GString *queue_begin_message(const Queue *queue, Peer *peer, PeerMessage message, size_t count)
{
    GString *out = peer_begin(peer, message, 1 + count);
    pack_text(out, feed_group(queue->feed));
    return out;
}

Queue *take_queue(const Peer *peer, Reading *fields)
{
    g_autoptr(Text) group = take_name(fields);
    return queue_find(peer->engine, group);
}
