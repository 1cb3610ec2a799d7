/* A cluster's stores, held by this process while no server runs. On a shared one it has a tenure like a node's, so a
 * node that starts meanwhile evicts it, and its next call fails. */
#pragma once

#include "backup/source.h"
#include "cluster/roster.h"
#include "store/registry.h"

typedef struct {
    char *url;
    char *label;
    Store *store;
    Registry *registry;
    Roster *roster;
    int64_t version;
    Tenure tenure; /* 0 for none. */
    PartitionSet partitions;
} HeldStore;

typedef struct {
    Source source;
    GArray *stores; /* Of HeldStore. */
} Held;

/* Opens them and reads their rosters. Unless it `writes`, an SQLite file stays exactly as it is. It fails if a server
 * uses one. */
Held *held_open(char *const *urls, bool writes, GError **error);
/* The same, and it takes all partitions where they are active, so that it can be read as a Source. */
Held *held_open_whole(char *const *urls, bool writes, GError **error);
void held_free(Held *held);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Held, held_free)

/* Becomes the holder of those partitions. It saves the roster, with any changes that have been made to it. */
bool held_take(HeldStore *held, PartitionSet partitions, GError **error);
/* Settles what it has written, and gives them up. It saves the roster too. */
bool held_leave(HeldStore *held, GError **error);
