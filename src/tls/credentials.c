#include "tls/credentials.h"

#include "base/limits.h"
#include "base/times.h"
#include "tls/cipher.h"

#include <errno.h>
#include <gnutls/x509.h>
#include <sys/stat.h>
#include <unistd.h>

#define PEM_BYTES_MAX MIB

typedef struct {
    gnutls_x509_crt_t *items;
    unsigned count;
} Certificates;

static void certificates_clear(Certificates *certificates)
{
    for (unsigned i = 0; i < certificates->count; i++)
        gnutls_x509_crt_deinit(certificates->items[i]);
    gnutls_free(certificates->items);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Certificates, certificates_clear)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_privkey_t, gnutls_x509_privkey_deinit, NULL)

char *pem_read(const char *path, GError **error)
{
    struct stat file;
    const char *fault = NULL;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0)
        fault = g_strerror(errno);
    else if (!S_ISREG(file.st_mode))
        fault = "it is not a regular file";
    else if ((size_t)file.st_size > PEM_BYTES_MAX)
        fault = "it is larger than the limit of 1 MiB";
    g_autofree char *bytes = NULL;
    gsize size = 0;
    if (fault != NULL)
        fail(error, PAWL_ERROR_INVALID, "cannot read %s: %s", path, fault);
    if (fault != NULL || !g_file_get_contents(path, &bytes, &size, error))
        return NULL;
    bool is_wide = g_str_has_prefix(bytes, "\xff\xfe") || g_str_has_prefix(bytes, "\xfe\xff");
    char *narrow = is_wide ? g_convert(bytes, (gssize)size, "UTF-8", "UTF-16", NULL, NULL, NULL) : NULL;
    return narrow != NULL ? narrow : g_steal_pointer(&bytes);
}

static gnutls_datum_t datum_of(char *text)
{
    return (gnutls_datum_t){(unsigned char *)text, (unsigned)strlen(text)};
}

/* GnuTLS would take the certificates before one that is cut off early. */
static bool is_cut_off(const char *text)
{
    return !g_regex_match_simple("-----END [A-Z0-9 ]+-----(?![\\s\\S]*^-)", text, G_REGEX_RAW | G_REGEX_MULTILINE, 0);
}

static bool read_certificates(const char *path, char *text, Certificates *certificates, GError **error)
{
    if (strstr(text, "-----BEGIN CERTIFICATE") == NULL)
        return fail(error, PAWL_ERROR_INVALID, "%s has no certificate in PEM format", path);
    if (is_cut_off(text))
        return fail(error, PAWL_ERROR_INVALID, "%s ends in the middle of a certificate", path);
    gnutls_datum_t pem = datum_of(text);
    Certificates read = {0};
    int status = gnutls_x509_crt_list_import2(&read.items, &read.count, &pem, GNUTLS_X509_FMT_PEM, 0);
    if (status < 0)
        return fail(error, PAWL_ERROR_INVALID, "%s has a damaged certificate: %s", path, gnutls_strerror(status));
    *certificates = read;
    return true;
}

static bool read_key(const char *path, char *text, gnutls_x509_privkey_t key, GError **error)
{
    if (strstr(text, "PRIVATE KEY-----") == NULL)
        return fail(error, PAWL_ERROR_INVALID, "%s has no private key in PEM format", path);
    if (strstr(text, "BEGIN ENCRYPTED") != NULL || strstr(text, "4,ENCRYPTED") != NULL)
        return fail(error, PAWL_ERROR_INVALID, "the key in %s has a password. `openssl pkey` can remove it", path);
    gnutls_datum_t pem = datum_of(text);
    return gnutls_x509_privkey_import2(key, &pem, GNUTLS_X509_FMT_PEM, NULL, GNUTLS_PKCS_PLAIN) >= 0 ||
           fail(error, PAWL_ERROR_INVALID, "the key in %s is damaged or cut off", path);
}

