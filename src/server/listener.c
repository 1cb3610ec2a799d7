#include "server/listener.h"

#include "api/http/guard.h"

#include <errno.h>
#include <unistd.h>

static int listen_at(struct sockaddr_storage *address, GError **error)
{
    socklen_t size = address->ss_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    int listener = socket(address->ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (listener >= 0 && setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(listener, (struct sockaddr *)address, size) == 0 && listen(listener, SOMAXCONN) == 0 &&
        getsockname(listener, (struct sockaddr *)address, &size) == 0)
        return listener;
    fail(error, PAWL_ERROR_BUSY, "%s", g_strerror(errno));
    if (listener >= 0)
        close(listener);
    return -1;
}

static int open_on_loopback(const char *text, char **url, GError **error)
{
    g_autofree char *uri = g_strconcat("http://", text, NULL);
    g_autofree char *host = NULL;
    int port = -1;
    if (!g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || port < 0) {
        fail(error, PAWL_ERROR_INVALID, "an address is given as HOST:PORT");
        return -1;
    }
    if (!is_loopback_host(host)) {
        fail(error, PAWL_ERROR_INVALID, "Pawl has no access control yet, so it listens only on loopback addresses");
        return -1;
    }
    union {
        struct sockaddr_storage any;
        struct sockaddr_in four;
        struct sockaddr_in6 six;
    } address = {0};
    const char *number = g_hostname_is_ip_address(host) ? host : "127.0.0.1";
    bool is_four = strchr(number, ':') == NULL;
    if (is_four)
        uv_ip4_addr(number, port, &address.four);
    else
        uv_ip6_addr(number, port, &address.six);
    int listener = listen_at(&address.any, error);
    if (listener >= 0)
        *url = g_uri_join(G_URI_FLAGS_NONE, "http", NULL, number,
                          ntohs(is_four ? address.four.sin_port : address.six.sin6_port), "", NULL, NULL);
    return listener;
}

int listener_open(const char *address, char **url, GError **error)
{
    int listener = open_on_loopback(address, url, error);
    if (listener < 0)
        g_prefix_error(error, "cannot listen on %s: ", address);
    return listener;
}
