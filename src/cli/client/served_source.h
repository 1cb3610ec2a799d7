/* The stores of a running cluster, read through its HTTP API. */
#pragma once

#include "backup/source.h"
#include "cli/client/remote.h"

typedef struct {
    Source source;
    Remote *remote;
} ServedSource;

ServedSource served_source(Remote *remote);
