/* Accepts connections, ends their TLS, and hands them to libmicrohttpd as plain sockets. It closes those that are idle
 * or slow, and when there are too many, those with the least claim. */
#pragma once

#include "tls/identity.h"

#include <microhttpd.h>

typedef struct Door Door;
/* One connection. */
typedef struct Visitor Visitor;

typedef struct DoorSettings {
    int listener;
    Identity *identity; /* NULL without TLS. */
    int64_t request_timeout;
    int64_t idle_timeout;
} DoorSettings;

/* Takes the listener. It calls `stir` when the daemon has something to do. */
Door *door_new(uv_loop_t *loop, const DoorSettings *settings, void (*stir)(void *data), void *data);
/* The daemon's MHD_OPTION_NOTIFY_CONNECTION, with the door as its data. */
void door_notify(void *door, struct MHD_Connection *connection, void **context,
                 enum MHD_ConnectionNotificationCode code);
void door_open(Door *door, struct MHD_Daemon *daemon);
const Identity *door_identity(const Door *door);
bool door_has_unsent(const Door *door);
/* Closes the listener. */
void door_stop(Door *door);
/* The daemon must have been stopped. It is gone once the loop has run again. */
void door_close(Door *door);

typedef enum {
    VISITOR_NEW,
    VISITOR_IN_HEAD,
    VISITOR_IN_BODY,
    VISITOR_SERVED, /* The request is whole, so the time is the server's. */
    VISITOR_IDLE,
} VisitorStage;

Visitor *visitor_of(struct MHD_Connection *connection);
void visitor_enter(Visitor *visitor, VisitorStage stage);
void visitor_note_body(Visitor *visitor, size_t bytes);
/* It has shown that it may use the server, so from now on strangers give way before it. */
void visitor_trust(Visitor *visitor);
/* In numbers, with no port. */
const char *visitor_host(const Visitor *visitor);
bool visitor_is_tls(const Visitor *visitor);
