/* Runs the attempts that the server hands out, and holds each until its report is answered. */
#pragma once

#include "agent/agent.h"

typedef struct Runner Runner;

Runner *runner_new(pawl_agent *agent, pawl_error **error);
/* After the connection has been closed. Aborts the attempts that are left, and waits for them. */
void runner_close(Runner *runner);

/* These take a `task` and an `abort` message. */
void runner_accept(Runner *runner, const msgpack_object *message);
void runner_abort(Runner *runner, const msgpack_object *message);
/* Starts what has been accepted. */
void runner_flush(Runner *runner);
/* Tells all running attempts that the agent is stopping. */
void runner_abort_all(Runner *runner);

size_t runner_running(const Runner *runner);
bool runner_is_idle(const Runner *runner);
void runner_pack_holding(const Runner *runner, GString *out);
