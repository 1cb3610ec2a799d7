/* The sandbox's clock (docs/protocol.md). It stands still, and jumps when a test waits and all else is quiet. */
#pragma once

#include "api/connection/sessions.h"
#include "core/hints.h"

/* In May 2109. The order of a queue has no room for later times. */
#define VIRTUAL_TIME_MAX (PRIORITY_SPAN - 1)

struct VirtualClock {
    int64_t now;
    int64_t jumps_max; /* For one wait for a result. */
};

/* Call it before each turn of the engine. It keeps the leases of connected agents alive. */
void sessions_prepare_turn(Sessions *sessions);
/* Call it when the engine has had its turn. Returns whether it has jumped, or has ended a wait. */
bool sessions_pass_time(Sessions *sessions);
