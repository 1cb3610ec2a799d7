/* A model of src/cluster: who holds which partitions on each shard. Each node follows that in the order of
 * cluster/holding.c, and learns of it only when it checks in. So an evicted holder goes on serving for a while. */
#pragma once

#include "../stores/database.h"

void roster_begin(void);
Database *roster_database(int shard);
PartitionSet shard_partitions(int shard);
/* It tells the engine its routes, and begins it. */
void roster_join(Server *node);
/* Has the node give some of its partitions to another. */
void roster_hand_over(const Server *node);
/* Takes the node for dead, whether it is or not. Its next check-in hangs for a while. */
void roster_evict(const Server *node, int64_t unaware_for);
/* Ends all tenures, and returns a store that has taken the whole shard. */
Store *roster_take_over(int shard);
