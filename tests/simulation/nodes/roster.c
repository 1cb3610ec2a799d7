#include "roster.h"

#define CHECK_IN_EVERY 250
#define SILENCE_MAX (3 * SECOND)
#define DOWN_AFTER SECOND
/* Partitions change hands in runs of this many. */
#define BLOCK 16

/* One node on one shard. */
typedef struct {
    Job step;
    Server *node;
    int shard;
    Tenure tenure;
    bool is_listed;
    bool is_stepping;
    bool is_down;
    int64_t checked_in_at;
    int64_t unaware_until;
    NodeId holders[PARTITIONS / BLOCK]; /* As it has last read them. */
    PartitionSet granted;
    PartitionSet taken;
    PartitionSet releasing;
    PartitionSet to_leave;
    Tenure step_tenure;
    PartitionSet step_partitions;
} Seat;

typedef struct {
    Seat *seat;
    PartitionSet partitions;
} Release;

typedef struct {
    Database *database;
    GPtrArray *members; /* Of Seat. */
    Seat *holders[PARTITIONS / BLOCK];
} Shard;

static Shard shards[SHARDS_MAX];
static Seat *seats[NODES_MAX][SHARDS_MAX];

static int shard_of(unsigned partition)
{
    return (int)(partition / BLOCK) % nodes.shards;
}

static PartitionSet block_partitions(unsigned block)
{
    PartitionSet set = NO_PARTITIONS;
    for (unsigned i = 0; i < BLOCK; i++)
        partitions_add(&set, block * BLOCK + i);
    return set;
}

#define FOR_EACH_BLOCK(block, shard) for (int(block) = (shard); (block) < PARTITIONS / BLOCK; (block) += nodes.shards)

PartitionSet shard_partitions(int shard)
{
    PartitionSet set = NO_PARTITIONS;
    FOR_EACH_BLOCK (block, shard)
        set = partitions_joined(set, block_partitions(block));
    return set;
}

void roster_begin(void)
{
    for (int shard = 0; shard < nodes.shards; shard++) {
        shards[shard] = (Shard){.database = database_new()};
        shards[shard].members = kept(g_ptr_array_new(), (GDestroyNotify)g_ptr_array_unref);
    }
}

Database *roster_database(int shard)
{
    return shards[shard].database;
}

static void evict(Seat *seat)
{
    Shard *shard = &shards[seat->shard];
    if (seat->tenure == 0)
        return;
    TRACE("node %" PRId64 " is evicted from shard %d", seat->node->id, seat->shard + 1);
    database_evict(shard->database, seat->tenure);
    g_ptr_array_remove(shard->members, seat);
    FOR_EACH_BLOCK (block, seat->shard) {
        if (shard->holders[block] == seat)
            shard->holders[block] = NULL;
    }
}

void roster_evict(const Server *node, int64_t unaware_for)
{
    Seat *seat = seats[node->place][roll(nodes.shards)];
    evict(seat);
    seat->unaware_until = world.now + unaware_for;
}

static Lane *lane_of(const Seat *seat)
{
    return seat->node->lanes[seat->shard];
}

static PartitionSet in_use(const Seat *seat)
{
    return partitions_joined(lane_served(lane_of(seat)), seat->releasing);
}

static void review(void *data);

static void on_released(void *data)
{
    const Release *release = data;
    release->seat->releasing = partitions_without(release->seat->releasing, release->partitions);
    node_after(release->seat->node, 0, review, release->seat);
}

static void serve_what_is_due(Seat *seat)
{
    PartitionSet due = seat->is_down ? NO_PARTITIONS : seat->taken;
    PartitionSet surplus = partitions_without(lane_served(lane_of(seat)), due);
    if (!partitions_are_none(surplus)) {
        TRACE("node %" PRId64 " releases %s", seat->node->id, (char *)kept(partitions_text(surplus), g_free));
        seat->releasing = partitions_joined(seat->releasing, surplus);
        engine_release(seat->node->engine, surplus, on_released, KEPT(Release, seat, surplus));
    }
    PartitionSet fresh = partitions_without(due, in_use(seat));
    if (!partitions_are_none(fresh)) {
        TRACE("node %" PRId64 " serves %s", seat->node->id, (char *)kept(partitions_text(fresh), g_free));
        engine_serve(seat->node->engine, lane_of(seat), fresh);
    }
}

static void begin_step(Seat *seat, PartitionSet partitions, void (*run)(Job *, Store *), void (*done)(Job *))
{
    seat->is_stepping = true;
    seat->step = (Job){.run = run, .done = done};
    seat->step_tenure = seat->tenure;
    seat->step_partitions = partitions;
    lane_run(lane_of(seat), &seat->step);
}

/* Returns whether it has succeeded, under a tenure that the node still thinks that it has. */
static bool end_step(Seat *seat)
{
    g_autoptr(GError) error = g_steal_pointer(&seat->step.error);
    seat->is_stepping = false;
    if (error == NULL)
        node_after(seat->node, 0, review, seat);
    return error == NULL && seat->tenure == seat->step_tenure;
}

static void run_take(Job *job, Store *store)
{
    store->ops->take(store, ((Seat *)job)->step_tenure, ((Seat *)job)->step_partitions, &job->error);
}

