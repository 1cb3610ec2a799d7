/* Says in words why an instance that a test waits for does not end. */
#pragma once

#include "engine/engine.h"

typedef struct {
    char *message; /* NULL if there is nothing to say. */
    bool is_stuck;
    InstanceId culprit;
} Stall;

/* Gives the first incident of the latest run at that address, or of the children that it waits for. If there is none,
 * and `obstacle` is given, the message has that and all that they wait for. */
Stall stall_find(Engine *engine, const Address *address, const char *obstacle);
