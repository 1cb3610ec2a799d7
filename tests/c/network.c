#include "network.h"

#include "scratch_store.h"
#include "unit.h"

#define LOCKED(store)                                                                                                  \
    Network *network = ((NetworkNode *)(store))->network;                                                              \
    Store *real = network->real;                                                                                       \
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&network->mutex)

static bool shared_load(Store *store, const Address *address, int64_t *revision, GString *body, GError **error)
{
    if (((NetworkNode *)store)->fault == FAULT_LOADS_FAIL)
        return (fail)(error, PAWL_ERROR_STORAGE, "the store is out of reach");
    LOCKED(store);
    return real->ops->load(real, address, revision, body, error);
}

static bool shared_load_chunk(Store *store, const Address *address, ChunkName name, Text **bytes, GError **error)
{
    LOCKED(store);
    return real->ops->load_chunk(real, address, name, bytes, error);
}

static void shared_commit(Store *store, Write *writes, size_t count, GError **error)
{
    LOCKED(store);
    Fault fault = count == 0 ? FAULT_NONE : ((NetworkNode *)store)->fault;
    if (fault != FAULT_LOST_COMMIT)
        real->ops->commit(real, writes, count, error);
    if (fault != FAULT_UNKNOWN_COMMIT && fault != FAULT_LOST_COMMIT)
        return;
    ((NetworkNode *)store)->fault = FAULT_NONE;
    (fail)(error, PAWL_ERROR_STORAGE, "the answer was lost");
    for (size_t i = 0; i < count; i++)
        writes[i].outcome = WRITE_UNKNOWN;
}

static bool shared_scan(Store *store, const HintScan *scan, GArray *keys, GError **error)
{
    while (((NetworkNode *)store)->fault == FAULT_SCANS_HANG)
        g_usleep(1000);
    LOCKED(store);
    real->focus = store->focus;
    return real->ops->scan(real, scan, keys, error);
}

/* SQLite counts all partitions or none, so each group is checked by a scan. */
static bool shared_count_groups(Store *store, const char *prefix, GArray *counts, GError **error)
{
    LOCKED(store);
    g_autoptr(GArray) all = group_counts_new();
    real->focus = ALL_PARTITIONS;
    bool is_read = real->ops->count_groups(real, prefix, all, error);
    real->focus = store->focus;
    for (guint i = 0; i < all->len && is_read; i++) {
        Text *group = g_array_index(all, GroupCount, i).group;
        g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(HintKey));
        is_read = real->ops->scan(real, &(HintScan){group, HINT_KEY_FIRST, HINT_KEY_LAST, SIZE_MAX}, keys, error);
        if (keys->len > 0)
            g_array_append_vals(counts, &(GroupCount){text_ref(group), keys->len}, 1);
    }
    return is_read;
}

static bool shared_forget(Store *store, const ChangeCursors *passed, NoticesLeft *left, GError **error)
{
    LOCKED(store);
    real->focus = store->focus;
    return real->ops->forget(real, passed, left, error);
}

static bool shared_tidy(Store *store, bool idle, GError **error)
{
    LOCKED(store);
    return real->ops->tidy(real, idle, error);
}

static void stay_open(G_GNUC_UNUSED Store *store)
{
}

static const StoreOps SHARED_OPS = {.load = shared_load,
                                    .load_chunk = shared_load_chunk,
                                    .commit = shared_commit,
                                    .scan = shared_scan,
                                    .count_groups = shared_count_groups,
                                    .forget = shared_forget,
                                    .tidy = shared_tidy,
                                    .close = stay_open};

static int64_t read_clock(void *node)
{
    return g_get_real_time() / 1000 + ((NetworkNode *)node)->time_skipped;
}

static int64_t read_steady_clock(void *node)
{
    return g_get_monotonic_time() / 1000 + ((NetworkNode *)node)->network->steady_time_skipped;
}

static void draw_random(void *node, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)g_rand_int(((NetworkNode *)node)->network->dice);
}

static void ignore_wake(G_GNUC_UNUSED void *node)
{
}

static void send_frame(void *context, NodeId to, const GString *frame)
{
    NetworkNode *node = context;
    node->network->bytes_sent += frame->len;
    g_queue_push_tail(&node->network->nodes[to - 1].frames[node->id - 1], g_bytes_new(frame->str, frame->len));
}

int network_roll(Network *network, int sides)
{
    return g_rand_int_range(network->dice, 0, sides);
}

void network_set_link(Network *network, int a, int b, bool is_open)
{
    for (int side = 0; side < 2 && a != b; side++) {
        NetworkNode *node = &network->nodes[side == 0 ? a : b];
        int other = side == 0 ? b : a;
        if (node->is_linked[other] != is_open)
            (is_open ? engine_link_opened : engine_link_closed)(node->engine, other + 1);
        node->is_linked[other] = is_open;
    }
    if (!is_open) {
        g_queue_clear_full(&network->nodes[a].frames[b], (GDestroyNotify)g_bytes_unref);
        g_queue_clear_full(&network->nodes[b].frames[a], (GDestroyNotify)g_bytes_unref);
    }
}

