/* Health, and the handshake of the connection protocol. */
#include "api/http/routes.h"

#define SUBPROTOCOL "pawl.v1"
/* From RFC 6455, section 1.3. */
#define HANDSHAKE_GUID "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"

typedef struct {
    Http *http;
    struct MHD_UpgradeResponseHandle *handle;
} Transport;

void get_health(Exchange *exchange)
{
    if (!cluster_reaches_a_shard(exchange->cluster))
        fail(&exchange->error, PAWL_ERROR_STORAGE, "this node reaches no shard. The server's log has the cause");
    else if (engine_status(exchange->engine).is_ready)
        respond_json(exchange, MHD_HTTP_OK, g_string_new("{\"status\":\"ready\"}"));
    else
        fail(&exchange->error, PAWL_ERROR_STORAGE, "the store refuses writes. The server's log has the cause");
}

static void release_transport(void *data)
{
    Transport *transport = data;
    MHD_upgrade_action(transport->handle, MHD_UPGRADE_ACTION_CLOSE);
    http_note_work(transport->http);
    g_free(transport);
}

static void on_upgraded(void *data, G_GNUC_UNUSED struct MHD_Connection *connection, G_GNUC_UNUSED void *state,
                        const char *early_bytes, size_t early_size, MHD_socket socket,
                        struct MHD_UpgradeResponseHandle *handle)
{
    const Exchange *exchange = data;
    Transport *transport = g_memdup2(&(Transport){exchange->http, handle}, sizeof *transport);
    /* During the handshake it was neither an exchange nor a session, and so missed any review. */
    if (!access_confirm(exchange->access, exchange->caller, NULL)) {
        release_transport(transport);
        return;
    }
    sessions_accept(exchange->sessions,
                    &(Upgraded){socket, early_bytes, early_size, release_transport, transport, exchange_peer(exchange)},
                    exchange->space, exchange->caller);
}

static bool header_lists(const Exchange *exchange, const char *name, const char *token)
{
    const char *value = exchange_header(exchange, name);
    g_auto(GStrv) tokens = g_strsplit(value != NULL ? value : "", ",", -1);
    for (char **next = tokens; *next != NULL; next++) {
        if (g_ascii_strcasecmp(g_strstrip(*next), token) == 0)
            return true;
    }
    return false;
}

void get_connect(Exchange *exchange)
{
    const char *key = exchange_header(exchange, "Sec-WebSocket-Key");
    if (key == NULL || !header_lists(exchange, "Upgrade", "websocket") ||
        !header_lists(exchange, "Sec-WebSocket-Version", "13") ||
        !header_lists(exchange, "Sec-WebSocket-Protocol", SUBPROTOCOL)) {
        fail(&exchange->error, PAWL_ERROR_INVALID,
             "this path takes a WebSocket, version 13, with the subprotocol " SUBPROTOCOL);
        return;
    }
    g_autofree char *challenge = g_strconcat(key, HANDSHAKE_GUID, NULL);
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(checksum, (const guchar *)challenge, -1);
    uint8_t hash[20];
    g_checksum_get_digest(checksum, hash, &(gsize){sizeof hash});
    g_autofree char *proof = g_base64_encode(hash, sizeof hash);

    struct MHD_Response *response = MHD_create_response_for_upgrade(on_upgraded, exchange);
    MHD_add_response_header(response, MHD_HTTP_HEADER_UPGRADE, "websocket");
    MHD_add_response_header(response, "Sec-WebSocket-Accept", proof);
    MHD_add_response_header(response, "Sec-WebSocket-Protocol", SUBPROTOCOL);
    respond(exchange, MHD_HTTP_SWITCHING_PROTOCOLS, response);
}
