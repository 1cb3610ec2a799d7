/* One request to one server, which is given up if that server is frozen. */
#pragma once

#include <curl/curl.h>

/* Loopback is never reached through a proxy. It watches the server only if the handle has CURLOPT_NOPROGRESS off. */
CURLcode fetch_perform(CURL *curl, const char *server, const char *target);
/* A write function for curl, whose `answer` is a GString. */
size_t fetch_collect(char *bytes, size_t size, size_t count, void *answer);
