/* A certificate and its key, with the authorities that the other end's must come from, as their files once were. */
#pragma once

#include "base/error.h"

#include <gnutls/gnutls.h>
#include <stdint.h>

typedef enum {
    PEM_CHAIN,
    PEM_KEY,
    PEM_AUTHORITIES, /* It may be absent. */
    PEM_FILES,
} PemFile;

typedef struct {
    gnutls_certificate_credentials_t gnutls;
    int64_t expires_at;
} Credentials;

/* The text of a PEM file, in whichever encoding it was saved. */
char *pem_read(const char *path, GError **error);

/* Fails unless the certificate is valid now, fits the key, and comes from one of the authorities if there are any.
 * `paths` are for errors. */
Credentials *credentials_new(const char *const paths[PEM_FILES], char *const texts[PEM_FILES], GError **error);
Credentials *credentials_ref(Credentials *credentials);
/* Takes NULL too. */
void credentials_unref(Credentials *credentials);

/* A constant for what GnuTLS's verification has found in a node's certificate. */
const char *certificate_fault(unsigned verdict);
