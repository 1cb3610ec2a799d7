/* Ends a client's TLS, and offers the plain bytes on a local socket. Either side's end is passed on to the other. */
#pragma once

#include "tls/credentials.h"

#include <uv.h>

typedef struct Tunnel Tunnel;

typedef struct {
    /* The handshake is done. The owner takes `socket`. */
    void (*opened)(void *owner, int socket);
    /* The client has gone, or has failed. The owner must close the tunnel. */
    void (*ended)(void *owner);
    /* Sent as it is to a client that does not speak TLS. */
    const char *plain_answer;
} TunnelEvents;

/* Takes `socket`, which must not block. */
Tunnel *tunnel_new(uv_loop_t *loop, int socket, Credentials *credentials, const TunnelEvents *events, void *owner);
bool tunnel_has_unsent(const Tunnel *tunnel);
/* Sends what it can without waiting, and frees the tunnel. */
void tunnel_close(Tunnel *tunnel);
