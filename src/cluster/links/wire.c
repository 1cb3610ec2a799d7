#include "cluster/links/wire.h"

#include "base/limits.h"
#include "tls/cipher.h"
#include "tls/identity.h"

#include <gnutls/crypto.h>
#include <netinet/tcp.h>

/* Ephemeral keys keep what was recorded secret even from one who later reads the stores. */
#define PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:-KX-ALL:+ECDHE-PSK:-GROUP-ALL:+GROUP-X25519:-CIPHER-ALL:+AES-128-GCM"
#define IDENTITY "pawl"
#define HEAD_BYTES 5
#define PROOF_BYTES 32
#define READ_BYTES (64 * KIB)
#define HANDSHAKE_BYTES_MAX (4 * KIB)
#define CERTIFIED_HANDSHAKE_BYTES_MAX (32 * KIB)
#define NO_SECRET "what answers there does not know this cluster's secret"
/* The system closes a connection whose bytes are not acknowledged for this long, however busy either loop is. */
#define UNACKNOWLEDGED_MAX 2000

struct WireKey {
    uint8_t secret[SECRET_BYTES];
    Certification certification;
    size_t handshake_bytes_max;
    gnutls_psk_client_credentials_t client;
    gnutls_psk_server_credentials_t server;
    gnutls_priority_t priorities;
    char landing[READ_BYTES]; /* Each read is used up before the next, so the wires share it. */
};

struct Wire {
    uv_tcp_t tcp;
    uv_connect_t connecting;
    WireKey *key;
    const WireEvents *events;
    void *data;
    Cipher cipher;
    Credentials *credentials; /* NULL without certificates. */
    bool is_client;
    bool has_shaken_hands;
    bool is_secured;
    bool has_heard;
    bool is_refused;
    const char *close_reason; /* NULL while it is open. */
    size_t handshake_bytes;
    GString *frames; /* Decrypted, and not yet whole. */
};

typedef struct {
    uv_write_t request;
    GString *bytes;
} Sending;

static int find_secret(gnutls_session_t session, G_GNUC_UNUSED const char *identity, gnutls_datum_t *secret)
{
    const Wire *wire = gnutls_session_get_ptr(session);
    *secret = (gnutls_datum_t){gnutls_malloc(SECRET_BYTES), SECRET_BYTES};
    if (secret->data == NULL)
        return -1;
    memcpy(secret->data, wire->key->secret, SECRET_BYTES);
    return 0;
}

WireKey *wire_key_new(const uint8_t secret[SECRET_BYTES], Certification certification)
{
    WireKey *key = g_new0(WireKey, 1);
    memcpy(key->secret, secret, SECRET_BYTES);
    key->certification = certification;
    key->handshake_bytes_max = certification.identity != NULL ? CERTIFIED_HANDSHAKE_BYTES_MAX : HANDSHAKE_BYTES_MAX;
    tls_insist(gnutls_priority_init(&key->priorities, PRIORITIES, NULL));
    tls_insist(gnutls_psk_allocate_client_credentials(&key->client));
    tls_insist(gnutls_psk_allocate_server_credentials(&key->server));
    tls_insist(gnutls_psk_set_client_credentials(key->client, IDENTITY, &(gnutls_datum_t){key->secret, SECRET_BYTES},
                                                 GNUTLS_PSK_KEY_RAW));
    gnutls_psk_set_server_credentials_function(key->server, find_secret);
    return key;
}

void wire_key_free(WireKey *key)
{
    gnutls_psk_free_client_credentials(key->client);
    gnutls_psk_free_server_credentials(key->server);
    gnutls_priority_deinit(key->priorities);
    g_free(key);
}

static void forget(uv_handle_t *handle)
{
    Wire *wire = handle->data;
    cipher_clear(&wire->cipher);
    credentials_unref(wire->credentials);
    wire->events->closed(wire->data, wire->close_reason, wire->is_refused);
    g_string_free(wire->frames, TRUE);
    g_free(wire);
}

