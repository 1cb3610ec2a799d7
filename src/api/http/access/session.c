/* /v1/session: the dashboard's login, in a cookie. */
#include "api/http/access/session.h"

#include "api/http/entrance/admission.h"
#include "api/http/entrance/auditing.h"
#include "api/http/entrance/guard.h"
#include "api/http/routes.h"
#include "api/tokens/tokens.h"

#define PLAIN_COOKIE "pawl-login"
/* A browser takes this one only from the host itself, over TLS. */
#define SECURE_COOKIE "__Host-" PLAIN_COOKIE

const char *session_cookie(const Exchange *exchange)
{
    const char *login = MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, SECURE_COOKIE);
    if (login == NULL)
        login = MHD_lookup_connection_value(exchange->connection, MHD_COOKIE_KIND, PLAIN_COOKIE);
    return login != NULL && guard_trusts_cookies(exchange) ? login : NULL;
}

/* TLS may end at a proxy, and then only the page's origin tells of it. */
static void respond_with_cookie(Exchange *exchange, const char *value, int64_t life)
{
    const char *origin = exchange_header(exchange, MHD_HTTP_HEADER_ORIGIN);
    bool is_secure = exchange_is_tls(exchange) || (origin != NULL && g_str_has_prefix(origin, "https:"));
    g_autofree char *cookie =
        g_strdup_printf("%s=%s; Max-Age=%" PRId64 "; Path=/; HttpOnly; SameSite=Strict%s",
                        is_secure ? SECURE_COOKIE : PLAIN_COOKIE, value, life / SECOND, is_secure ? "; Secure" : "");
    respond_done(exchange, NULL);
    MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_SET_COOKIE, cookie);
    MHD_add_response_header(exchange->response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
}

void post_session(Exchange *exchange)
{
    if (access_is_open(exchange->access)) {
        fail(&exchange->error, PAWL_ERROR_INVALID, "this server has no tokens, and needs no login");
        return;
    }
    /* A cookie will not do, or it could renew itself for ever. */
    g_autofree char *shown = admission_read_token(exchange);
    g_autoptr(Caller) caller = access_identify(exchange->access, shown, &exchange->error);
    if (caller == NULL)
        return;
    g_autofree char *login = access_log_in(exchange->access, shown);
    exchange_audit(exchange, "session.login", caller);
    respond_with_cookie(exchange, login, LOGIN_LIFE);
}

static void finish_logout(void *context, G_GNUC_UNUSED GString *json, const GError *error)
{
    Exchange *exchange = context;
    exchange_audit(exchange, "session.logout", exchange->caller);
    if (error != NULL)
        respond_error(exchange, error, NULL);
    else
        respond_with_cookie(exchange, "", 0);
}

void delete_session(Exchange *exchange)
{
    tokens_log_out(&(TokenQuestion){.engine = exchange->engine,
                                    .access = exchange->access,
                                    .caller = exchange->caller,
                                    .answer = finish_logout,
                                    .context = exchange});
}
