/* The running server: the real clock, the event loop and the order of stopping. */
#pragma once

#include "api/connection/sessions.h"
#include "cluster/cluster.h"
#include "search/opensearch/url.h"

typedef struct {
    gboolean keeps_all;
    char *archive; /* A folder, or NULL. */
    int64_t receipt_life;
} RetentionSettings;

/* Takes the listening socket, prints that it is ready at the settings' URL, and runs until SIGTERM or SIGINT. It draws
 * the node's id itself. `search` may be NULL, and `clock` is NULL but in the sandbox. */
bool server_run(ClusterSettings settings, int listener, int64_t event_hold, const RetentionSettings *retention,
                const SearchUrl *search, VirtualClock *clock, GError **error);
