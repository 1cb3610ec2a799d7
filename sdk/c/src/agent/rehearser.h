/* Says whether instances would go on with this agent's code, for the dry run of a retry. */
#pragma once

#include "agent/agent.h"

void rehearse(pawl_agent *agent, const msgpack_object *message);
