#include "api/http/entrance/admission.h"

#include "api/camunda/rest.h"
#include "api/http/access/session.h"
#include "api/http/routes.h"

static const char *after_scheme(const char *header, const char *scheme)
{
    size_t size = strlen(scheme);
    return g_ascii_strncasecmp(header, scheme, size) == 0 ? header + size + strspn(header + size, " ") : NULL;
}

char *admission_read_token(const Exchange *exchange)
{
    const char *header = exchange_header(exchange, MHD_HTTP_HEADER_AUTHORIZATION);
    if (header == NULL)
        return NULL;
    const char *basic = after_scheme(header, "Basic ");
    if (basic == NULL)
        return g_strdup(after_scheme(header, "Bearer "));
    gsize size = 0;
    g_autofree char *login = (char *)g_base64_decode(basic, &size);
    const char *colon = memrchr(login, ':', size);
    return colon == NULL ? NULL : g_strndup(colon + 1, size - (size_t)(colon + 1 - login));
}

static void identify(Exchange *exchange)
{
    g_autofree char *token = admission_read_token(exchange);
    const char *login = token == NULL ? session_cookie(exchange) : NULL;
    GError **error = exchange->need == NEED_NOTHING ? NULL : &exchange->error;
    exchange->caller = login != NULL ? access_identify_login(exchange->access, login, error)
                                     : access_identify(exchange->access, token, error);
}

void admission_check(Exchange *exchange)
{
    if (!rest_find(exchange))
        routes_find(exchange);
    if (exchange->error == NULL)
        identify(exchange);
    if (exchange->pattern != NULL)
        exchange_read_headers(exchange);
    if (exchange->error == NULL)
        caller_check(exchange->caller, exchange->need, exchange->space, &exchange->error);
}

void admission_reconsider(Exchange *exchange)
{
    if (exchange->caller == NULL || exchange->need == NEED_NOTHING || exchange->dismissal != NULL ||
        access_confirm(exchange->access, exchange->caller, &exchange->dismissal))
        return;
    if (exchange->is_answering && exchange_is_method(exchange, "GET"))
        shutdown(MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
                 SHUT_RDWR);
    exchange->has_hung_up |= exchange->waiting != NULL;
    exchange_end_wait(exchange);
}

void admission_enforce(Exchange *exchange)
{
    if (exchange->dismissal == NULL ||
        (exchange->response != NULL && !exchange->has_hung_up && !exchange_is_method(exchange, "GET")))
        return;
    g_clear_pointer(&exchange->response, MHD_destroy_response);
    if (exchange->rest != NULL)
        rest_refuse(exchange->rest, 0, NULL, exchange->dismissal);
    else
        respond_error(exchange, exchange->dismissal, NULL);
}
