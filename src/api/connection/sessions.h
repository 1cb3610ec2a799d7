/* The connection protocol (docs/protocol.md): one session for each client or agent. */
#pragma once

#include "access/access.h"
#include "api/load.h"
#include "engine/engine.h"

#include <uv.h>

typedef struct Sessions Sessions;

typedef struct VirtualClock VirtualClock;

/* `clock` is NULL but in the sandbox. Without it, the messages for tests do not exist. */
Sessions *sessions_new(uv_loop_t *loop, Engine *engine, Load *load, VirtualClock *clock);
Load *sessions_load(const Sessions *sessions);
/* All must be closed, and the engine idle. */
void sessions_free(Sessions *sessions);

/* A socket whose handshake is done. `release` is called with `transport` when the session is through with it. */
typedef struct {
    int descriptor;
    const char *early_bytes;
    size_t early_size;
    void (*release)(void *transport);
    void *transport;
    const char *peer; /* Its address. */
} Upgraded;

void sessions_accept(Sessions *sessions, const Upgraded *socket, Text *space, Caller *caller);

/* Sends each session's messages as one frame. Returns whether that let any session go on to new requests. */
bool sessions_flush(Sessions *sessions);

/* Pings each peer that has been silent since the last call, and leaves one that stays so until the next. */
void sessions_call_roll(Sessions *sessions);
/* Closes those whose callers are no longer good. */
void sessions_review_callers(Sessions *sessions, const Access *access);

/* Takes no more requests. */
void sessions_stop(Sessions *sessions);
bool sessions_have_unsent(const Sessions *sessions);
void sessions_close(Sessions *sessions);
