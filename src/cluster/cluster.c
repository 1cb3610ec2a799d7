/* The node's life. Whatever happens only asks for a review, which compares all that is with all that should be. */
#include "cluster/internal.h"

#define DEFAULT_PEER_ADDRESS "127.0.0.1:0"
/* A little longer than it takes to evict a holder that is frozen. */
#define HOLDERS_PATIENCE TICKS(5000)
/* Milliseconds in which a stopping node may finish what it has accepted, before that has to travel. */
#define LEAVE_AFTER 100

bool cluster_reaches_a_shard(const Cluster *cluster)
{
    FOR_EACH_SITE (site, cluster->shards) {
        if (!site->shard.is_down && !partitions_are_none(site_active(site)))
            return true;
    }
    return false;
}

static bool is_in_place(const Cluster *cluster, const Route routes[PARTITIONS])
{
    PartitionSet served = NO_PARTITIONS;
    FOR_EACH_SITE (site, cluster->shards) {
        if (site->shard.is_shared && !site->shard.is_down && site->shard.tenure == 0)
            return false;
        served = partitions_joined(served, lane_served(site->shard.lane));
    }
    for (unsigned i = 0; i < PARTITIONS; i++) {
        if (!partitions_have(&served, i) && !routes[i].is_down && !links_state(cluster->links, routes[i].node).is_open)
            return false;
    }
    return true;
}

static void review(uv_async_t *wake)
{
    Cluster *cluster = wake->data;
    FOR_EACH_SITE (site, cluster->sites)
        site_collect(site);
    questions_deliver_own(cluster);
    if (cluster->refusal == NULL)
        admission_review(cluster);
    if (!cluster->is_admitted)
        return;
    adding_review(cluster);
    if (cluster->is_plan_stale) {
        balance_plan(cluster);
        neighbours_expect(cluster);
    }
    cluster->is_plan_stale = false;
    Route routes[PARTITIONS];
    balance_find_routes(cluster, routes);
    engine_set_routes(cluster->engine, routes);
    FOR_EACH_SITE (site, cluster->shards)
        holding_review(site);
    holding_end_pauses(cluster);
    if (!cluster->has_started && !cluster->is_stopping && cluster_reaches_a_shard(cluster) &&
        (is_in_place(cluster, routes) || cluster->ticks - cluster->admitted_at > HOLDERS_PATIENCE)) {
        cluster->has_started = true;
        engine_begin(cluster->engine);
    }
    if (cluster->watcher.changed != NULL)
        cluster->watcher.changed(cluster->watcher.data);
}

void cluster_review(Cluster *cluster)
{
    if (!cluster->is_closed)
        uv_async_send(&cluster->wake);
}

static void tick(uv_timer_t *ticker)
{
    Cluster *cluster = ticker->data;
    cluster->ticks++;
    FOR_EACH_SITE (site, cluster->sites) {
        keeper_reassure(site->keeper);
        tenure_tick(site);
    }
    if (cluster->links != NULL) {
        neighbours_expect(cluster);
        links_tick(cluster->links);
    }
    if (cluster->is_stopping && cluster->counters.links > 0)
        cluster_leave(cluster);
    cluster_review(cluster);
}

/* One store under two names is found later, by its mark. */
static bool check_new(const Cluster *cluster, const char *url, GError **error)
{
    FOR_EACH_SITE (site, cluster->sites) {
        if (g_str_equal(site->url, url))
            return fail(error, PAWL_ERROR_INVALID,
                        "%s is given twice. Each --store and --mirror must be a store of its own", site->shard.label);
    }
    return true;
}

static bool open_all(Cluster *cluster, char **urls, Origin origin, GError **error)
{
    for (char **url = urls; url != NULL && *url != NULL; url++) {
        if (url != urls && !store_check_kinds(*url, urls[0], error))
            return false;
    }
    for (char **url = urls; url != NULL && *url != NULL; url++) {
        if (check_new(cluster, *url, error) && site_open(cluster, *url, origin, error) != NULL)
            continue;
        if (urls[1] != NULL || origin == ORIGIN_MIRROR)
            g_prefix_error(error, "%s number %td: ", origin == ORIGIN_MIRROR ? "--mirror" : "--store", url - urls + 1);
        return false;
    }
    return true;
}

