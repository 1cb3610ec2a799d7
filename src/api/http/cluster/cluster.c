/* The cluster as this node sees it. */
#include "cluster/cluster.h"
#include "api/http/monitoring/exposition.h"
#include "api/http/routes.h"
#include "api/http/writer.h"
#include "base/limits.h"

typedef enum {
    SERVED,
    WAITING,
    DOWN
} Standing;

static const char *const STANDINGS[] = {"served", "waiting", "down"};

/* 0 is null. */
static void put_id(GString *out, const char *name, int64_t id)
{
    if (id != 0)
        put_int(out, name, id);
    else
        put_string(out, name, NULL);
}

static void put_milliseconds(GString *out, const char *name, double time)
{
    put_real(out, name, time >= 0 ? round(time * 100) / 100 : NAN);
}

static void put_partitions(GString *out, PartitionSet set)
{
    g_autofree char *ranges = partitions_text(set);
    put_string(out, "partitions", ranges);
    put_int(out, "count", partitions_count(set));
}

static void put_node(GString *out, const NodeStatus *node)
{
    put_object(out, NULL);
    put_int(out, "id", (int64_t)node->id);
    put_string(out, "url", node->url);
    put_string(out, "peerAddress", g_strcmp0(node->peer_address, "") != 0 ? node->peer_address : NULL);
    put_flag(out, "self", node->is_self);
    put_string(out, "state", node->is_up ? "up" : "down");
    put_string(out, "problem", node->problem);
    put_partitions(out, node->partitions);
    put_milliseconds(out, "heartbeatAgeMs", (double)node->beat_age);
    put_milliseconds(out, "roundTripMs", node->round_trip);
    end_object(out);
}

static void put_shard(GString *out, const ShardStatus *shard)
{
    put_object(out, NULL);
    put_id(out, "id", shard->id);
    put_string(out, "store", shard->label);
    put_flag(out, "mirror", shard->is_mirror);
    put_string(out, "state", shard->is_up ? "up" : "down");
    put_string(out, "problem", shard->problem);
    put_partitions(out, shard->partitions);
    put_int(out, "incoming", partitions_count(shard->incoming));
    put_milliseconds(out, "downForMs", (double)shard->down_for);
    put_milliseconds(out, "commitMs", shard->commit_time);
    put_milliseconds(out, "heartbeatMs", shard->check_in_time);
    put_milliseconds(out, "heartbeatAgeMs", (double)shard->check_in_age);
    end_object(out);
}

static Standing state_of(const ClusterStatus *status, const PartitionStatus *place)
{
    if (place->is_up)
        return SERVED;
    for (guint i = 0; place->shard != 0 && i < status->shards->len; i++) {
        const ShardStatus *shard = &g_array_index(status->shards, ShardStatus, i);
        if (shard->id == place->shard && shard->is_up)
            return WAITING;
    }
    return DOWN;
}

static bool are_alike(const PartitionStatus *a, const PartitionStatus *b)
{
    return a->shard == b->shard && a->node == b->node && a->goes_to == b->goes_to && a->is_up == b->is_up;
}

/* One item for all partitions that have the same node, shard and state. */
static void put_map(GString *out, const ClusterStatus *status)
{
    put_array(out, "partitions");
    PartitionSet left = ALL_PARTITIONS;
    FOR_EACH_PARTITION (first, &left) {
        const PartitionStatus *place = &status->partitions[first];
        PartitionSet alike = NO_PARTITIONS;
        FOR_EACH_PARTITION (other, &left)
            if (are_alike(place, &status->partitions[other]))
                partitions_add(&alike, other);
        left = partitions_without(left, alike);
        put_object(out, NULL);
        put_partitions(out, alike);
        put_id(out, "node", (int64_t)place->node);
        put_id(out, "shard", place->shard);
        put_id(out, "movingTo", place->goes_to);
        put_string(out, "state", STANDINGS[state_of(status, place)]);
        end_object(out);
    }
    end_array(out);
}

