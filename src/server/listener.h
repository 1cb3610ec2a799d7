/* The socket that the server listens on. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* `address` is HOST:PORT; port 0 takes any free one. Returns the socket and its URL, or -1. */
int listener_open(const char *address, bool is_tls, char **url, GError **error);
/* Whether other machines may reach that URL. */
bool listener_is_exposed(const char *url);
/* The URL, with a host that others can dial in place of 0.0.0.0: that of `peer_listen`, or else this machine's name. */
char *listener_public_url(const char *url, const char *peer_listen);
