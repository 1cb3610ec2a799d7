#include "server/listener.h"

#include "api/http/entrance/guard.h"
#include "cluster/links/endpoint.h"

static int open_listener(const char *text, bool is_tls, char **url, GError **error)
{
    g_autofree char *host = NULL;
    int port = -1;
    if (!endpoint_split(text, &host, &port, error))
        return -1;
    Endpoint endpoint;
    if (!endpoint_resolve(g_ascii_strcasecmp(host, "localhost") == 0 ? "127.0.0.1" : host, port, &endpoint, error))
        return -1;
    int listener = endpoint_listen(&endpoint, error);
    g_autofree char *bound = endpoint_format(&endpoint);
    *url = g_strconcat(is_tls ? "https://" : "http://", bound, NULL);
    return listener;
}

int listener_open(const char *address, bool is_tls, char **url, GError **error)
{
    int listener = open_listener(address, is_tls, url, error);
    if (listener < 0)
        g_prefix_error(error, "cannot listen on %s: ", address);
    return listener;
}

bool listener_is_exposed(const char *url)
{
    g_autofree char *host = NULL;
    return !g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL) || !is_loopback_host(host);
}

char *listener_public_url(const char *url, const char *peer_listen)
{
    g_autofree char *scheme = NULL;
    g_autofree char *host = NULL;
    int port = -1;
    if (!g_uri_split_network(url, G_URI_FLAGS_NONE, &scheme, &host, &port, NULL) ||
        (!g_str_equal(host, "0.0.0.0") && !g_str_equal(host, "::")))
        return g_strdup(url);
    g_autofree char *peer_host = NULL;
    bool has_peer_host = peer_listen != NULL && endpoint_split(peer_listen, &peer_host, &(int){0}, NULL);
    return g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, has_peer_host ? peer_host : g_get_host_name(), port, "", NULL,
                      NULL);
}
