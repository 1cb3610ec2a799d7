/* It compares contents, so it does not matter how a file was replaced: in place, by a rename, or by a link anywhere
 * in its path. */
#include "tls/identity.h"

#include "base/log.h"
#include "base/times.h"

#include <signal.h>

#define LOOK_EVERY_MILLISECONDS 500

typedef struct {
    char *texts[PEM_FILES];
    GError *error;
    char *digest; /* Of the texts and the error. */
} Sight;

struct Identity {
    const char *paths[PEM_FILES];
    Credentials *credentials;
    char *digest_in_use;
    char *digest_seen;
    char *complaint; /* The last that was logged, or NULL while the files are in use. */
    bool has_expired;
    uv_timer_t timer;
    uv_signal_t hangup;
    int handles;
};

static void sight_clear(Sight *sight)
{
    for (PemFile file = 0; file < PEM_FILES; file++)
        g_free(sight->texts[file]);
    g_clear_error(&sight->error);
    g_free(sight->digest);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sight, sight_clear)

static Sight look(const Identity *identity)
{
    Sight sight = {0};
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (PemFile file = 0; file < PEM_FILES && identity->paths[file] != NULL && sight.error == NULL; file++) {
        sight.texts[file] = pem_read(identity->paths[file], &sight.error);
        const char *text = sight.error != NULL ? sight.error->message : sight.texts[file];
        g_checksum_update(sum, (const guchar *)text, (gssize)strlen(text) + 1);
    }
    sight.digest = g_strdup(g_checksum_get_string(sum));
    return sight;
}

static bool adopt(Identity *identity, Sight *sight)
{
    Credentials *credentials =
        sight->error != NULL ? NULL : credentials_new(identity->paths, sight->texts, &sight->error);
    if (credentials == NULL)
        return false;
    credentials_unref(identity->credentials);
    identity->credentials = credentials;
    identity->has_expired = false;
    g_free(identity->digest_in_use);
    identity->digest_in_use = g_strdup(sight->digest);
    g_clear_pointer(&identity->complaint, g_free);
    return true;
}

static void reload(Identity *identity, Sight *sight)
{
    const char *path = identity->paths[PEM_CHAIN];
    if (adopt(identity, sight)) {
        log_event(LOG_INFO, "tls.reloaded", LOG_FIELDS("path", path), "now using the certificate in %s, valid until %s",
                  path, time_format(identity->credentials->expires_at).text);
    } else if (g_strcmp0(identity->complaint, sight->error->message) != 0) {
        g_free(identity->complaint);
        identity->complaint = g_strdup(sight->error->message);
        log_event(LOG_WARNING, "tls.refused", LOG_FIELDS("path", path), "keeping the certificate that is in use: %s",
                  identity->complaint);
    }
}

static void note_expiry(Identity *identity)
{
    const char *path = identity->paths[PEM_CHAIN];
    if (identity->has_expired || g_get_real_time() / 1000 <= identity->credentials->expires_at)
        return;
    identity->has_expired = true;
    log_event(LOG_ERROR, "tls.expired", LOG_FIELDS("path", path),
              "the certificate from %s has expired, so new connections will fail", path);
}

/* A change must stand for two looks, since the files are not replaced at one stroke. Refused files are tried at each
 * look, since a certificate may become valid. */
static void on_time(uv_timer_t *timer)
{
    Identity *identity = timer->data;
    g_auto(Sight) sight = look(identity);
    if (g_str_equal(sight.digest, identity->digest_in_use))
        g_clear_pointer(&identity->complaint, g_free);
    else if (g_strcmp0(sight.digest, identity->digest_seen) == 0)
        reload(identity, &sight);
    g_free(identity->digest_seen);
    identity->digest_seen = g_steal_pointer(&sight.digest);
    note_expiry(identity);
}

static void on_hangup(uv_signal_t *handle, G_GNUC_UNUSED int number)
{
    Identity *identity = handle->data;
    g_auto(Sight) sight = look(identity);
    g_clear_pointer(&identity->complaint, g_free);
    reload(identity, &sight);
}

Identity *identity_new(const char *const paths[PEM_FILES], GError **error)
{
    g_autofree Identity *identity = g_new0(Identity, 1);
    memcpy(identity->paths, paths, sizeof identity->paths);
    g_auto(Sight) sight = look(identity);
    if (adopt(identity, &sight))
        return g_steal_pointer(&identity);
    g_propagate_error(error, g_steal_pointer(&sight.error));
    return NULL;
}

void identity_watch(Identity *identity, uv_loop_t *loop)
{
    uv_timer_init(loop, &identity->timer);
    uv_signal_init(loop, &identity->hangup);
    identity->timer.data = identity->hangup.data = identity;
    identity->handles = 2;
    uv_timer_start(&identity->timer, on_time, LOOK_EVERY_MILLISECONDS, LOOK_EVERY_MILLISECONDS);
    uv_signal_start(&identity->hangup, on_hangup, SIGHUP);
}

static void identity_free(Identity *identity)
{
    credentials_unref(identity->credentials);
    g_free(identity->digest_in_use);
    g_free(identity->digest_seen);
    g_free(identity->complaint);
    g_free(identity);
}

static void forget(uv_handle_t *handle)
{
    Identity *identity = handle->data;
    if (--identity->handles == 0)
        identity_free(identity);
}

void identity_close(Identity *identity)
{
    if (identity->handles == 0) {
        identity_free(identity);
        return;
    }
    uv_close((uv_handle_t *)&identity->timer, forget);
    uv_close((uv_handle_t *)&identity->hangup, forget);
}

Credentials *identity_credentials(const Identity *identity)
{
    return identity->credentials;
}

bool identity_is_stale(const Identity *identity)
{
    return identity->complaint != NULL;
}
