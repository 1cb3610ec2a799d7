/* The socket that the server listens on. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `address` is HOST:PORT on loopback; port 0 takes any free one. Returns the socket and its URL, or -1. */
int listener_open(const char *address, bool is_tls, char **url, GError **error);
