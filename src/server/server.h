/* The running server: the real clock, the event loop and the order of stopping. */
#pragma once

#include "access/access.h"
#include "api/connection/sessions.h"
#include "server/settings.h"

/* Takes the listening socket, prints that it is ready at `url`, and runs until SIGTERM or SIGINT. `clock` is NULL but
 * in the sandbox. */
bool server_run(const Settings *settings, int listener, const char *url, VirtualClock *clock, GError **error);

typedef struct ServerChore ServerChore;
struct ServerChore {
    /* Called once the tokens are known. It sets `is_done`, now or in a later turn. */
    void (*begin)(ServerChore *chore, Engine *engine, const Access *access);
    bool is_done;
};

/* Runs a node that serves nobody and removes nothing, until the chore is done. */
bool server_do_chore(const Settings *settings, ServerChore *chore, GError **error);
