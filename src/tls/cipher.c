#include "tls/cipher.h"

#include <errno.h>
#include <string.h>

void tls_insist(int status)
{
    if (status < 0)
        g_error("GnuTLS cannot be set up: %s", gnutls_strerror(status));
}

static ssize_t push(gnutls_transport_ptr_t cipher, const void *bytes, size_t size)
{
    g_string_append_len(((Cipher *)cipher)->unsent, bytes, (gssize)size);
    return (ssize_t)size;
}

static ssize_t pull(gnutls_transport_ptr_t data, void *into, size_t room)
{
    Cipher *cipher = data;
    size_t size = MIN(room, cipher->unread_size);
    if (size == 0) {
        gnutls_transport_set_errno(cipher->session, EAGAIN);
        return -1;
    }
    memcpy(into, cipher->unread, size);
    cipher->unread += size;
    cipher->unread_size -= size;
    return (ssize_t)size;
}

void cipher_init(Cipher *cipher, unsigned flags, gnutls_priority_t priorities)
{
    *cipher = (Cipher){.unsent = g_string_new(NULL)};
    tls_insist(gnutls_init(&cipher->session, flags | GNUTLS_NONBLOCK | GNUTLS_NO_TICKETS));
    tls_insist(gnutls_priority_set(cipher->session, priorities));
    gnutls_transport_set_ptr(cipher->session, cipher);
    gnutls_transport_set_push_function(cipher->session, push);
    gnutls_transport_set_pull_function(cipher->session, pull);
    gnutls_handshake_set_timeout(cipher->session, 0);
}

void cipher_clear(Cipher *cipher)
{
    gnutls_deinit(cipher->session);
    g_string_free(cipher->unsent, TRUE);
}

int cipher_shake_hands(Cipher *cipher)
{
    int status;
    do
        status = gnutls_handshake(cipher->session);
    while (status == GNUTLS_E_AGAIN && cipher->unread_size > 0);
    return status;
}

int cipher_encrypt(Cipher *cipher, const char *bytes, size_t size)
{
    while (size > 0) {
        ssize_t taken = gnutls_record_send(cipher->session, bytes, size);
        if (taken >= 0) {
            bytes += taken;
            size -= (size_t)taken;
        } else if (gnutls_error_is_fatal((int)taken)) {
            return (int)taken;
        }
    }
    return 0;
}

int cipher_decrypt(Cipher *cipher, GString *plain)
{
    char record[RECORD_BYTES];
    ssize_t size;
    do {
        size = gnutls_record_recv(cipher->session, record, sizeof record);
        if (size > 0)
            g_string_append_len(plain, record, size);
    } while (size > 0 || (size == GNUTLS_E_AGAIN && cipher->unread_size > 0));
    return (int)size;
}
