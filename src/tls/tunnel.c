/* Each direction holds at most one read, and reads no more until that has been written. */
#include "tls/tunnel.h"

#include "base/limits.h"
#include "base/log.h"
#include "tls/cipher.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define PRIORITIES                                                                                                     \
    "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2:-KX-ALL:+ECDHE-ECDSA:+ECDHE-RSA:-CIPHER-ALL:+AES-128-GCM:"             \
    "+AES-256-GCM:+CHACHA20-POLY1305:-GROUP-DH-ALL:-SIGN-RSA-SHA1:-SIGN-ECDSA-SHA1"
#define READ_BYTES (64 * KIB)
#define KEPT_BUFFER_BYTES (4 * KIB)
#define HANDSHAKE_BYTES_MAX (64 * KIB)
#define HANDSHAKE_RECORD 22

typedef struct {
    uv_poll_t poll;
    int socket;
    int watched;
    bool has_ended; /* Nothing more will be read from it. */
    bool is_shut;   /* Nothing more will be written to it. */
} Side;

struct Tunnel {
    Side far;
    Side near; /* Its socket is -1 until the handshake is done. */
    int handles;
    Cipher cipher;
    Credentials *credentials;
    GString *inward;
    size_t handshake_bytes;
    bool is_broken;
    const TunnelEvents *events;
    void *owner;
};

static gnutls_priority_t priorities(void)
{
    static gnutls_priority_t parsed;
    if (parsed == NULL)
        tls_insist(gnutls_priority_init(&parsed, PRIORITIES, NULL));
    return parsed;
}

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* Returns false if the side takes nothing any more. */
static bool write_side(Side *side, GString **buffer, bool is_last)
{
    GString *bytes = *buffer;
    ssize_t sent = bytes->len == 0 || side->is_shut ? 0 : send(side->socket, bytes->str, bytes->len, MSG_NOSIGNAL);
    bool has_failed = sent < 0 && !would_block();
    side->is_shut |= has_failed;
    g_string_erase(bytes, 0, side->is_shut ? -1 : MAX(sent, 0));
    if (bytes->len == 0 && bytes->allocated_len > KEPT_BUFFER_BYTES) {
        g_string_free(bytes, TRUE);
        *buffer = g_string_new(NULL);
    }
    if (is_last && (*buffer)->len == 0 && !side->is_shut) {
        side->is_shut = true;
        shutdown(side->socket, SHUT_WR);
    }
    return !has_failed;
}

static size_t read_side(Side *side, char bytes[READ_BYTES])
{
    ssize_t size = recv(side->socket, bytes, READ_BYTES, 0);
    side->has_ended = size == 0 || (size < 0 && !would_block());
    return (size_t)MAX(size, 0);
}

static void open_side(Tunnel *tunnel, Side *side, uv_loop_t *loop, int socket)
{
    *side = (Side){.socket = socket};
    if (uv_poll_init(loop, &side->poll, socket) != 0)
        g_error("out of memory for a connection");
    side->poll.data = tunnel;
    tunnel->handles++;
}

/* What the client sends from now on is discarded: closing with unread input could cost it the last answer. */
static void refuse(Tunnel *tunnel, int status)
{
    gnutls_alert_send_appropriate(tunnel->cipher.session, status);
    log_event(LOG_DEBUG, "tls.failed", NULL, "a client's TLS has failed: %s", gnutls_strerror(status));
    tunnel->near.has_ended = true;
}

static void shake_hands(Tunnel *tunnel)
{
    Cipher *cipher = &tunnel->cipher;
    if (tunnel->handshake_bytes == 0 && cipher->unread[0] != HANDSHAKE_RECORD) {
        g_string_append(cipher->unsent, tunnel->events->plain_answer);
        tunnel->near.has_ended = true;
        return;
    }
    tunnel->handshake_bytes += cipher->unread_size;
    int status = cipher_shake_hands(cipher);
    int pair[2];
    if (status == 0 && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, pair) == 0) {
        open_side(tunnel, &tunnel->near, tunnel->far.poll.loop, pair[0]);
        tunnel->events->opened(tunnel->owner, pair[1]);
    } else if (status != GNUTLS_E_AGAIN || tunnel->handshake_bytes > HANDSHAKE_BYTES_MAX) {
        refuse(tunnel, status == 0 ? GNUTLS_E_INTERNAL_ERROR : status);
    }
}

static void read_far(Tunnel *tunnel)
{
    char bytes[READ_BYTES];
    Cipher *cipher = &tunnel->cipher;
    cipher->unread = bytes;
    cipher->unread_size = read_side(&tunnel->far, bytes);
    if (cipher->unread_size > 0 && !tunnel->near.has_ended && tunnel->near.socket < 0)
        shake_hands(tunnel);
    if (cipher->unread_size > 0 && !tunnel->near.has_ended && tunnel->near.socket >= 0) {
        int status = cipher_decrypt(cipher, tunnel->inward);
        tunnel->far.has_ended = status != GNUTLS_E_AGAIN;
        tunnel->is_broken = status != GNUTLS_E_AGAIN && status != 0;
    }
    cipher->unread = NULL;
    cipher->unread_size = 0;
}

