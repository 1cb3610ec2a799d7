/* A login is the token's id, and then in hex a nonce and "UNTIL TOKEN" under AES-256-GCM. */
#include "access/login.h"

#include <gnutls/crypto.h>

#define NONCE_BYTES 12
#define TAG_BYTES 16
#define SEALED_BYTES_MAX 160

static gnutls_aead_cipher_hd_t open_cipher(const StoredToken *token)
{
    g_autofree char *purpose = g_strdup_printf("login %" PRId64, token->logouts);
    uint8_t key[TOKEN_HASH_BYTES];
    gnutls_aead_cipher_hd_t cipher = NULL;
    if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, token->hash, sizeof token->hash, purpose, strlen(purpose), key) != 0 ||
        gnutls_aead_cipher_init(&cipher, GNUTLS_CIPHER_AES_256_GCM, &(gnutls_datum_t){key, sizeof key}) != 0)
        g_error("GnuTLS has no AES-256-GCM");
    return cipher;
}

char *login_seal(const StoredToken *token, const char *shown, int64_t until)
{
    g_autofree char *plain = g_strdup_printf("%" PRId64 " %s", until, shown);
    uint8_t sealed[SEALED_BYTES_MAX];
    size_t size = sizeof sealed - NONCE_BYTES;
    char hex[2 * SEALED_BYTES_MAX + 1];
    gnutls_aead_cipher_hd_t cipher = open_cipher(token);
    if (gnutls_rnd(GNUTLS_RND_NONCE, sealed, NONCE_BYTES) != 0 ||
        gnutls_aead_cipher_encrypt(cipher, sealed, NONCE_BYTES, NULL, 0, TAG_BYTES, plain, strlen(plain),
                                   sealed + NONCE_BYTES, &size) != 0)
        g_error("GnuTLS cannot encrypt");
    gnutls_aead_cipher_deinit(cipher);
    gnutls_hex_encode(&(gnutls_datum_t){sealed, (unsigned)(NONCE_BYTES + size)}, hex, &(size_t){sizeof hex});
    return g_strconcat(token->caller->id->data, hex, NULL);
}

bool login_read_id(const char *login, char id[TOKEN_ID_CHARS + 1])
{
    size_t size = g_strlcpy(id, login, TOKEN_ID_CHARS + 1);
    return size > TOKEN_ID_CHARS + 2 * (NONCE_BYTES + TAG_BYTES) && size <= TOKEN_ID_CHARS + 2 * SEALED_BYTES_MAX;
}

char *login_open(const StoredToken *token, const char *login, int64_t now)
{
    const char *hex = login + TOKEN_ID_CHARS;
    uint8_t sealed[SEALED_BYTES_MAX];
    size_t size = sizeof sealed;
    if (gnutls_hex_decode(&(gnutls_datum_t){(unsigned char *)hex, (unsigned)strlen(hex)}, sealed, &size) != 0)
        return NULL;
    char plain[SEALED_BYTES_MAX] = {0};
    gnutls_aead_cipher_hd_t cipher = open_cipher(token);
    int status = gnutls_aead_cipher_decrypt(cipher, sealed, NONCE_BYTES, NULL, 0, TAG_BYTES, sealed + NONCE_BYTES,
                                            size - NONCE_BYTES, plain, &(size_t){sizeof plain - 1});
    gnutls_aead_cipher_deinit(cipher);
    char *rest = NULL;
    return status == 0 && g_ascii_strtoll(plain, &rest, 10) > now ? g_strdup(g_strchug(rest)) : NULL;
}
