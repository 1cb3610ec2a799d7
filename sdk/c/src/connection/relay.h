/* Ends TLS on a thread, so that the WebSocket has a plain descriptor either way. */
#pragma once

#include <curl/curl.h>

typedef struct Relay Relay;

/* Takes over a connected CONNECT_ONLY handle and its multi handle, and joins them to the first connection that this
 * process makes to the abstract Unix socket `name`. With NULL, the caller keeps them. */
Relay *relay_start(CURLM *multi, CURL *easy, const char *name);
/* Once that connection has been closed, or will not be made. */
void relay_end(Relay *relay);
