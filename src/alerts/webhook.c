#include "alerts/webhook.h"

#include "base/error.h"
#include "base/limits.h"
#include "base/version.h"
#include "bpmn/value/forms.h"

#include <curl/curl.h>
#include <gnutls/crypto.h>
#include <netinet/in.h>

#define SECRET_PREFIX "whsec_"
#define SECRET_BYTES 32
#define SEND_SECONDS 10L

/* Chat services show "text", and take <...> in it for a link or a mention. */
static char *escape_for_chat(const char *text)
{
    GString *escaped = g_string_new(text);
    g_string_replace(escaped, "&", "&amp;", 0);
    g_string_replace(escaped, "<", "&lt;", 0);
    g_string_replace(escaped, ">", "&gt;", 0);
    return g_string_free(escaped, FALSE);
}

Message message_new(const json_t *webhook, const char *id, const char *type, int64_t time, const char *text,
                    json_t *data)
{
    g_autofree char *escaped = escape_for_chat(text);
    json_auto_t *body = json_pack("{s:s,s:s,s:s,s:O}", "type", type, "timestamp", date_format_utc(time).text, "text",
                                  escaped, "data", data);
    return (Message){text_from(json_member_string(webhook, "url")),
                     text_from(json_member_string(webhook, "secret")),
                     text_from(id),
                     json_to_text(body),
                     NULL,
                     json_is_true(json_object_get(webhook, "publicOnly"))};
}

void message_clear(Message *message)
{
    text_unref(message->url);
    text_unref(message->secret);
    text_unref(message->id);
    text_unref(message->body);
}

char *webhook_make_secret(void)
{
    uint8_t bytes[SECRET_BYTES];
    if (gnutls_rnd(GNUTLS_RND_KEY, bytes, sizeof bytes) != 0)
        g_error("there are no random numbers");
    g_autofree char *encoded = g_base64_encode(bytes, sizeof bytes);
    return g_strconcat(SECRET_PREFIX, encoded, NULL);
}

char *webhook_origin(const char *url, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri == NULL ? "" : g_uri_get_scheme(uri);
    if ((g_str_equal(scheme, "http") || g_str_equal(scheme, "https")) && g_uri_get_host(uri) != NULL &&
        *g_uri_get_host(uri) != '\0' && strchr(url, ' ') == NULL)
        return g_uri_join(G_URI_FLAGS_NONE, scheme, NULL, g_uri_get_host(uri), g_uri_get_port(uri), "", NULL, NULL);
    fail(error, PAWL_ERROR_INVALID, "a webhook's URL must be http://HOST/... or https://HOST/..., with no spaces");
    return NULL;
}

static bool is_link_local(const uint8_t *ipv4)
{
    return ipv4[0] == 169 && ipv4[1] == 254;
}

bool webhook_may_reach(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET)
        return !is_link_local((const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr);
    const struct in6_addr *ipv6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
    /* Amazon's is in a private range. */
    static const uint8_t AMAZON[] = {0xfd, 0x00, 0x0e, 0xc2};
    return address->sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(ipv6) && memcmp(ipv6, AMAZON, sizeof AMAZON) != 0 &&
           !(IN6_IS_ADDR_V4MAPPED(ipv6) && is_link_local(ipv6->s6_addr + 12));
}

typedef struct {
    uint32_t first_bits;
    unsigned length;
} Block;

static bool is_in_any(const uint8_t *address, const Block *blocks, size_t count)
{
    uint32_t bits;
    memcpy(&bits, address, sizeof bits);
    for (size_t i = 0; i < count; i++) {
        if ((GUINT32_FROM_BE(bits) ^ blocks[i].first_bits) >> (32 - blocks[i].length) == 0)
            return true;
    }
    return false;
}

static bool is_public_ipv4(const uint8_t *address)
{
    static const Block INNER[] = {
        {0x00000000, 8},  /* This network. */
        {0x0a000000, 8},  /* Private. */
        {0x64400000, 10}, /* Shared, behind a carrier's or a cloud's translation. */
        {0x7f000000, 8},  /* Loopback. */
        {0xa83f8110, 32}, /* Azure's host. */
        {0xa9fe0000, 16}, /* Link-local. */
        {0xac100000, 12}, /* Private. */
        {0xc0000000, 24}, /* Protocol assignments. */
        {0xc0a80000, 16}, /* Private. */
        {0xc6120000, 15}, /* Benchmarks. */
        {0xe0000000, 3},  /* Multicast and reserved. */
    };
    return !is_in_any(address, INNER, G_N_ELEMENTS(INNER));
}

