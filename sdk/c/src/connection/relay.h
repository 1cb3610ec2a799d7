/* Ends TLS on a thread, so that the WebSocket has a plain descriptor either way. */
#pragma once

#include <curl/curl.h>

/* Takes over a connected CONNECT_ONLY handle and its multi handle, until the descriptor that it returns is closed.
 * With -1, the caller keeps them. */
int relay_start(CURLM *multi, CURL *easy);
