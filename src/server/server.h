/* The running server: the real clock, the event loop and the order of stopping. */
#pragma once

#include "store/store.h"

/* Takes the store and the listening socket, prints that it is ready at `url`, and runs until SIGTERM or SIGINT. */
bool server_run(Store *store, int listener, const char *url, int64_t event_hold, GError **error);