bool webhook_is_public(const struct sockaddr *address)
{
    static const Block GLOBAL = {0x20000000, 3};
    static const Block TUNNELS[] = {{0x20010000, 32}, {0x20020000, 16}};
    static const uint8_t NAT64[12] = {0x00, 0x64, 0xff, 0x9b};
    if (address->sa_family != AF_INET6)
        return address->sa_family == AF_INET &&
               is_public_ipv4((const uint8_t *)&((const struct sockaddr_in *)address)->sin_addr);
    const struct in6_addr *ipv6 = &((const struct sockaddr_in6 *)address)->sin6_addr;
    if (IN6_IS_ADDR_V4MAPPED(ipv6) || memcmp(ipv6, NAT64, sizeof NAT64) == 0)
        return is_public_ipv4(ipv6->s6_addr + sizeof NAT64);
    return is_in_any(ipv6->s6_addr, &GLOBAL, 1) && !is_in_any(ipv6->s6_addr, TUNNELS, G_N_ELEMENTS(TUNNELS));
}

typedef struct {
    bool is_public_only;
    const char *objection; /* To the latest address. */
} Reach;

static curl_socket_t open_socket(void *data, G_GNUC_UNUSED curlsocktype purpose, struct curl_sockaddr *address)
{
    Reach *reach = data;
    reach->objection = webhook_may_reach(&address->addr) ? NULL : "its address is link-local";
    if (reach->is_public_only && !webhook_is_public(&address->addr))
        reach->objection = "its address is not public, so an admin of all namespaces must add it";
    return reach->objection != NULL ? CURL_SOCKET_BAD : socket(address->family, address->socktype, address->protocol);
}

static int check_cancelled(void *data, G_GNUC_UNUSED curl_off_t down_total, G_GNUC_UNUSED curl_off_t down,
                           G_GNUC_UNUSED curl_off_t up_total, G_GNUC_UNUSED curl_off_t up)
{
    const Message *message = data;
    return message->is_cancelled != NULL && *message->is_cancelled;
}

static size_t discard(G_GNUC_UNUSED const char *bytes, size_t size, size_t count, G_GNUC_UNUSED void *unused)
{
    return size * count;
}

static char *sign(const Message *message, int64_t time)
{
    size_t key_size;
    g_autofree guchar *key = g_base64_decode(message->secret->data + strlen(SECRET_PREFIX), &key_size);
    g_autoptr(Text) content = text_printf("%s.%" PRId64 ".%s", message->id->data, time, message->body->data);
    uint8_t signature[32];
    gnutls_hmac_fast(GNUTLS_MAC_SHA256, key, key_size, content->data, content->size, signature);
    return g_base64_encode(signature, sizeof signature);
}

static struct curl_slist *make_headers(const Message *message)
{
    int64_t time = g_get_real_time() / G_USEC_PER_SEC;
    g_autofree char *signature = sign(message, time);
    g_autofree char *id_line = g_strconcat("webhook-id: ", message->id->data, NULL);
    g_autofree char *time_line = g_strdup_printf("webhook-timestamp: %" PRId64, time);
    g_autofree char *signature_line = g_strconcat("webhook-signature: v1,", signature, NULL);
    const char *lines[] = {"Content-Type: application/json", "Expect:", id_line, time_line, signature_line};
    struct curl_slist *headers = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        headers = curl_slist_append(headers, lines[i]);
    return headers;
}

bool message_send(const Message *message, GError **error)
{
    Reach reach = {message->is_public_only, NULL};
    struct curl_slist *headers = make_headers(message);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, message->url->data);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "Pawl/" PAWL_VERSION);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, message->body->data);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, SEND_SECONDS);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, discard);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(curl, CURLOPT_OPENSOCKETDATA, &reach);
    /* A proxy would go to addresses that are never seen here. */
    if (message->is_public_only)
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, check_cancelled);
    curl_easy_setopt(curl, CURLOPT_XFERINFODATA, message);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    CURLcode code = curl_easy_perform(curl);
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    if (status / 100 == 2)
        return true;
    g_autofree char *origin = webhook_origin(message->url->data, NULL);
    if (status != 0)
        return fail(error, PAWL_ERROR_INVALID, "%s answered with the status %ld%s", origin, status,
                    status / 100 == 3 ? ", and redirects are not followed" : "");
    return fail(error, PAWL_ERROR_INVALID, "%s cannot be reached: %s", origin,
                reach.objection != NULL ? reach.objection : curl_easy_strerror(code));
}
