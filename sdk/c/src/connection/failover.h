/* Chooses among several addresses, and says when to leave a server. Time is counted in ticks, so that a blocked loop
 * is not taken for a silent server. */
#pragma once

#include <stdbool.h>

#define TICK_MILLISECONDS 250

typedef struct {
    unsigned count;
    unsigned place;
    unsigned stride;
    unsigned failures;   /* Connections that have ended since one was answered. */
    unsigned departures; /* Since it last stayed anywhere for long. */
    unsigned ticks;
    unsigned heard_at;
    unsigned refused_since; /* 0 unless 503s are going on. */
    unsigned refused_at;
} Failover;

typedef enum {
    FAILOVER_STAY,
    FAILOVER_PROBE, /* Send something that a living server answers. */
    FAILOVER_SILENT,
    FAILOVER_REFUSING,
} FailoverAdvice;

void failover_init(Failover *failover, unsigned count);
long failover_handshake_milliseconds(const Failover *failover);
void failover_opened(Failover *failover);
/* In rising order: any bytes have moved, a frame has come, a request has succeeded. */
void failover_heard(Failover *failover);
void failover_answered(Failover *failover);
void failover_served(Failover *failover);
void failover_refused(Failover *failover);
/* For an open connection. `is_wanted` if anything depends on the server now. */
FailoverAdvice failover_tick(Failover *failover, bool is_wanted);
/* Moves on. Returns whether a round of all addresses has failed. */
bool failover_closed(Failover *failover);
