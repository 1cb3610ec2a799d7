/* A model of one PostgreSQL shard, beneath the real journal: its tables, and the tenures that fence writes. */
#pragma once

#include "../nodes/node.h"
#include "image.h"

typedef struct {
    Image *tables;
    GPtrArray *tenures; /* By their number, less one. */
    int64_t last_cursor;
    int64_t down_until;
} Database;

Database *database_new(void);
/* `node` is NULL for the checker, whose calls never fail. */
Store *database_open(Database *database, Server *node);
bool database_is_reachable(const Database *database, const Server *node);

Tenure database_admit(Database *database);
void database_evict(Database *database, Tenure tenure);
bool database_has_evicted(const Database *database, Tenure tenure);