void wire_close(Wire *wire, const char *reason)
{
    if (wire->close_reason != NULL)
        return;
    wire->close_reason = reason;
    uv_close((uv_handle_t *)&wire->tcp, forget);
}

static void close_for(Wire *wire, int status)
{
    wire_close(wire, status == UV_EOF ? "the other end closed the connection" : uv_strerror(status));
}

static void on_sent(uv_write_t *request, int status)
{
    if (status < 0)
        close_for(request->handle->data, status);
    g_string_free(((Sending *)request)->bytes, TRUE);
    g_free(request);
}

static void flush(Wire *wire)
{
    if (wire->cipher.unsent->len == 0 || wire->close_reason != NULL)
        return;
    uv_stream_t *stream = (uv_stream_t *)&wire->tcp;
    uv_buf_t rest = {.base = wire->cipher.unsent->str, .len = wire->cipher.unsent->len};
    int status = uv_try_write(stream, &rest, 1);
    size_t sent = (size_t)MAX(status, 0);
    if (sent == rest.len && wire->cipher.unsent->allocated_len <= 4 * READ_BYTES) {
        g_string_truncate(wire->cipher.unsent, 0);
        return;
    }
    Sending *sending = g_new(Sending, 1);
    *sending = (Sending){.request.handle = stream, .bytes = wire->cipher.unsent};
    wire->cipher.unsent = g_string_new(NULL);
    if (sent < rest.len && (status >= 0 || status == UV_EAGAIN)) {
        rest = (uv_buf_t){.base = rest.base + sent, .len = rest.len - sent};
        status = uv_write(&sending->request, stream, &rest, 1, on_sent);
        if (status == 0)
            return;
    }
    on_sent(&sending->request, status);
}

static void encrypt_all(Wire *wire, const char *bytes, size_t size)
{
    int status = wire->close_reason != NULL ? 0 : cipher_encrypt(&wire->cipher, bytes, size);
    if (status != 0)
        wire_close(wire, gnutls_strerror(status));
}

void wire_send(Wire *wire, uint8_t channel, const void *bytes, size_t size)
{
    if (size > LINK_FRAME_BYTES_MAX)
        wire_close(wire, "a frame was too large to send");
    if (uv_stream_get_write_queue_size((uv_stream_t *)&wire->tcp) > LINK_BACKLOG_BYTES_MAX)
        wire_close(wire, "the other end does not keep up with what is sent");
    /* The head shares a record with the frame's start. */
    char first[RECORD_BYTES];
    size_t shared = MIN(size, sizeof first - HEAD_BYTES);
    memcpy(first, &(uint32_t){GUINT32_TO_BE((uint32_t)size)}, sizeof(uint32_t));
    first[HEAD_BYTES - 1] = (char)channel;
    memcpy(first + HEAD_BYTES, bytes, shared);
    encrypt_all(wire, first, HEAD_BYTES + shared);
    encrypt_all(wire, (const char *)bytes + shared, size - shared);
    flush(wire);
}

static void secure(Wire *wire)
{
    wire->is_secured = true;
    wire->events->secured(wire->data);
}

/* It holds for one end of one session, so it can be neither replayed nor sent back. */
static void make_proof(const Wire *wire, bool of_client, uint8_t proof[PROOF_BYTES])
{
    const char *label = of_client ? "EXPORTER-pawl-dialler" : "EXPORTER-pawl-answerer";
    char binding[PROOF_BYTES];
    tls_insist(gnutls_prf_rfc5705(wire->cipher.session, strlen(label), label, 0, NULL, sizeof binding, binding));
    tls_insist(gnutls_hmac_fast(GNUTLS_MAC_SHA256, wire->key->secret, SECRET_BYTES, binding, sizeof binding, proof));
}

