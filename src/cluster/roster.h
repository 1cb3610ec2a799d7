/* The document that each shard keeps about itself and its cluster. It is changed only by compare-and-set. */
#pragma once

#include "engine/engine.h"

#define SECRET_BYTES 32

/* Counts from 1, across all the stores that a cluster has ever had. Users see it. */
typedef int64_t ShardId;

/* One of the cluster's shards. An entry never changes, and spreads to every roster. */
typedef struct {
    ShardId id;
    int64_t set;  /* The shards that are given together, as --store or as --mirror. It is the id of their first. */
    int64_t mark; /* As in that shard's own roster. */
    Text *label;  /* Its URL when it was added, with no password. */
    PartitionSet first_partitions; /* Those that it began with. */
} ShardEntry;

/* A node with a tenure on this shard. */
typedef struct {
    Tenure tenure;
    NodeId node;
    Text *url;
    Text *peer_address;
} Member;

/* These numbers are stored. */
typedef enum {
    PARTITION_ABSENT,
    PARTITION_ACTIVE,   /* This shard has the truth. */
    PARTITION_INCOMING, /* It is being copied to here. */
    PARTITION_SEALED,   /* It has gone to the shard `goes_to`, and is never written here again. */
} PartitionState;

/* The cursor of an incoming partition that `pawl restore` has yet to finish. */
#define CURSOR_RESTORING (-3)

typedef struct {
    PartitionState state;
    /* In any state, the one tenure that may take it in this store, or 0. Always 0 in a store that is not shared. */
    Tenure holder;
    /* It rises with each holder of an active partition, and from a seal to the activation that follows. */
    int64_t epoch;
    ShardId goes_to; /* Where a sealed partition went, or where an active one is to move; otherwise 0. */
    /* For transfers, which alone give these a meaning. */
    int64_t cursor;
    int64_t stage;
} PartitionEntry;

typedef struct {
    int64_t mark;    /* A random name, which an empty store gets first of all. Until it is a shard, the rest is 0. */
    int64_t cluster; /* Random. */
    ShardId shard;
    uint8_t secret[SECRET_BYTES]; /* The key of the links between nodes. */
    GArray *shards;               /* Of ShardEntry, by id. */
    GArray *members;              /* Of Member, oldest first. */
    PartitionEntry partitions[PARTITIONS];
} Roster;

Roster *roster_new(void);
Roster *roster_copy(const Roster *roster);
void roster_free(Roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Roster, roster_free)

Text *roster_pack(const Roster *roster);
/* Fails with PAWL_ERROR_INVALID for a damaged roster, or one of a later format. */
Roster *roster_unpack(const Text *packed, GError **error);

/* These give NULL if there is none. */
const ShardEntry *roster_shard(const Roster *roster, ShardId id);
const ShardEntry *roster_shard_marked(const Roster *roster, int64_t mark);
const Member *roster_member(const Roster *roster, Tenure tenure);
const Member *roster_member_on(const Roster *roster, NodeId node);

PartitionSet roster_in_state(const Roster *roster, PartitionState state);
bool roster_is_being_restored(const Roster *roster);
/* In any state. */
PartitionSet roster_held_by(const Roster *roster, Tenure tenure);

/* Adds the entries that it lacks. Returns whether there were any. */
bool roster_learn_shards(Roster *roster, const GArray *entries);
/* Lists one of the `count` shards that a new cluster begins with, which share the partitions evenly. */
void roster_add_founder(Roster *roster, int64_t mark, const char *label, unsigned count);
void roster_add_member(Roster *roster, const Member *member);
/* Leaves its partitions with no holder. Returns whether it was a member. */
bool roster_remove_member(Roster *roster, Tenure tenure);
void roster_set_holder(Roster *roster, unsigned partition, Tenure holder);
