#include "server/listener.h"

#include "api/http/guard.h"
#include "cluster/links/endpoint.h"

static int open_on_loopback(const char *text, bool is_tls, char **url, GError **error)
{
    g_autofree char *host = NULL;
    int port = -1;
    if (!endpoint_split(text, &host, &port, error))
        return -1;
    if (!is_loopback_host(host)) {
        fail(error, PAWL_ERROR_INVALID, "Pawl has no access control yet, so it listens only on loopback addresses");
        return -1;
    }
    Endpoint endpoint;
    if (!endpoint_resolve(g_hostname_is_ip_address(host) ? host : "127.0.0.1", port, &endpoint, error))
        return -1;
    int listener = endpoint_listen(&endpoint, error);
    g_autofree char *bound = endpoint_format(&endpoint);
    *url = g_strconcat(is_tls ? "https://" : "http://", bound, NULL);
    return listener;
}

int listener_open(const char *address, bool is_tls, char **url, GError **error)
{
    int listener = open_on_loopback(address, is_tls, url, error);
    if (listener < 0)
        g_prefix_error(error, "cannot listen on %s: ", address);
    return listener;
}