static void read_near(Tunnel *tunnel)
{
    char bytes[READ_BYTES];
    size_t size = read_side(&tunnel->near, bytes);
    tunnel->is_broken |= cipher_encrypt(&tunnel->cipher, bytes, size) != 0;
    if (tunnel->near.has_ended)
        gnutls_bye(tunnel->cipher.session, GNUTLS_SHUT_WR);
}

static void write_both(Tunnel *tunnel)
{
    tunnel->is_broken |= !write_side(&tunnel->far, &tunnel->cipher.unsent, tunnel->near.has_ended);
    if (tunnel->near.socket >= 0)
        write_side(&tunnel->near, &tunnel->inward, tunnel->far.has_ended || tunnel->near.has_ended);
}

static bool may_read_near(const Tunnel *tunnel)
{
    return tunnel->near.socket >= 0 && !tunnel->near.has_ended && tunnel->cipher.unsent->len == 0;
}

/* Input alone can make GnuTLS answer, so a client that does not read is at some point not read either. */
static bool may_read_far(const Tunnel *tunnel)
{
    return !tunnel->far.has_ended && tunnel->inward->len == 0 && tunnel->cipher.unsent->len < 2 * READ_BYTES;
}

static void on_ready(uv_poll_t *poll, int status, int events);

static void watch(Side *side, bool reads, const GString *unsent)
{
    int events = (reads ? UV_READABLE : 0) | (unsent->len > 0 ? UV_WRITABLE : 0);
    if (events != side->watched && events != 0)
        uv_poll_start(&side->poll, events, on_ready);
    else if (events != side->watched)
        uv_poll_stop(&side->poll);
    side->watched = events;
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    Tunnel *tunnel = poll->data;
    bool is_far = poll == &tunnel->far.poll;
    /* libuv stops watching after an error. The near side may still have an answer to read. */
    if (status < 0) {
        (is_far ? &tunnel->far : &tunnel->near)->watched = 0;
        tunnel->is_broken |= is_far;
        events = is_far ? 0 : UV_READABLE;
    }
    if ((events & UV_READABLE) != 0 && is_far && may_read_far(tunnel))
        read_far(tunnel);
    if ((events & UV_READABLE) != 0 && !is_far && may_read_near(tunnel))
        read_near(tunnel);
    write_both(tunnel);
    if (tunnel->is_broken || (tunnel->far.has_ended && (tunnel->far.is_shut || tunnel->near.socket < 0))) {
        tunnel->events->ended(tunnel->owner);
        return;
    }
    watch(&tunnel->far, may_read_far(tunnel), tunnel->cipher.unsent);
    if (tunnel->near.socket >= 0)
        watch(&tunnel->near, may_read_near(tunnel), tunnel->inward);
}

Tunnel *tunnel_new(uv_loop_t *loop, int socket, Credentials *credentials, const TunnelEvents *events, void *owner)
{
    static const gnutls_datum_t HTTP = {(unsigned char *)"http/1.1", 8};
    Tunnel *tunnel = g_new(Tunnel, 1);
    *tunnel = (Tunnel){.near.socket = -1,
                       .credentials = credentials_ref(credentials),
                       .inward = g_string_new(NULL),
                       .events = events,
                       .owner = owner};
    cipher_init(&tunnel->cipher, GNUTLS_SERVER, priorities());
    tls_insist(gnutls_credentials_set(tunnel->cipher.session, GNUTLS_CRD_CERTIFICATE, credentials->gnutls));
    tls_insist(gnutls_alpn_set_protocols(tunnel->cipher.session, &HTTP, 1, 0));
    open_side(tunnel, &tunnel->far, loop, socket);
    watch(&tunnel->far, true, tunnel->cipher.unsent);
    return tunnel;
}

bool tunnel_has_unsent(const Tunnel *tunnel)
{
    return tunnel->cipher.unsent->len > 0 ||
           (may_read_near(tunnel) && recv(tunnel->near.socket, &(char){0}, 1, MSG_PEEK) > 0);
}

static void forget(uv_handle_t *handle)
{
    Tunnel *tunnel = handle->data;
    if (--tunnel->handles > 0)
        return;
    cipher_clear(&tunnel->cipher);
    credentials_unref(tunnel->credentials);
    g_string_free(tunnel->inward, TRUE);
    g_free(tunnel);
}

static void close_side(Side *side)
{
    if (side->socket < 0)
        return;
    uv_close((uv_handle_t *)&side->poll, forget);
    close(side->socket);
}

void tunnel_close(Tunnel *tunnel)
{
    /* Once for the last bytes, and once for the end after them. */
    for (int reads = 0; reads < 2 && !tunnel->is_broken && may_read_near(tunnel); reads++) {
        read_near(tunnel);
        write_both(tunnel);
    }
    close_side(&tunnel->far);
    close_side(&tunnel->near);
}
