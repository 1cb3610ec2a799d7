#include "api/http/admission.h"

#include "api/camunda/rest.h"
#include "api/http/routes.h"

static void identify(Exchange *exchange)
{
    exchange->caller = caller_new();
    exchange->caller->role = ROLE_ADMIN;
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