static void check_proof(Wire *wire, const char *bytes, size_t size)
{
    uint8_t proof[PROOF_BYTES];
    make_proof(wire, !wire->is_client, proof);
    if (size == sizeof proof && gnutls_memcmp(bytes, proof, sizeof proof) == 0)
        secure(wire);
    else
        wire_close(wire, NO_SECRET);
}

static void deliver(Wire *wire)
{
    GString *frames = wire->frames;
    size_t used = 0;
    while (wire->close_reason == NULL && frames->len - used >= HEAD_BYTES) {
        const char *head = frames->str + used;
        uint32_t size;
        memcpy(&size, head, sizeof size);
        size = GUINT32_FROM_BE(size);
        if (size > LINK_FRAME_BYTES_MAX)
            wire_close(wire, "the other end sent a frame that is too large");
        if (wire->close_reason != NULL || frames->len - used - HEAD_BYTES < size)
            break;
        if (wire->is_secured)
            wire->events->received(wire->data, (uint8_t)head[HEAD_BYTES - 1], head + HEAD_BYTES, size);
        else
            check_proof(wire, head + HEAD_BYTES, size);
        used += HEAD_BYTES + size;
    }
    if (used > 0 && frames->allocated_len > 4 * READ_BYTES) {
        wire->frames = g_string_new_len(frames->str + used, (gssize)(frames->len - used));
        g_string_free(frames, TRUE);
    } else if (used > 0) {
        g_string_erase(frames, 0, (gssize)used);
    }
}

/* What a failure before the wire is secured says about the other end. */
static const char *explain(const Wire *wire, int status)
{
    gnutls_alert_description_t alert =
        status == GNUTLS_E_FATAL_ALERT_RECEIVED ? gnutls_alert_get(wire->cipher.session) : GNUTLS_A_CLOSE_NOTIFY;
    if (alert == GNUTLS_A_BAD_CERTIFICATE)
        return "it refuses this node's certificate";
    return wire->credentials != NULL ? "what answers there has no certificate for links"
                                     : NO_SECRET ", or wants a certificate";
}

static void decrypt_all(Wire *wire)
{
    int status = cipher_decrypt(&wire->cipher, wire->frames);
    deliver(wire);
    if (status == 0)
        close_for(wire, UV_EOF);
    else if (status != GNUTLS_E_AGAIN)
        wire_close(wire, wire->is_secured ? gnutls_strerror(status) : explain(wire, status));
}

static void refuse(Wire *wire, int status, const char *reason)
{
    gnutls_alert_send_appropriate(wire->cipher.session, status);
    flush(wire);
    wire_close(wire, reason);
}

bool wire_lacks_certificate(const Wire *wire)
{
    return wire->credentials != NULL && gnutls_certificate_get_peers(wire->cipher.session, &(unsigned){0}) == NULL;
}

static bool may_use_secret_alone(const Wire *wire)
{
    return wire->credentials == NULL || (!wire->is_client && wire->key->certification.is_optional);
}

static void check_certificate(Wire *wire)
{
    unsigned verdict = 0;
    if (gnutls_certificate_verify_peers2(wire->cipher.session, &verdict) != 0 || verdict != 0) {
        refuse(wire, GNUTLS_E_CERTIFICATE_ERROR, certificate_fault(verdict));
        return;
    }
    uint8_t proof[PROOF_BYTES];
    make_proof(wire, wire->is_client, proof);
    wire_send(wire, 0, proof, sizeof proof);
}

static void shake_hands(Wire *wire)
{
    int status = cipher_shake_hands(&wire->cipher);
    wire->has_shaken_hands = status == 0;
    if (status == 0 && may_use_secret_alone(wire) && gnutls_auth_get_type(wire->cipher.session) == GNUTLS_CRD_PSK)
        secure(wire);
    else if (status == 0)
        check_certificate(wire);
    else if (status != GNUTLS_E_AGAIN)
        refuse(wire, status, explain(wire, status));
}

