#include "node.h"

#include "../checker/truth.h"
#include "../stores/disk.h"
#include "../stores/failing_store.h"
#include "engine/internal.h"
#include "links.h"
#include "roster.h"

#define DAY (24 * HOUR)
#define RESTLESS_TURNS_MAX 1000
#define FIRST_DAY (20000 * DAY)

typedef struct {
    Server *node;
    Handler handler;
    void *data;
    bool outlives_node;
} Chore;

Nodes nodes;
static NodeId last_id;

static void plan_turn(Server *node, int64_t delay);

static void take_turn(void *data)
{
    Server *node = data;
    if (node->engine == NULL || node->turn_at != world.now)
        return;
    node->turn_at = INT64_MAX;
    if (node->is_frozen)
        return;
    int64_t sleep = engine_turn(node->engine);
    node->restless_turns = sleep == 0 ? node->restless_turns + 1 : 0;
    REQUIRE(node->restless_turns < RESTLESS_TURNS_MAX, "node %" PRId64 " turns without ever sleeping", node->id);
    node->is_listening = node->is_listening || engine_status(node->engine).is_ready;
    if (node->engine->is_stopping && engine_is_idle(node->engine))
        g_clear_pointer(&node->engine, engine_free);
    else if (sleep >= 0)
        plan_turn(node, sleep);
}

static void plan_turn(Server *node, int64_t delay)
{
    if (world.now + delay >= node->turn_at)
        return;
    node->turn_at = world.now + delay;
    after(delay, take_turn, node);
}

static void do_chore(void *data)
{
    Chore *chore = data;
    Server *node = chore->node;
    if (node->is_frozen) {
        g_queue_push_tail(&node->put_off, chore);
        return;
    }
    if (node->engine != NULL && (!node->is_dead || chore->outlives_node)) {
        chore->handler(chore->data);
        plan_turn(node, 0);
    }
    g_free(chore);
}

void node_after(Server *node, int64_t delay, Handler handler, void *data)
{
    after(delay, do_chore, g_memdup2(&(Chore){node, handler, data, false}, sizeof(Chore)));
}

void node_work_after(Server *node, int64_t delay, Handler handler, void *data)
{
    after(delay, do_chore, g_memdup2(&(Chore){node, handler, data, true}, sizeof(Chore)));
}

static void thaw(void *data)
{
    Server *node = data;
    node->is_frozen = false;
    for (Chore *chore; (chore = g_queue_pop_head(&node->put_off)) != NULL;)
        do_chore(chore);
    plan_turn(node, 0);
}

void node_freeze(Server *node, int64_t duration)
{
    NOTE(FREEZE, "node %" PRId64 " freezes for %" PRId64 " ms", node->id, duration);
    node->is_frozen = true;
    after(duration, thaw, node);
}

void node_evict_records(Server *node)
{
    Cache *cache = &node->engine->cache;
    for (size_t i = 0; i < G_N_ELEMENTS(cache->shelves); i++) {
        for (const Slot *slot; (slot = g_queue_peek_head(&cache->shelves[i])) != NULL;)
            cache_drop(cache, cache_use(cache, &slot->address));
    }
}

void node_adopt_worker(Server *node, Worker **place)
{
    g_ptr_array_add(node->workers, place);
}

static int64_t read_clock(void *node)
{
    return FIRST_DAY + world.now + ((Server *)node)->skew;
}

static int64_t read_steady_clock(void *node)
{
    return ((Server *)node)->id * HOUR + world.now;
}

static void draw_random(G_GNUC_UNUSED void *node, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)roll(UINT8_MAX + 1);
}

static void wake(void *node)
{
    plan_turn(node, 0);
}

static void add_lane(Server *node, int shard, Store *real)
{
    node->stores[shard] = real;
    node->lanes[shard] = engine_add_lane(node->engine, &failing_store_new(real, node)->store, shard + 1);
}

static void open_file(Server *node)
{
    Store *real = disk_open(node);
    if (real == NULL)
        return;
    truth_settle_doubts(real);
    truth_compare(real);
    add_lane(node, 0, real);
    engine_serve(node->engine, node->lanes[0], ALL_PARTITIONS);
    engine_begin(node->engine);
}

static void cut_power(void *node)
{
    node_end(node, END_POWER_CUT);
}

static void start(int place, const Server *predecessor)
{
    Server *node = KEPT(Server, .id = ++last_id, .place = place, .turn_at = INT64_MAX);
    TRACE("node %" PRId64 " starts", node->id);
    nodes.at[place] = node;
    node->skew = predecessor != NULL ? predecessor->skew : place == 0 ? 0 : roll(600) - 300;
    node->workers = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    node->engine = engine_new(&(EngineHost){.context = node,
                                            .now = read_clock,
                                            .steady = read_steady_clock,
                                            .random = draw_random,
                                            .wake = wake,
                                            .event_hold = DAY,
                                            .node = node->id,
                                            .send = links_send,
                                            .receipt_life = DAY});
    for (int shard = 0; shard < nodes.shards; shard++)
        add_lane(node, shard, database_open(roster_database(shard), node));
    if (nodes.shards > 0)
        roster_join(node);
    else
        open_file(node);
    if (nodes.shards == 0 && predecessor != NULL && predecessor->end == END_KILL)
        node_after(node, roll(50), cut_power, node);
    plan_turn(node, 0);
}

static void replace(void *data)
{
    const Server *node = data;
    if (!world.is_over)
        start(node->place, node);
}

static void tear_down(void *data)
{
    Server *node = data;
    thaw(node);
    for (guint i = 0; i < node->workers->len; i++)
        g_clear_pointer((Worker **)node->workers->pdata[i], worker_close);
    links_note_end(node);
    for (int shard = 0; shard < SHARDS_MAX && node->stores[shard] != NULL; shard++)
        node->stores[shard]->ops->close(node->stores[shard]);
    if (nodes.shards == 0)
        disk_release();
    engine_stop(node->engine);
    after(roll(one_in(4) ? 4000 : 100), replace, node);
}

void node_end(Server *node, NodeEnd end)
{
    /* The power may fail while it closes its store. */
    if (node->is_dead && node->end != END_EXIT)
        return;
    node->end = end;
    if (node->is_dead)
        return;
    node->is_dead = true;
    if (end != END_EXIT)
        NOTE(CRASH, "node %" PRId64 " crashes", node->id);
    after(0, tear_down, node);
}

void nodes_begin(int count, int shards)
{
    nodes = (Nodes){count, shards, {NULL}};
    last_id = 0;
    if (shards == 0)
        disk_begin();
    else
        roster_begin();
    for (int place = 0; place < count; place++)
        start(place, NULL);
    links_begin();
}

Server *any_node(void)
{
    return nodes.at[roll(nodes.count)];
}
