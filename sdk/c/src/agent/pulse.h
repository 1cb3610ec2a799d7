/* Keeps an agent's lease alive from a thread and a connection that users' code cannot block. */
#pragma once

#include "agent/agent.h"

typedef struct Pulse Pulse;

#define NOWHERE (-1)

Pulse *pulse_start(const Settings *settings, const char *agent, pawl_error **error);
void pulse_stop(Pulse *pulse);
/* The address that the agent is at, or NOWHERE. Unless it says so now and then, it counts as hung, and pulses end. */
void pulse_lead(Pulse *pulse, int place);