Cluster *cluster_new(uv_loop_t *loop, Engine *engine, const ClusterSettings *settings)
{
    Cluster *cluster = g_new(Cluster, 1);
    *cluster = (Cluster){.loop = loop, .engine = engine, .node = settings->node, .url = text_from(settings->url)};
    cluster->sites = g_ptr_array_new();
    cluster->shards = g_ptr_array_new();
    cluster->known = roster_new();
    cluster->unreachable = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    cluster->certification = (Certification){settings->identity, settings->admits_uncertified};
    questions_init(cluster);
    uv_async_init(loop, &cluster->wake, review);
    uv_timer_init(loop, &cluster->ticker);
    cluster->wake.data = cluster->ticker.data = cluster;
    if (!open_all(cluster, settings->stores, ORIGIN_STORE, &cluster->refusal) ||
        !open_all(cluster, settings->mirrors, ORIGIN_MIRROR, &cluster->refusal))
        return cluster;
    bool is_shared = false;
    FOR_EACH_SITE (site, cluster->sites)
        is_shared |= site->shard.is_shared;
    if (is_shared)
        neighbours_listen(cluster, settings->peer_listen != NULL ? settings->peer_listen : DEFAULT_PEER_ADDRESS,
                          &cluster->refusal);
    if (is_shared || cluster->sites->len > 1)
        uv_timer_start(&cluster->ticker, tick, TICK, TICK);
    return cluster;
}

void cluster_stop(Cluster *cluster)
{
    cluster->is_stopping = true;
    if (cluster->links != NULL)
        uv_timer_start(&cluster->ticker, tick, LEAVE_AFTER, TICK);
    cluster_review(cluster);
}

void cluster_leave(Cluster *cluster)
{
    if (!cluster->is_leaving)
        cluster_review(cluster);
    cluster->is_stopping = cluster->is_leaving = true;
}

bool cluster_has_left(const Cluster *cluster)
{
    FOR_EACH_SITE (site, cluster->sites) {
        if (site->tenure != 0 || (!site->shard.is_down && (site->is_stepping || !keeper_is_idle(site->keeper))))
            return false;
    }
    return cluster->is_leaving && cluster->pauses.length == 0 && cluster->additions.length == 0 &&
           cluster->own_frames.length == 0;
}

void cluster_close(Cluster *cluster)
{
    cluster->is_stopping = cluster->is_leaving = cluster->is_closed = true;
    FOR_EACH_SITE (site, cluster->sites)
        keeper_stop(site->keeper);
    uv_close((uv_handle_t *)&cluster->wake, NULL);
    uv_close((uv_handle_t *)&cluster->ticker, NULL);
    if (cluster->links != NULL)
        links_close(cluster->links);
    holding_end_pauses(cluster);
    adding_review(cluster);
    questions_note_closed(cluster, cluster->node);
}

void cluster_free(Cluster *cluster)
{
    FOR_EACH_SITE (site, cluster->sites)
        keeper_finish(site->keeper);
    FOR_EACH_SITE (site, cluster->sites)
        site_free(site);
    if (cluster->links != NULL)
        links_free(cluster->links);
    questions_clear(cluster);
    g_ptr_array_unref(cluster->sites);
    g_ptr_array_unref(cluster->shards);
    g_hash_table_unref(cluster->unreachable);
    roster_free(cluster->known);
    text_unref(cluster->url);
    g_clear_error(&cluster->refusal);
    g_free(cluster);
}

const Identity *cluster_identity(const Cluster *cluster)
{
    return cluster->certification.identity;
}

const GError *cluster_refusal(const Cluster *cluster)
{
    return cluster->refusal;
}

bool cluster_has_started(const Cluster *cluster)
{
    return cluster->has_started;
}

bool cluster_is_leaving(const Cluster *cluster)
{
    return cluster->is_stopping;
}

const GPtrArray *cluster_shards(const Cluster *cluster)
{
    return cluster->shards;
}

Shard *cluster_shard(const Cluster *cluster, ShardId id)
{
    FOR_EACH_SITE (site, cluster->shards) {
        if (site->shard.id == id)
            return &site->shard;
    }
    return NULL;
}

const GArray *cluster_entries(const Cluster *cluster)
{
    return cluster->known->shards;
}

bool cluster_has_mirror(const Cluster *cluster)
{
    FOR_EACH_SITE (site, cluster->sites) {
        if (site->shard.is_mirror)
            return true;
    }
    return false;
}

Engine *cluster_engine(const Cluster *cluster)
{
    return cluster->engine;
}

uv_loop_t *cluster_loop(const Cluster *cluster)
{
    return cluster->loop;
}

void cluster_watch(Cluster *cluster, const ClusterWatcher *watcher)
{
    cluster->watcher = watcher != NULL ? *watcher : (ClusterWatcher){0};
}
