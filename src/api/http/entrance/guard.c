#include "api/http/entrance/guard.h"

#include <arpa/inet.h>

bool is_loopback_host(const char *host)
{
    struct in_addr four;
    struct in6_addr six;
    return g_ascii_strcasecmp(host, "localhost") == 0 ||
           (inet_pton(AF_INET, host, &four) == 1 && ntohl(four.s_addr) >> 24U == IN_LOOPBACKNET) ||
           (inet_pton(AF_INET6, host, &six) == 1 && memcmp(&six, &in6addr_loopback, sizeof six) == 0);
}

static bool names_loopback(const char *authority)
{
    g_autofree char *origin = g_strconcat("http://", authority, NULL);
    g_autofree char *user = NULL;
    g_autofree char *host = NULL;
    g_autofree char *path = NULL;
    return g_uri_split(origin, G_URI_FLAGS_NONE, NULL, &user, &host, NULL, &path, NULL, NULL, NULL) && user == NULL &&
           host != NULL && *path == '\0' && is_loopback_host(host);
}

static bool refuse(GError **error, const char *header, const char *value, const char *rule)
{
    g_autofree char *excerpt = input_excerpt(value, strlen(value));
    return fail(error, PAWL_ERROR_FORBIDDEN, "the %s header is \"%s\", and %s", header, excerpt, rule);
}

/* Camunda Modeler is an Electron app that fetches from a file: page, which CORS does not apply to. A browser adds the
 * page's Origin to each cross-site fetch in this mode, and for a local file that is "null". */
static bool is_from_desktop_app(const Exchange *exchange, const char *origin)
{
    if (g_strcmp0(exchange_header(exchange, "Sec-Fetch-Mode"), "cors") != 0 ||
        g_strcmp0(exchange_header(exchange, "Sec-Fetch-Site"), "same-origin") == 0)
        return false;
    const char *agent = exchange_header(exchange, MHD_HTTP_HEADER_USER_AGENT);
    return origin == NULL || (strcmp(origin, "file://") == 0 && agent != NULL && strstr(agent, " Electron/") != NULL);
}

/* With tokens, the server may stand behind a proxy that ends TLS, or that changes Host. */
static bool is_own_origin(const Exchange *exchange, const char *origin)
{
    const char *host = exchange_header(exchange, MHD_HTTP_HEADER_HOST);
    g_autofree char *plain = g_strconcat("http://", host, NULL);
    g_autofree char *secure = g_strconcat("https://", host, NULL);
    if (g_ascii_strcasecmp(origin, exchange_is_tls(exchange) ? secure : plain) == 0)
        return true;
    return !access_is_open(exchange->access) &&
           (g_ascii_strcasecmp(origin, secure) == 0 ||
            g_strcmp0(exchange_header(exchange, "Sec-Fetch-Site"), "same-origin") == 0);
}

/* A browser names the origin of all that can change something, a WebSocket included. */
bool guard_trusts_cookies(const Exchange *exchange)
{
    const char *origin = exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN);
    if (origin != NULL)
        return is_own_origin(exchange, origin);
    return exchange_is_method(exchange, "GET") && exchange_header(exchange, MHD_HTTP_HEADER_UPGRADE) == NULL &&
           !is_from_desktop_app(exchange, NULL);
}

bool guard_check(const Exchange *exchange, GError **error)
{
    const char *host = exchange_header(exchange, MHD_HTTP_HEADER_HOST);
    /* A page that has had its own name pointed here has no token. */
    if (host == NULL || (access_is_open(exchange->access) && !names_loopback(host)))
        return refuse(error, "Host", host != NULL ? host : "",
                      "without tokens this server answers only to a loopback name");
    const char *origin = exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN);
    if (is_from_desktop_app(exchange, origin))
        return true;
    if (origin != NULL && !is_own_origin(exchange, origin))
        return refuse(error, "Origin", origin, "other sites may not use this server");
    /* A browser sends no Origin with a plain GET. Following a link is harmless. */
    const char *site = exchange_header(exchange, "Sec-Fetch-Site");
    bool is_link = strcmp(exchange->method, MHD_HTTP_METHOD_GET) == 0 &&
                   g_strcmp0(exchange_header(exchange, "Sec-Fetch-Dest"), "document") == 0;
    if (site != NULL && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0 && !is_link)
        return refuse(error, "Sec-Fetch-Site", site, "other sites may not use this server");
    return true;
}
