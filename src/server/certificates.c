#include "server/certificates.h"

static bool load(Identity **identity, const char *const paths[PEM_FILES], const char *purpose, GError **error)
{
    if (paths[PEM_CHAIN] == NULL)
        return true;
    *identity = identity_new(paths, error);
    if (*identity == NULL)
        g_prefix_error(error, "cannot set up TLS %s: ", purpose);
    return *identity != NULL;
}

bool certificates_load(Certificates *certificates, const Settings *settings, GError **error)
{
    const char *const for_clients[PEM_FILES] = {settings->tls_cert, settings->tls_key};
    const char *const for_peers[PEM_FILES] = {settings->peer_cert, settings->peer_key, settings->peer_ca};
    *certificates = (Certificates){0};
    if (load(&certificates->for_clients, for_clients, "for clients", error) &&
        load(&certificates->for_peers, for_peers, "between nodes", error))
        return true;
    certificates_close(certificates);
    return false;
}

void certificates_watch(const Certificates *certificates, uv_loop_t *loop)
{
    if (certificates->for_clients != NULL)
        identity_watch(certificates->for_clients, loop);
    if (certificates->for_peers != NULL)
        identity_watch(certificates->for_peers, loop);
}

void certificates_close(Certificates *certificates)
{
    g_clear_pointer(&certificates->for_clients, identity_close);
    g_clear_pointer(&certificates->for_peers, identity_close);
}
