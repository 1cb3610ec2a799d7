/* A GnuTLS session between two buffers. It does no I/O. */
#pragma once

#include <glib.h>
#include <gnutls/gnutls.h>
#include <stdbool.h>

#define RECORD_BYTES ((size_t)16384)

typedef struct {
    gnutls_session_t session;
    const char *unread; /* What has come from the socket. The caller lends it for the calls below, which use it up. */
    size_t unread_size;
    GString *unsent; /* What is to go to the socket. */
} Cipher;

/* For GnuTLS's calls that can fail only for want of memory. */
void tls_insist(int status);

/* `flags` are those of gnutls_init. The cipher must not move. */
void cipher_init(Cipher *cipher, unsigned flags, gnutls_priority_t priorities);
void cipher_clear(Cipher *cipher);

/* Each returns a status of GnuTLS, which is GNUTLS_E_AGAIN if it needs more input. */
int cipher_shake_hands(Cipher *cipher);
int cipher_encrypt(Cipher *cipher, const char *bytes, size_t size);
/* Appends to `plain`. 0 means that the other end will send no more. */
int cipher_decrypt(Cipher *cipher, GString *plain);
