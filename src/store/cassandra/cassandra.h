/* The store on Cassandra. docs/architecture.md says how it keeps records and indexes in agreement. */
#pragma once

#include "store/registry.h"

#define CASSANDRA_SCHEME "cassandra://"

Store *cassandra_store_open(const char *url, GError **error);
Registry *cassandra_registry_open(const char *url, GError **error);