static bool check_dates(const char *path, gnutls_x509_crt_t certificate, int64_t *expires_at, GError **error)
{
    int64_t now = g_get_real_time() / 1000;
    int64_t begins_at = (int64_t)gnutls_x509_crt_get_activation_time(certificate) * SECOND;
    *expires_at = (int64_t)gnutls_x509_crt_get_expiration_time(certificate) * SECOND;
    if (now > *expires_at)
        return fail(error, PAWL_ERROR_INVALID, "the certificate in %s expired at %s", path,
                    time_format(*expires_at).text);
    return now >= begins_at || fail(error, PAWL_ERROR_INVALID, "the certificate in %s is not valid before %s", path,
                                    time_format(begins_at).text);
}

const char *certificate_fault(unsigned verdict)
{
    if ((verdict & (GNUTLS_CERT_SIGNER_NOT_FOUND | GNUTLS_CERT_SIGNER_NOT_CA | GNUTLS_CERT_SIGNATURE_FAILURE)) != 0)
        return "its certificate is not from an authority in --peer-ca";
    if ((verdict & (GNUTLS_CERT_EXPIRED | GNUTLS_CERT_NOT_ACTIVATED)) != 0)
        return "its certificate, or that of its authority, has expired or is not yet valid";
    return "its certificate is not acceptable";
}

static bool trust(Credentials *credentials, const char *const paths[PEM_FILES], char *text, const Certificates *chain,
                  GError **error)
{
    g_auto(Certificates) authorities = {0};
    if (!read_certificates(paths[PEM_AUTHORITIES], text, &authorities, error))
        return false;
    tls_insist(gnutls_certificate_set_x509_trust(credentials->gnutls, authorities.items, (int)authorities.count));
    gnutls_x509_trust_list_t list;
    gnutls_certificate_get_trust_list(credentials->gnutls, &list);
    unsigned verdict = GNUTLS_CERT_INVALID;
    gnutls_x509_trust_list_verify_crt(list, chain->items, chain->count, 0, &verdict, NULL);
    return verdict == 0 || fail(error, PAWL_ERROR_INVALID, "by %s, other nodes would refuse %s: %s",
                                paths[PEM_AUTHORITIES], paths[PEM_CHAIN], certificate_fault(verdict));
}

static bool fill(Credentials *credentials, const char *const paths[PEM_FILES], char *const texts[PEM_FILES],
                 GError **error)
{
    g_auto(Certificates) chain = {0};
    g_auto(gnutls_x509_privkey_t) key = NULL;
    tls_insist(gnutls_x509_privkey_init(&key));
    if (!read_certificates(paths[PEM_CHAIN], texts[PEM_CHAIN], &chain, error) || chain.items == NULL ||
        !read_key(paths[PEM_KEY], texts[PEM_KEY], key, error))
        return false;
    int status = gnutls_certificate_set_x509_key(credentials->gnutls, chain.items, (int)chain.count, key);
    if (status == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return fail(error, PAWL_ERROR_INVALID, "the key in %s does not belong to the first certificate in %s",
                    paths[PEM_KEY], paths[PEM_CHAIN]);
    if (status < 0)
        return fail(error, PAWL_ERROR_INVALID, "%s cannot be used: %s", paths[PEM_CHAIN], gnutls_strerror(status));
    return check_dates(paths[PEM_CHAIN], chain.items[0], &credentials->expires_at, error) &&
           (texts[PEM_AUTHORITIES] == NULL || trust(credentials, paths, texts[PEM_AUTHORITIES], &chain, error));
}

Credentials *credentials_new(const char *const paths[PEM_FILES], char *const texts[PEM_FILES], GError **error)
{
    Credentials *credentials = g_rc_box_new0(Credentials);
    tls_insist(gnutls_certificate_allocate_credentials(&credentials->gnutls));
    if (!fill(credentials, paths, texts, error))
        g_clear_pointer(&credentials, credentials_unref);
    return credentials;
}

Credentials *credentials_ref(Credentials *credentials)
{
    return g_rc_box_acquire(credentials);
}

static void clear(void *credentials)
{
    gnutls_certificate_free_credentials(((Credentials *)credentials)->gnutls);
}

void credentials_unref(Credentials *credentials)
{
    if (credentials != NULL)
        g_rc_box_release_full(credentials, clear);
}
