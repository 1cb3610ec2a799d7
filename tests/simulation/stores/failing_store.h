/* What an engine is handed: a real store, each of whose calls may fail. All do once its node has ended. */
#pragma once

#include "../nodes/node.h"

typedef struct {
    Store store;
    StoreOps ops;
    Store *real;
    Server *node;
} FailingStore;

/* It lasts until the run ends. Its owner closes `real`. */
FailingStore *failing_store_new(Store *real, Server *node);
