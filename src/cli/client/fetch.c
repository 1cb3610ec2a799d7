#include "cli/client/fetch.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* With other servers to turn to, one that is silent for this long is asked whether it lives, and has as long to say. */
#define PROBE_MS 1500L

/* Follows one transfer, to notice a server that is frozen. */
typedef struct {
    const char *server;
    curl_off_t bytes;
    int64_t heard_at;
} Watch;

size_t fetch_collect(char *bytes, size_t size, size_t count, void *answer)
{
    g_string_append_len(answer, bytes, (gssize)(size * count));
    return size * count;
}

static bool is_loopback(const char *url)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_NONE, NULL);
    return g_regex_match_simple("^((.+\\.)?localhost|127(\\.[0-9]+){1,3}|::1)\\z", g_uri_get_host(uri),
                                G_REGEX_CASELESS, 0);
}

static void aim(CURL *curl, const char *server, const char *target)
{
    g_autofree char *url = g_strconcat(server, target, NULL);
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_PROXY, is_loopback(server) ? "" : NULL);
}

static bool is_alive(const char *server)
{
    g_autoptr(GString) answer = g_string_new(NULL);
    CURL *curl = curl_easy_init();
    aim(curl, server, "/healthz");
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, fetch_collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, answer);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, PROBE_MS);
    CURLcode code = curl_easy_perform(curl);
    curl_easy_cleanup(curl);
    return code != CURLE_OPERATION_TIMEDOUT;
}

/* Curl calls it about once a second, and ends the transfer unless it gives 0. */
static int watch_server(void *data, curl_off_t to_receive G_GNUC_UNUSED, curl_off_t received,
                        curl_off_t to_send G_GNUC_UNUSED, curl_off_t sent)
{
    Watch *watch = data;
    if (received + sent == watch->bytes) {
        if (g_get_monotonic_time() - watch->heard_at < PROBE_MS * G_TIME_SPAN_MILLISECOND)
            return 0;
        if (!is_alive(watch->server))
            return 1;
    }
    watch->bytes = received + sent;
    watch->heard_at = g_get_monotonic_time();
    return 0;
}

CURLcode fetch_perform(CURL *curl, const char *server, const char *target)
{
    aim(curl, server, target);
    Watch watch = {server, 0, g_get_monotonic_time()};
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, watch_server);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &watch);
    CURLcode code = curl_easy_perform(curl);
    return code == CURLE_ABORTED_BY_CALLBACK ? CURLE_OPERATION_TIMEDOUT : code;
}
