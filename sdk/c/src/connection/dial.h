/* Opens a WebSocket through libcurl. It blocks, so it runs on a thread of its own. */
#pragma once

#include "connection/settings.h"

#include <glib.h>
#include <stdatomic.h>

typedef struct {
    const Settings *settings;
    const char *url;
    long timeout; /* In milliseconds. */
    atomic_bool is_cancelled;

    /* Either a descriptor that carries plain frames, with those that came with the handshake, */
    int descriptor;
    GString *early;
    struct Relay *relay;
    /* or an error. With PAWL_REFUSED, trying again will not help. */
    pawl_error *error;
    int64_t retry_after; /* In milliseconds. */
} Dial;

void dial_run(Dial *dial);
/* Closes the descriptor. */
void dial_free(Dial *dial);
