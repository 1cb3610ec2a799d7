#include "api/http/entrance/shedding.h"

/* What libmicrohttpd keeps for a connection, which outweighs all else of a small request. */
#define EXCHANGE_BYTES (32 * KIB)

/* The ends of routes, under both /v1 and /engine-rest. */
static const char *const DRAINING[] = {"/complete",     "/fail",       "/heartbeat", "/failure",
                                       "/bpmnError",    "/extendLock", "/unlock",    "/poll",
                                       "/fetchAndLock", "/v1/connect", NULL};
static const char *const WAITING[] = {"/poll", "/fetchAndLock", "/v1/live", "/query", "/update", NULL};

static bool ends_with_any(const char *path, const char *const *ends)
{
    while (*ends != NULL && !g_str_has_suffix(path, *ends))
        ends++;
    return *ends != NULL;
}

/* The others are /healthz, /metrics and all that has no route, such as the dashboard's files and /v1/openapi.json. They
 * are answered from memory if need be. */
static bool is_for_engine(const Exchange *exchange)
{
    return exchange->pattern != NULL && (exchange->rest != NULL || g_str_has_prefix(exchange->pattern, "/v1/"));
}

static bool admit(Exchange *exchange, Pool pool)
{
    exchange->is_shed = !load_admit(exchange->load, (Share){pool, 0}, exchange->urgency, &exchange->error);
    return !exchange->is_shed;
}

static bool check_pools(Exchange *exchange)
{
    return exchange->error == NULL && is_for_engine(exchange) && admit(exchange, POOL_REQUESTS) &&
           (exchange->share.pool == POOL_REQUESTS || admit(exchange, POOL_WAITS));
}

void shedding_check_head(Exchange *exchange)
{
    const char *route = exchange->pattern != NULL ? exchange->pattern : "";
    bool waits = ends_with_any(route, WAITING) ||
                 MHD_lookup_connection_value(exchange->connection, MHD_GET_ARGUMENT_KIND, "wait") != NULL;
    exchange->share.pool = waits ? POOL_WAITS : POOL_REQUESTS;
    /* Revoking a token may be the way to end the overload. */
    bool drains = ends_with_any(route, DRAINING) || exchange->need == NEED_SOME_ADMIN;
    exchange->urgency = drains ? URGENCY_DRAINING : URGENCY_ORDINARY;
    check_pools(exchange);
}

bool shedding_check_body(Exchange *exchange, size_t bytes)
{
    /* Small ones add up too, if they stop short of their end. One that libmicrohttpd could hold costs no more here. */
    Urgency urgency = bytes <= SMALL_BYTES_MAX ? URGENCY_DRAINING : exchange->urgency;
    exchange->is_shed =
        bytes > EXCHANGE_BYTES && !load_admit(exchange->load, exchange->buffered, urgency, &exchange->error);
    return !exchange->is_shed;
}

void shedding_enter(Exchange *exchange)
{
    if (check_pools(exchange))
        load_hold(exchange->load, &exchange->share, EXCHANGE_BYTES + exchange->upload->len);
}