static void on_taken(Job *job)
{
    Seat *seat = (Seat *)job;
    if (!end_step(seat))
        return;
    seat->taken = partitions_joined(seat->taken, seat->step_partitions);
    if (!seat->is_listed && !database_has_evicted(shards[seat->shard].database, seat->tenure))
        g_ptr_array_add(shards[seat->shard].members, seat);
    seat->is_listed = true;
}

static void run_leave(Job *job, Store *store)
{
    store->ops->leave(store, ((Seat *)job)->step_partitions, &job->error);
}

static void on_left(Job *job)
{
    Seat *seat = (Seat *)job;
    if (!end_step(seat))
        return;
    NOTE(HANDOVER, "node %" PRId64 " hands partitions over", seat->node->id);
    seat->to_leave = partitions_without(seat->to_leave, seat->step_partitions);
    seat->granted = partitions_without(seat->granted, seat->step_partitions);
    FOR_EACH_BLOCK (block, seat->shard) {
        if (shards[seat->shard].holders[block] == seat && partitions_have(&seat->step_partitions, block * BLOCK))
            shards[seat->shard].holders[block] = NULL;
    }
}

static void review(void *data)
{
    Seat *seat = data;
    serve_what_is_due(seat);
    if (seat->is_stepping || seat->is_down)
        return;
    /* What the engine had begun under the last tenure must not be committed under the next. */
    if (seat->tenure == 0 && partitions_are_none(in_use(seat)))
        seat->tenure = database_admit(shards[seat->shard].database);
    PartitionSet to_take = partitions_without(seat->granted, partitions_joined(seat->taken, seat->to_leave));
    if (!partitions_are_none(seat->to_leave) && partitions_are_none(partitions_shared(in_use(seat), seat->to_leave)))
        begin_step(seat, seat->to_leave, run_leave, on_left);
    else if (seat->tenure != 0 && (!seat->is_listed || !partitions_are_none(to_take)))
        begin_step(seat, to_take, run_take, on_taken);
}

void roster_hand_over(const Server *node)
{
    Seat *seat = seats[node->place][roll(nodes.shards)];
    FOR_EACH_BLOCK (block, seat->shard) {
        if (one_in(2))
            seat->to_leave = partitions_joined(seat->to_leave, partitions_shared(seat->taken, block_partitions(block)));
    }
    seat->taken = partitions_without(seat->taken, seat->to_leave);
    node_after(seat->node, 0, review, seat);
}

static void tend_roster(int number)
{
    Shard *shard = &shards[number];
    for (guint i = shard->members->len; i-- > 0;) {
        Seat *member = shard->members->pdata[i];
        if (world.now - MAX(member->checked_in_at, shard->database->down_until) > SILENCE_MAX ||
            member->node != nodes.at[member->node->place])
            evict(member);
    }
    FOR_EACH_BLOCK (block, number) {
        if (shard->holders[block] == NULL && shard->members->len > 0)
            shard->holders[block] = shard->members->pdata[roll((int)shard->members->len)];
    }
}

/* Returns whether its routes have changed. */
static bool read_roster(Seat *seat)
{
    const Shard *shard = &shards[seat->shard];
    bool was_down = seat->is_down;
    if (!database_is_reachable(shard->database, seat->node)) {
        seat->is_down = world.now - seat->checked_in_at > DOWN_AFTER;
        return seat->is_down != was_down;
    }
    seat->checked_in_at = world.now;
    seat->is_down = false;
    tend_roster(seat->shard);
    if (seat->tenure != 0 && database_has_evicted(shard->database, seat->tenure)) {
        seat->tenure = 0;
        seat->is_listed = false;
        seat->taken = seat->to_leave = NO_PARTITIONS;
    }
    bool has_changed = was_down;
    seat->granted = NO_PARTITIONS;
    FOR_EACH_BLOCK (block, seat->shard) {
        const Seat *holder = shard->holders[block];
        NodeId id = holder == NULL ? 0 : holder->node->id;
        has_changed |= id != seat->holders[block];
        seat->holders[block] = id;
        if (holder == seat)
            seat->granted = partitions_joined(seat->granted, block_partitions(block));
    }
    return has_changed;
}

static void set_routes(const Server *node)
{
    Route routes[PARTITIONS];
    for (unsigned partition = 0; partition < PARTITIONS; partition++) {
        const Seat *seat = seats[node->place][shard_of(partition)];
        routes[partition] = (Route){seat->holders[partition / BLOCK], seat->shard + 1, seat->is_down};
    }
    engine_set_routes(node->engine, routes);
}

static void check_in(void *data)
{
    Seat *seat = data;
    if (world.now >= seat->unaware_until && read_roster(seat))
        set_routes(seat->node);
    review(seat);
    node_after(seat->node, CHECK_IN_EVERY + latency(), check_in, seat);
}

void roster_join(Server *node)
{
    for (int shard = 0; shard < nodes.shards; shard++) {
        Seat *seat = KEPT(Seat, .node = node, .shard = shard, .checked_in_at = world.now);
        seats[node->place][shard] = seat;
        node_after(node, latency(), check_in, seat);
    }
    set_routes(node);
    engine_begin(node->engine);
}

Store *roster_take_over(int shard)
{
    Database *database = shards[shard].database;
    for (Tenure tenure = 1; tenure <= database->tenures->len; tenure++)
        database_evict(database, tenure);
    Store *store = database_open(database, NULL);
    store->focus = shard_partitions(shard);
    g_autoptr(GError) error = NULL;
    REQUIRE(store->ops->take(store, database_admit(database), store->focus, &error), "%s", error->message);
    return store;
}