void network_run_a_little(Network *network)
{
    NetworkNode *node = &network->nodes[network_roll(network, network->count)];
    for (int from = 0; from < network->count; from++) {
        for (GBytes *frame; network_roll(network, 2) > 0 && (frame = g_queue_pop_head(&node->frames[from])) != NULL;) {
            assert_true(engine_receive(node->engine, from + 1, g_bytes_get_data(frame, NULL), g_bytes_get_size(frame)));
            g_bytes_unref(frame);
        }
    }
    engine_turn(node->engine);
    g_thread_yield();
}

static void give_away(void *data)
{
    Network *network = data;
    NetworkNode *heir = &network->nodes[network_roll(network, network->count)];
    FOR_EACH_PARTITION (partition, &network->moving)
        network->routes[partition] = (Route){heir->id, 1, false};
    engine_serve(heir->engine, heir->lane, network->moving);
    network->moving = NO_PARTITIONS;
}

void network_disturb(Network *network)
{
    NetworkNode *node = &network->nodes[network_roll(network, network->count)];
    int chance = network_roll(network, 2000);
    if (chance < 4) {
        network_set_link(network, network_roll(network, network->count), network_roll(network, network->count), false);
    } else if (chance < 100) {
        network_set_link(network, network_roll(network, network->count), network_roll(network, network->count), true);
    } else if (chance < 200) {
        engine_set_routes(node->engine, network->routes);
    } else if (chance < 205 && partitions_are_none(network->moving)) {
        PartitionSet served = lane_served(node->lane);
        FOR_EACH_PARTITION (partition, &served) {
            if (network_roll(network, 2) == 0)
                partitions_add(&network->moving, partition);
        }
        if (!partitions_are_none(network->moving))
            engine_release(node->engine, network->moving, give_away, network);
    }
}

void network_init(Network *network, int count)
{
    *network = (Network){.count = count};
    network->url = scratch_store_create();
    network->real = store_open(network->url, NULL);
    network->dice = g_rand_new_with_seed(5);
    for (unsigned i = 0; i < PARTITIONS; i++)
        network->routes[i] = (Route){1 + i % network->count, 1, false};
    for (int i = 0; i < network->count; i++) {
        NetworkNode *node = &network->nodes[i];
        *node = (NetworkNode){.store = {.ops = &SHARED_OPS, .is_shared = true}, .network = network, .id = i + 1};
        node->engine = engine_new(&(EngineHost){node, read_clock, read_steady_clock, draw_random, ignore_wake, HOUR,
                                                node->id, send_frame, HOUR, 1});
        node->lane = engine_add_lane(node->engine, &node->store, 1);
        PartitionSet own = NO_PARTITIONS;
        for (unsigned partition = (unsigned)i; partition < PARTITIONS; partition += network->count)
            partitions_add(&own, partition);
        engine_serve(node->engine, node->lane, own);
        engine_set_routes(node->engine, network->routes);
    }
    for (int i = 0; i < network->count * network->count; i++)
        network_set_link(network, i / network->count, i % network->count, true);
    for (int i = 0; i < network->count; i++)
        engine_begin(network->nodes[i].engine);
    for (int i = 0; i < network->count; i++) {
        while (!engine_status(network->nodes[i].engine).is_ready)
            network_run_a_little(network);
    }
}

void network_clear(Network *network)
{
    for (int i = 0; i < network->count * network->count; i++)
        network_set_link(network, i / network->count, i % network->count, false);
    for (int i = 0; i < network->count; i++) {
        Engine *engine = network->nodes[i].engine;
        network->nodes[i].fault = FAULT_NONE;
        engine_stop(engine);
        while (!engine_is_idle(engine))
            engine_turn(engine);
    }
    for (int i = 0; i < network->count; i++)
        engine_free(network->nodes[i].engine);
    network->real->ops->close(network->real);
    scratch_store_destroy(network->url);
    g_rand_free(network->dice);
    g_free(network->url);
}

Engine *network_any_engine(Network *network)
{
    return network->nodes[network_roll(network, network->count)].engine;
}

NetworkNode *network_holder(Network *network, const Address *address)
{
    return &network->nodes[network->routes[address_partition(address)].node - 1];
}

bool network_has_hints(Network *network, const char *prefix)
{
    g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&network->mutex);
    g_autoptr(GArray) groups = group_counts_new();
    network->real->focus = ALL_PARTITIONS;
    assert_true(network->real->ops->count_groups(network->real, prefix, groups, NULL));
    return groups->len > 0;
}

void network_mend(Network *network)
{
    for (int i = 0; i < network->count * network->count; i++)
        network_set_link(network, i / network->count, i % network->count, true);
    while (!partitions_are_none(network->moving))
        network_run_a_little(network);
    for (int i = 0; i < network->count; i++)
        engine_set_routes(network->nodes[i].engine, network->routes);
}
