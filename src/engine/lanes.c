#include "engine/gates/keepers.h"
#include "engine/internal.h"

/* A borrower that has not given a record back by then loses it. */
#define RECALL_PATIENCE 400
/* Odd, so that it reaches each partition, and long, so that a range that is down spreads over the others. */
#define OUTAGE_STRIDE 97

typedef struct {
    PartitionSet partitions;
    int64_t revoke_at; /* 0 once that is done. */
    void (*done)(void *data);
    void *data;
} Release;

typedef struct {
    Job job;
    Lane *lane;
} Probe;

static void lane_free(void *data)
{
    value_index_free(((Lane *)data)->values);
    store_thread_free(((Lane *)data)->thread);
    g_free(((Lane *)data)->studies);
    g_free(data);
}

void lanes_init(Engine *engine)
{
    engine->lanes = g_ptr_array_new_with_free_func(lane_free);
}

Lane *engine_add_lane(Engine *engine, Store *store, int64_t shard)
{
    Lane *lane = g_new(Lane, 1);
    *lane = (Lane){.engine = engine, .index = engine->lanes->len, .shard = shard, .is_shared = store->is_shared};
    lane->values = value_index_new(store);
    lane->thread = store_thread_new(store, engine->host.wake, engine->host.context);
    lane->studies = studies_new(lane);
    g_ptr_array_add(engine->lanes, lane);
    return lane;
}

void lane_run(Lane *lane, Job *job)
{
    store_thread_post(lane->thread, job, lane->served);
}

PartitionSet lane_served(const Lane *lane)
{
    return lane->served;
}

int64_t lane_shard(const Lane *lane)
{
    return lane->shard;
}

const GPtrArray *engine_lanes(const Engine *engine)
{
    return engine->lanes;
}

PartitionSet lanes_served_by_all(const Engine *engine)
{
    PartitionSet served = NO_PARTITIONS;
    FOR_EACH_LANE (lane, engine)
        served = partitions_joined(served, lane->served);
    return served;
}

bool lanes_have_shared(const Engine *engine)
{
    FOR_EACH_LANE (lane, engine) {
        if (lane->is_shared)
            return true;
    }
    return false;
}

Whereabouts lanes_locate(const Engine *engine, unsigned partition)
{
    const Route *route = &engine->routes[partition];
    if (engine->served_by[partition] != NULL)
        return (Whereabouts){.lane = engine->served_by[partition]};
    if (route->is_down)
        return (Whereabouts){.is_down = true};
    return (Whereabouts){.node = peer_find(engine, route->node) != NULL ? route->node : 0};
}

void engine_avoid_outage(const Engine *engine, Address *address)
{
    for (unsigned tries = 0; tries < PARTITIONS && engine->routes[address_partition(address)].is_down; tries++)
        address->bytes[0] += OUTAGE_STRIDE;
}

/* Returns the partitions whose holder has changed. */
static PartitionSet find_holders(Engine *engine)
{
    PartitionSet moved = NO_PARTITIONS;
    for (unsigned partition = 0; partition < PARTITIONS; partition++) {
        Whereabouts where = lanes_locate(engine, partition);
        NodeId holder = engine->routes[partition].is_down ? NODE_DOWN : where.lane != NULL ? NODE_HERE : where.node;
        if (holder != engine->holder_of[partition])
            partitions_add(&moved, partition);
        engine->holder_of[partition] = holder;
    }
    return moved;
}

void lanes_note_moves(Engine *engine)
{
    PartitionSet moved = find_holders(engine);
    inquiries_note_moves(engine, moved);
    slots_note_moves(engine);
    watches_note_moves(engine);
    knowledge_doubt(engine, moved);
    gates_note_upheaval(engine);
    if (engine->changed != NULL)
        engine->changed(engine->changed_data, NULL);
}

static void rewind_lane(Lane *lane)
{
    value_index_outdate(lane->values);
    feed_rewind(lane->engine->wakes, lane);
    feed_rewind(lane->engine->outboxes, lane);
    dispatch_rewind(lane->engine, lane);
    leases_note_rewind(lane);
}

void engine_serve(Engine *engine, Lane *lane, PartitionSet partitions)
{
    lane->served = partitions_joined(lane->served, partitions);
    FOR_EACH_PARTITION (partition, &partitions)
        engine->served_by[partition] = lane;
    followers_note_served(lane, partitions);
    rewind_lane(lane);
    lanes_note_moves(engine);
}

