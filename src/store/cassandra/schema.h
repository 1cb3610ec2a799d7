/* The keyspace's tables. */
#pragma once

#include "store/cassandra/session.h"

/* Refuses a later format untouched, makes what is missing, and warns if Cassandra acknowledges unsynced writes. */
bool schema_prepare(Session *session, GError **error);
