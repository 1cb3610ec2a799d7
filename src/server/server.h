/* The running server: the real clock, the event loop and the order of stopping. */
#pragma once

#include "api/connection/sessions.h"
#include "server/settings.h"

/* Takes the listening socket, prints that it is ready at `url`, and runs until SIGTERM or SIGINT. `clock` is NULL but
 * in the sandbox. */
bool server_run(const Settings *settings, int listener, const char *url, VirtualClock *clock, GError **error);