void get_cluster(Exchange *exchange)
{
    if (!caller_sees(exchange->caller, NULL)) {
        fail(&exchange->error, PAWL_ERROR_FORBIDDEN, "the cluster is shown only to a token that is for all namespaces");
        return;
    }
    g_autoptr(ClusterStatus) status = cluster_status(exchange->cluster);
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_id(out, "id", status->id);
    put_array(out, "nodes");
    for (guint i = 0; i < status->nodes->len; i++)
        put_node(out, &g_array_index(status->nodes, NodeStatus, i));
    end_array(out);
    put_array(out, "shards");
    for (guint i = 0; i < status->shards->len; i++)
        put_shard(out, &g_array_index(status->shards, ShardStatus, i));
    end_array(out);
    put_map(out, status);
    put_transfers(out, exchange->transfer);
    end_object(out);
    respond_json(exchange, MHD_HTTP_OK, out);
}

/* Negative values are those that are not known. */
static void put_by_shard(GString *out, const ClusterStatus *status, const char *name, const char *help,
                         double (*measure)(const ShardStatus *shard))
{
    put_metric_head(out, name, "gauge", help);
    for (guint i = 0; i < status->shards->len; i++) {
        const ShardStatus *shard = &g_array_index(status->shards, ShardStatus, i);
        g_autoptr(Text) id = text_printf("%" PRId64, shard->id);
        if (shard->id != 0 && measure(shard) >= 0)
            put_sample(out, name, LABELS("shard", id->data), measure(shard));
    }
}

static double measure_up(const ShardStatus *shard)
{
    return shard->is_up;
}

static double measure_partitions(const ShardStatus *shard)
{
    return partitions_count(shard->partitions);
}

static double measure_commit(const ShardStatus *shard)
{
    return shard->commit_time / SECOND;
}

static double measure_lag(const ShardStatus *shard)
{
    return (double)shard->check_in_age / SECOND;
}

/* No label names a node, because a node has a new id at each start. */
void put_cluster_metrics(GString *out, const Exchange *exchange)
{
    ClusterCounters cluster = cluster_counters(exchange->cluster);
    put_metric(out, "partitions", "gauge", "Partitions that this node serves.", (double)cluster.partitions);
    put_metric(out, "tenures_lost_total", "counter", "Leases on shards that this node has lost.",
               (double)cluster.tenures_lost);
    put_metric(out, "peer_links", "gauge", "Open links to other nodes.", (double)cluster.links);
    put_metric(out, "peer_links_closed_total", "counter", "Links that have closed.", (double)cluster.links_lost);
    put_metric(out, "peer_sent_frames_total", "counter", "Frames forwarded to other nodes.",
               (double)cluster.frames_sent);
    put_metric(out, "peer_sent_bytes_total", "counter", "Bytes in those frames.", (double)cluster.bytes_sent);
    put_metric(out, "peer_received_frames_total", "counter", "Frames from other nodes.",
               (double)cluster.frames_received);
    put_metric(out, "peer_received_bytes_total", "counter", "Bytes in those frames.", (double)cluster.bytes_received);

    g_autoptr(ClusterStatus) status = cluster_status(exchange->cluster);
    unsigned nodes_up = 0;
    for (guint i = 0; i < status->nodes->len; i++)
        nodes_up += g_array_index(status->nodes, NodeStatus, i).is_up;
    put_metric_head(out, "cluster_nodes", "gauge", "The cluster's nodes, as this one sees them.");
    put_sample(out, "cluster_nodes", LABELS("state", "up"), nodes_up);
    put_sample(out, "cluster_nodes", LABELS("state", "down"), status->nodes->len - nodes_up);

    unsigned counts[G_N_ELEMENTS(STANDINGS)] = {0};
    for (unsigned partition = 0; partition < PARTITIONS; partition++)
        counts[state_of(status, &status->partitions[partition])]++;
    put_metric_head(out, "cluster_partitions", "gauge",
                    "Partitions that are served, wait for a node, or are on a shard that is down.");
    for (size_t state = 0; state < G_N_ELEMENTS(counts); state++)
        put_sample(out, "cluster_partitions", LABELS("state", STANDINGS[state]), counts[state]);

    put_by_shard(out, status, "shard_up", "Whether the shard answers this node.", measure_up);
    put_by_shard(out, status, "shard_partitions", "Active partitions on the shard.", measure_partitions);
    put_by_shard(out, status, "shard_commit_seconds", "How long this node's latest commit there took.", measure_commit);
    put_by_shard(out, status, "shard_lag_seconds", "Time since the shard last answered this node's heartbeat.",
                 measure_lag);
}
