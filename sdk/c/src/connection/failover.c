#include "connection/failover.h"

#include <glib.h>

#define TICKS_TO_PROBE 3
#define TICKS_TO_GIVE_UP 11
#define TICKS_OF_REFUSALS 4
#define TICKS_BETWEEN_REFUSALS 6
#define TICKS_TO_SETTLE 240
#define DOUBLINGS_MAX 4

void failover_init(Failover *failover, unsigned count)
{
    /* Clients begin anywhere and go round either way, so that they spread over the nodes. */
    g_autoptr(GRand) random = g_rand_new();
    *failover = (Failover){.count = count, .place = g_rand_int(random) % count};
    failover->stride = g_rand_boolean(random) ? 1 : count - 1;
}

long failover_handshake_milliseconds(const Failover *failover)
{
    return failover->count > 1 && failover->failures < failover->count ? 1500 : 5000;
}

void failover_opened(Failover *failover)
{
    failover->ticks = failover->heard_at = 1;
    failover->refused_since = 0;
}

void failover_heard(Failover *failover)
{
    failover->heard_at = failover->ticks;
}

void failover_answered(Failover *failover)
{
    failover->failures = 0;
}

void failover_served(Failover *failover)
{
    failover->refused_since = 0;
}

void failover_refused(Failover *failover)
{
    if (failover->refused_since == 0 || failover->ticks - failover->refused_at > TICKS_BETWEEN_REFUSALS)
        failover->refused_since = failover->ticks;
    failover->refused_at = failover->ticks;
}

FailoverAdvice failover_tick(Failover *failover, bool is_wanted)
{
    if (failover->count == 1)
        return FAILOVER_STAY;
    if (++failover->ticks == TICKS_TO_SETTLE)
        failover->departures = 0;
    if (!is_wanted)
        failover->heard_at = failover->ticks;
    /* Trouble that every node has, such as a shard that is down, slows the moves with each round. */
    unsigned patience = 1U << MIN(failover->departures / failover->count, DOUBLINGS_MAX);
    unsigned silence = failover->ticks - failover->heard_at;
    bool is_refusing =
        failover->refused_since != 0 && failover->refused_at - failover->refused_since >= TICKS_OF_REFUSALS * patience;
    if (!is_refusing && silence < TICKS_TO_GIVE_UP * patience)
        return silence == TICKS_TO_PROBE ? FAILOVER_PROBE : FAILOVER_STAY;
    failover->departures++;
    return is_refusing ? FAILOVER_REFUSING : FAILOVER_SILENT;
}

bool failover_closed(Failover *failover)
{
    failover->place = (failover->place + failover->stride) % failover->count;
    return ++failover->failures % failover->count == 0;
}
