/* One WebSocket over wslay: whole binary frames in and out, with reading that can be held back. */
#pragma once

#include "base/text.h"

#include <uv.h>

typedef struct WebSocket WebSocket;

typedef struct {
    /* Frames have arrived, output has left, or the peer is gone. The socket may be closed from here. */
    void (*stir)(void *owner);
    /* Gives the descriptor back, once the loop no longer watches it. */
    void (*release)(void *transport);
} WebSocketOps;

typedef enum {
    WEBSOCKET_SERVER,
    WEBSOCKET_CLIENT,
} WebSocketEnd;

/* The handshake is over. */
WebSocket *websocket_new(uv_loop_t *loop, int descriptor, WebSocketEnd end, const WebSocketOps *ops, void *owner,
                         void *transport);
/* Bytes that came with the handshake. */
void websocket_feed(WebSocket *socket, const char *bytes, size_t size);
/* Sends what it can without waiting, and frees the socket. */
void websocket_close(WebSocket *socket, uint16_t status);

/* The next frame, for the caller to free, or NULL. Nothing more is read while frames are waiting. */
GString *websocket_take_frame(WebSocket *socket);
/* The bytes of frames, whole or not, that have been read and not taken. */
size_t websocket_intake(const WebSocket *socket);
/* Nothing is read while it is held back, even in the middle of a frame. */
void websocket_hold_back(WebSocket *socket, bool is_held_back);
void websocket_send(WebSocket *socket, const GString *frame);
/* Pings a peer that has been silent since the last call. Returns false if it was silent before that too. */
bool websocket_call(WebSocket *socket);
size_t websocket_backlog(const WebSocket *socket);
/* Whether nothing more will arrive. `error` is set if that is because the peer has sent what Pawl refuses. */
bool websocket_has_ended(const WebSocket *socket, const GError **error);
