/* Closing a socket that has unread input resets it, and the peer may lose the last answer. */
#pragma once

#include <uv.h>

/* Keeps a copy of `socket` open, and discards its input, until the peer closes or a few seconds have passed. */
void linger(uv_loop_t *loop, int socket);
/* How many the process keeps open in that way. */
unsigned linger_count(void);