void engine_release(Engine *engine, PartitionSet partitions, void (*done)(void *data), void *data)
{
    FOR_EACH_PARTITION (partition, &partitions)
        engine->served_by[partition] = NULL;
    FOR_EACH_LANE (lane, engine) {
        if (partitions_are_none(partitions_shared(lane->served, partitions)))
            continue;
        lane->served = partitions_without(lane->served, partitions);
        studies_note_release(lane);
        rewind_lane(lane);
    }
    lender_call_in(engine, partitions, false);
    lanes_note_moves(engine);
    Release release = {partitions, engine_steady(engine) + RECALL_PATIENCE, done, data};
    g_queue_push_tail(&engine->releases, g_memdup2(&release, sizeof release));
}

static bool is_in_use(const Engine *engine, const PartitionSet *partitions)
{
    FOR_EACH_PARTITION (partition, partitions) {
        if (engine->uses[partition] > 0)
            return true;
    }
    return false;
}

bool lanes_finish_release(Engine *engine, int64_t *deadline)
{
    *deadline = 0;
    FOR_EACH_LINK (link, &engine->releases) {
        Release *release = link->data;
        if (!is_in_use(engine, &release->partitions)) {
            g_queue_delete_link(&engine->releases, link);
            release->done(release->data);
            g_free(release);
            return true;
        }
        if (release->revoke_at != 0 && release->revoke_at <= engine_steady(engine)) {
            release->revoke_at = 0;
            lender_call_in(engine, release->partitions, true);
            return true;
        }
        *deadline = *deadline != 0 ? *deadline : release->revoke_at;
    }
    return false;
}

void engine_set_routes(Engine *engine, const Route routes[PARTITIONS])
{
    bool has_moves = false;
    for (unsigned i = 0; i < PARTITIONS; i++) {
        has_moves |= routes[i].node != engine->routes[i].node || routes[i].is_down != engine->routes[i].is_down ||
                     routes[i].shard != engine->routes[i].shard;
        engine->routes[i] = routes[i];
    }
    if (has_moves)
        lanes_note_moves(engine);
}

static void end_recovery(Lane *lane)
{
    lane->is_recovering = false;
    rewind_lane(lane);
    gates_note_upheaval(lane->engine);
}

static void run_probe(Job *job, Store *store)
{
    store->ops->commit(store, NULL, 0, &job->error);
    store_thread_note_write(((Probe *)job)->lane->thread, job->error);
}

static void probe_lane(void *data);

static void finish_probe(Job *job)
{
    Lane *lane = ((Probe *)job)->lane;
    if (job->error == NULL)
        end_recovery(lane);
    else
        engine_after(lane->engine, RECOVERY_PAUSE, probe_lane, lane);
    g_clear_error(&job->error);
    g_free(job);
}

/* A shared store may hang, and reading the feeds from it would then hold up the other lanes' work. */
static void probe_lane(void *data)
{
    Lane *lane = data;
    if (!lane->is_shared || lane->engine->is_stopping || partitions_are_none(lane->served))
        end_recovery(lane);
    else
        lane_run(lane, g_memdup2(&(Probe){{.run = run_probe, .done = finish_probe}, lane}, sizeof(Probe)));
}

void lane_recover(Lane *lane)
{
    if (lane->is_recovering)
        return;
    lane->is_recovering = true;
    lane->engine->will_abandon_errands = true;
    engine_after(lane->engine, RECOVERY_PAUSE, probe_lane, lane);
}

bool lanes_are_idle(const Engine *engine)
{
    FOR_EACH_LANE (lane, engine) {
        if (store_thread_unfinished(lane->thread) > 0 || lane->to_load.length > 0 || lane->loans_to_load.length > 0 ||
            lane->dirty.length > 0 || lane->guest_writes.length > 0)
            return false;
    }
    return true;
}

bool lanes_are_failing(const Engine *engine)
{
    bool has_failures = false;
    FOR_EACH_LANE (lane, engine) {
        if (partitions_are_none(lane->served))
            continue;
        if (!store_thread_is_failing(lane->thread))
            return false;
        has_failures = true;
    }
    return has_failures;
}
