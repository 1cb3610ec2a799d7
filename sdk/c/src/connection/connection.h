/* Requests and replies, with one frame for each turn of the loop, over a socket that is reopened as needed. Only the
 * loop's thread may use a connection, but any may write a request. */
#pragma once

#include "connection/fields.h"
#include "connection/settings.h"

#include <uv.h>

typedef struct Connection Connection;

/* When a request is sent again. */
typedef enum {
    REPEAT_NEVER,
    REPEAT_WHILE_OPEN, /* After a 503. */
    REPEAT_A_WHILE,    /* Also on a new connection, until the timeout. */
    REPEAT_ALWAYS,     /* Once any server has been reached. */
} Repeat;

/* Gets either a result or an error, and borrows it. */
typedef void Reply(void *data, const msgpack_object *result, const pawl_error *error);

typedef struct {
    GString *out;

    GList link;
    size_t number_place;
    size_t number;
    Repeat repeat;
    Reply *reply;
    void *data;
    uint64_t troubled_since;
    bool is_refused;
} Request;

/* The caller packs `count` more fields into `out`. */
Request *request_new(const char *name, size_t count);
void request_free(Request *request);

/* Any member may be NULL. */
typedef struct {
    /* What this sends goes ahead of the requests that are repeated. */
    void (*opened)(void *owner);
    void (*received)(void *owner, const msgpack_object *message);
    /* The last chance to add to the frame that is about to leave. */
    void (*flushing)(void *owner);
    /* The connection was lost, or could not be made. Requests that end with it have had their replies. */
    void (*closed)(void *owner, const pawl_error *cause);
} Listener;

/* One with a listener stays open. One without opens when there is a request. It borrows `settings`. */
Connection *connection_new(uv_loop_t *loop, const Settings *settings, const Listener *listener, void *owner);
/* Requests fail with PAWL_STOPPED, and their replies must make no others. The loop frees it. */
void connection_close(Connection *connection);

bool connection_is_open(const Connection *connection);
/* Which of the addresses it is at, or is trying. */
unsigned connection_place(const Connection *connection);
void connection_move(Connection *connection, unsigned place);

/* Takes over `request`. `reply` may be NULL. It is called once, and never before this returns. */
void connection_request(Connection *connection, Request *request, Repeat repeat, Reply *reply, void *data);
/* Begins a message that has no reply, for the caller to pack `count` more fields. It is lost if that is not open. */
GString *connection_post(Connection *connection, const char *name, size_t count);