static void lend_room(uv_handle_t *handle, G_GNUC_UNUSED size_t suggested, uv_buf_t *room)
{
    const Wire *wire = handle->data;
    *room = uv_buf_init(wire->key->landing, wire->is_secured ? READ_BYTES : HANDSHAKE_BYTES_MAX);
}

static void on_read(uv_stream_t *stream, ssize_t size, const uv_buf_t *room)
{
    Wire *wire = stream->data;
    if (size < 0)
        close_for(wire, (int)size);
    if (size <= 0)
        return;
    wire->has_heard = true;
    wire->cipher.unread = room->base;
    wire->cipher.unread_size = (size_t)size;
    if (!wire->has_shaken_hands)
        shake_hands(wire);
    if (wire->has_shaken_hands && wire->close_reason == NULL)
        decrypt_all(wire);
    wire->handshake_bytes += (size_t)size;
    if (!wire->is_secured && wire->handshake_bytes > wire->key->handshake_bytes_max)
        refuse(wire, GNUTLS_E_HANDSHAKE_TOO_LARGE, NO_SECRET);
    flush(wire);
}

static void begin(Wire *wire, int status)
{
    uv_os_fd_t socket = -1;
    if (status == 0)
        status = uv_fileno((uv_handle_t *)&wire->tcp, &socket);
    if (status == 0)
        status = uv_read_start((uv_stream_t *)&wire->tcp, lend_room, on_read);
    if (status != 0) {
        wire->is_refused = status == UV_ECONNREFUSED;
        close_for(wire, status);
        return;
    }
    uv_tcp_nodelay(&wire->tcp, true);
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &(unsigned){UNACKNOWLEDGED_MAX}, sizeof(unsigned));
    shake_hands(wire);
    flush(wire);
}

static Wire *wire_new(uv_loop_t *loop, WireKey *key, bool is_client, const WireEvents *events, void *data)
{
    Wire *wire = g_new(Wire, 1);
    *wire = (Wire){.key = key, .events = events, .data = data, .is_client = is_client};
    wire->frames = g_string_new(NULL);
    uv_tcp_init(loop, &wire->tcp);
    wire->tcp.data = wire;
    cipher_init(&wire->cipher, is_client ? GNUTLS_CLIENT | GNUTLS_FORCE_CLIENT_CERT : GNUTLS_SERVER, key->priorities);
    gnutls_session_t session = wire->cipher.session;
    if (key->certification.identity != NULL) {
        wire->credentials = credentials_ref(identity_credentials(key->certification.identity));
        tls_insist(gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, wire->credentials->gnutls));
        if (!is_client)
            gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
        gnutls_certificate_send_x509_rdn_sequence(session, true);
    }
    if (may_use_secret_alone(wire))
        tls_insist(gnutls_credentials_set(session, GNUTLS_CRD_PSK, is_client ? (void *)key->client : key->server));
    gnutls_session_set_ptr(session, wire);
    gnutls_handshake_set_max_packet_length(session, key->handshake_bytes_max);
    return wire;
}

static void on_connected(uv_connect_t *request, int status)
{
    begin(request->handle->data, status);
}

Wire *wire_dial(uv_loop_t *loop, const Endpoint *endpoint, WireKey *key, const WireEvents *events, void *data)
{
    Wire *wire = wire_new(loop, key, true, events, data);
    int status = uv_tcp_connect(&wire->connecting, &wire->tcp, &endpoint->any, on_connected);
    if (status != 0)
        begin(wire, status);
    return wire;
}

Wire *wire_accept(uv_stream_t *listener, WireKey *key, const WireEvents *events, void *data)
{
    Wire *wire = wire_new(listener->loop, key, false, events, data);
    begin(wire, uv_accept(listener, (uv_stream_t *)&wire->tcp));
    return wire;
}

bool wire_has_heard(Wire *wire)
{
    bool has_heard = wire->has_heard;
    wire->has_heard = false;
    return has_heard;
}
