/* This node's part in a cluster: it opens the stores, shares out their partitions with the other nodes, and tells the
 * engine what to serve and where the rest is. One SQLite file is a cluster of one node and one shard. */
#pragma once

#include "cluster/roster.h"
#include "engine/cluster.h"

#include <uv.h>

typedef struct Cluster Cluster;
typedef struct Identity Identity;

typedef struct {
    NodeId node;
    const char *url; /* Of this node's API. */
    char **stores;
    char **mirrors;           /* May be NULL. */
    const char *peer_listen;  /* HOST:PORT, or NULL for a free port on loopback. */
    const Identity *identity; /* NULL if nodes know each other by the cluster's secret alone. */
    bool admits_uncertified;
} ClusterSettings;

/* It starts while the loop runs, until cluster_has_started or cluster_refusal. */
Cluster *cluster_new(uv_loop_t *loop, Engine *engine, const ClusterSettings *settings);
const Identity *cluster_identity(const Cluster *cluster);
/* Why this node cannot start, or NULL. */
const GError *cluster_refusal(const Cluster *cluster);
/* Whether it has joined, and every partition is served somewhere or on a shard that is down; or whether it has
 * waited long enough for that. It stays true. */
bool cluster_has_started(const Cluster *cluster);
/* Whether any shard with active partitions answers. */
bool cluster_reaches_a_shard(const Cluster *cluster);
/* For EngineHost.send. */
void cluster_send(Cluster *cluster, NodeId node, const GString *frame);

/* The server has been told to stop. If there are other nodes, this one soon leaves by itself. */
void cluster_stop(Cluster *cluster);
/* Hands over this node's partitions and ends its tenures. Run the loop and the engine until cluster_has_left. */
void cluster_leave(Cluster *cluster);
bool cluster_has_left(const Cluster *cluster);
/* Closes the links. Then run the loop, let the engine become idle, and free this before the engine. */
void cluster_close(Cluster *cluster);
void cluster_free(Cluster *cluster);

/* Makes an empty store a shard with no partitions, which every node then opens. For one that is a shard already it only
 * gives the id. `done` is called from a later turn. */
void cluster_add_shard(Cluster *cluster, const char *url, void (*done)(void *data, ShardId id, const GError *error),
                       void *data);

/* ---- The cluster as this node sees it. Times are in milliseconds, and -1 where there is none. ---- */

typedef struct {
    NodeId id; /* Below 2^53. */
    char *url;
    char *peer_address;
    bool is_self;
    bool is_up;              /* It beats, and is this node or linked to it. */
    char *problem;           /* Why it is not up, or which shard it lacks; or NULL. */
    PartitionSet partitions; /* The active ones that it holds. */
    int64_t beat_age;        /* Since its count was last seen to rise, on any shard. */
    double round_trip;       /* Of the latest ping on the link. */
} NodeStatus;

typedef struct {
    ShardId id; /* 0 for a store that has not answered yet, if it is not clear which shard that is. */
    char *label;
    bool is_mirror; /* It was given as --mirror. */
    bool is_up;
    char *problem;           /* Why it is down, or why this node cannot write to it; or NULL. */
    int64_t down_for;        /* Since this node found it down. */
    PartitionSet partitions; /* Active, */
    PartitionSet incoming;   /* being copied to it, */
    PartitionSet outgoing;   /* and active but due to move. */
    double commit_time;      /* Of this node's latest commit there. */
    double check_in_time;    /* Of this node's latest heartbeat there. */
    int64_t check_in_age;    /* Since that succeeded. */
} ShardStatus;

typedef struct {
    ShardId shard; /* 0 if that is not known. */
    NodeId node;   /* 0 while it is between nodes. */
    int64_t epoch;
    ShardId goes_to;
    bool is_up; /* Its shard and its node are. */
} PartitionStatus;

typedef struct {
    int64_t id; /* Below 2^53. A lone SQLite file has a new one at each start. */
    NodeId self;
    GArray *nodes;  /* Of NodeStatus, by URL. */
    GArray *shards; /* Of ShardStatus, by id. */
    PartitionStatus partitions[PARTITIONS];
} ClusterStatus;

/* It reads only memory. */
ClusterStatus *cluster_status(const Cluster *cluster);
void cluster_status_free(ClusterStatus *status);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ClusterStatus, cluster_status_free)

/* For /metrics. Frames and bytes are the engine's, before encryption. */
typedef struct {
    uint64_t frames_sent;
    uint64_t frames_received;
    uint64_t bytes_sent;
    uint64_t bytes_received;
    uint64_t links;        /* Open now. */
    uint64_t links_lost;   /* Since the start. */
    uint64_t tenures_lost; /* How often this node has been evicted, or has resigned. */
    uint64_t partitions;   /* Served now. */
} ClusterCounters;

ClusterCounters cluster_counters(const Cluster *cluster);
