#include "api/http/exchange.h"

#include "api/disclosure.h"
#include "api/http/entrance/auditing.h"
#include "api/http/entrance/door.h"
#include "api/http/instances/views.h"
#include "base/log.h"
#include "base/trace.h"

struct Waiting {
    uv_timer_t timer;
    uv_poll_t poll;
    int handles;
    bool is_polling;
    Exchange *exchange;
    void (*end)(void *data);
    void *data;
};

/* The query is left out, since a filter can hold personal data. */
static void log_answer(const Exchange *exchange, unsigned status)
{
    g_autoptr(Text) trace = trace_id(exchange->trace);
    g_autoptr(Text) code = text_printf("%u", status);
    log_event(LOG_DEBUG, "http.answered",
              LOG_FIELDS("namespace", text_string(exchange->space), "method", exchange->method, "path",
                         exchange->raw_path, "status", code->data, "traceId", text_string(trace)),
              "%s %s: %u", exchange->method, exchange->raw_path, status);
}

/* Camunda's clients know Basic. A browser would meet it with a dialog of its own. */
static const char *choose_challenge(const Exchange *exchange)
{
    bool is_basic = exchange->rest != NULL && exchange_header(exchange, MHD_HTTP_HEADER_REFERER) == NULL;
    return is_basic ? "Basic realm=\"Pawl\"" : "Bearer realm=\"Pawl\"";
}

static void answer(Exchange *exchange, unsigned status, struct MHD_Response *response, const char *type, size_t size)
{
    exchange_cancel_wait(exchange);
    if (type != NULL) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
        MHD_add_response_header(response, MHD_HTTP_HEADER_X_CONTENT_TYPE_OPTIONS, "nosniff");
    }
    if (!partitions_are_none(exchange->missing) && status < MHD_HTTP_BAD_REQUEST) {
        g_autofree char *partitions = partitions_text(exchange->missing);
        MHD_add_response_header(response, "Pawl-Missing-Partitions", partitions);
    }
    if (status == MHD_HTTP_TOO_MANY_REQUESTS || status == MHD_HTTP_SERVICE_UNAVAILABLE)
        MHD_add_response_header(response, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    /* A connection that is kept costs as much as the request that there was no room for. */
    if (exchange->is_shed)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, choose_challenge(exchange));
    if (log_wants(LOG_DEBUG))
        log_answer(exchange, status);
    exchange->status = status;
    exchange->response = response;
    http_note_answer(exchange, size);
}

void respond(Exchange *exchange, unsigned status, struct MHD_Response *response)
{
    answer(exchange, status, response, NULL, 0);
}

static void answer_text(Exchange *exchange, unsigned status, const char *type, GString *text)
{
    size_t size = g_string_append_c(text, '\n')->len;
    answer(exchange, status,
           MHD_create_response_from_buffer_with_free_callback(size, g_string_free(text, FALSE), g_free), type, size);
}

static void add_missing(GString *object, PartitionSet missing)
{
    g_autofree char *partitions = partitions_text(missing);
    g_string_truncate(object, object->len - 1);
    put_object(object, "missing");
    put_string(object, "partitions", partitions);
    put_int(object, "count", partitions_count(missing));
    end_object(object);
    end_object(object);
}

void respond_json(Exchange *exchange, unsigned status, GString *json)
{
    /* Each answer under /v1 is an object. Those under /engine-rest have the shapes that Camunda's clients expect. */
    if (!partitions_are_none(exchange->missing) && exchange->rest == NULL)
        add_missing(json, exchange->missing);
    if (exchange->audit != NULL)
        auditing_note_answer(exchange, json);
    answer_text(exchange, status, "application/json", json);
}

void respond_bytes(Exchange *exchange, const char *type, const void *bytes, size_t size,
                   enum MHD_ResponseMemoryMode mode)
{
    answer(exchange, MHD_HTTP_OK, MHD_create_response_from_buffer(size, (void *)bytes, mode), type,
           mode == MHD_RESPMEM_MUST_COPY ? size : 0);
}

void respond_error_with(Exchange *exchange, const GError *error, const char *members)
{
    unsigned status = error_status(error);
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_string(out, "type", "about:blank");
    put_string(out, "title", MHD_get_reason_phrase_for(status));
    put_int(out, "status", status);
    put_string(out, "code", error_name(error));
    g_autofree char *detail = disclose_error(exchange->caller, error);
    exchange->error_code = error_name(error);
    put_string(out, "detail", detail);
    if (members != NULL)
        g_string_append(g_string_append_c(out, ','), members);
    end_object(out);
    answer_text(exchange, status, "application/problem+json", out);
}

void respond_error(Exchange *exchange, const GError *error, const InstanceId *instance)
{
    g_autoptr(GString) members = g_string_new(NULL);
    if (instance != NULL)
        put_id(members, "id", instance);
    respond_error_with(exchange, error, instance != NULL ? members->str : NULL);
}

void respond_done(void *exchange, const GError *error)
{
    if (error != NULL)
        respond_error(exchange, error, NULL);
    else
        respond(exchange, MHD_HTTP_NO_CONTENT, MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
}

const char *exchange_header(const Exchange *exchange, const char *name)
{
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

const char *exchange_peer(const Exchange *exchange)
{
    return visitor_host(visitor_of(exchange->connection));
}

bool exchange_is_tls(const Exchange *exchange)
{
    return visitor_is_tls(visitor_of(exchange->connection));
}

static Text *read_header(Exchange *exchange, const char *name, const char *otherwise, InputCheck check)
{
    const char *value = exchange_header(exchange, name);
    if (value == NULL || exchange->error != NULL)
        return text_from(otherwise);
    return check(name, value, strlen(value), &exchange->error);
}

void exchange_read_headers(Exchange *exchange)
{
    exchange->space = read_header(exchange, "Pawl-Namespace", caller_home(exchange->caller), input_name);
    g_autoptr(Text) asked = exchange->has_namespace_parameter ? query_text(exchange, "namespace", input_name) : NULL;
    if (asked != NULL)
        text_set(&exchange->space, asked);
    exchange->idempotency_key = read_header(exchange, "Idempotency-Key", NULL, input_command_id);
    exchange->trace = trace_read(exchange_header(exchange, "traceparent"), exchange_header(exchange, "tracestate"));
}

bool exchange_is_method(const Exchange *exchange, const char *method)
{
    return strcmp(method, exchange->method) == 0 ||
           (strcmp(exchange->method, "HEAD") == 0 && strcmp(method, "GET") == 0);
}

Text *query_text(Exchange *exchange, const char *name, InputCheck check)
{
    const char *value = NULL;
    size_t size = 0;
    if (exchange->error != NULL || MHD_lookup_connection_value_n(exchange->connection, MHD_GET_ARGUMENT_KIND, name,
                                                                 strlen(name), &value, &size) != MHD_YES)
        return NULL;
    g_autofree char *what = g_strdup_printf("the parameter \"%s\"", name);
    return check(what, value, size, &exchange->error);
}

Text *query_choice(Exchange *exchange, const char *name, const char *const *choices)
{
    g_autoptr(Text) value = query_text(exchange, name, input_name);
    g_autofree char *what = g_strdup_printf("the parameter \"%s\"", name);
    return value != NULL && input_choice(what, value, choices, &exchange->error) ? g_steal_pointer(&value) : NULL;
}

bool query_flag(Exchange *exchange, const char *name)
{
    static const char *const FLAGS[] = {"true", "false", NULL};
    g_autoptr(Text) flag = query_choice(exchange, name, FLAGS);
    return text_is(flag, "true");
}

double query_number(Exchange *exchange, const char *name, double least, double most, double otherwise)
{
    g_autoptr(Text) value = query_text(exchange, name, input_name);
    if (value == NULL)
        return otherwise;
    char *end;
    double number = g_ascii_strtod(value->data, &end);
    if (*end == '\0' && number >= least && number <= most)
        return number;
    fail(&exchange->error, PAWL_ERROR_INVALID, "the parameter \"%s\" must be a number from %.15g to %.15g", name, least,
         most);
    return otherwise;
}

int64_t query_integer(Exchange *exchange, const char *name, int64_t least, int64_t most, int64_t otherwise)
{
    double number = query_number(exchange, name, (double)least, (double)most, (double)otherwise);
    if ((double)(int64_t)number != number)
        fail(&exchange->error, PAWL_ERROR_INVALID, "the parameter \"%s\" must be an integer", name);
    return (int64_t)number;
}

static void forget_waiting(uv_handle_t *handle)
{
    Waiting *waiting = handle->data;
    if (--waiting->handles == 0)
        g_free(waiting);
}

void exchange_cancel_wait(Exchange *exchange)
{
    Waiting *waiting = g_steal_pointer(&exchange->waiting);
    if (waiting == NULL)
        return;
    uv_close((uv_handle_t *)&waiting->timer, forget_waiting);
    if (waiting->is_polling)
        uv_close((uv_handle_t *)&waiting->poll, forget_waiting);
}

void exchange_end_wait(Exchange *exchange)
{
    const Waiting *waiting = exchange->waiting;
    exchange_cancel_wait(exchange);
    if (waiting != NULL)
        waiting->end(waiting->data);
}

static void on_time(uv_timer_t *timer)
{
    exchange_end_wait(((Waiting *)timer->data)->exchange);
}

static void on_hangup(uv_poll_t *poll, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    Exchange *exchange = ((Waiting *)poll->data)->exchange;
    exchange->has_hung_up = true;
    exchange_end_wait(exchange);
}

void exchange_wait(Exchange *exchange, double seconds, void (*end)(void *data), void *data)
{
    Waiting *waiting = g_new(Waiting, 1);
    *waiting = (Waiting){.exchange = exchange, .end = end, .data = data};
    exchange->waiting = waiting;
    uv_timer_init(exchange->loop, &waiting->timer);
    exchange->has_hung_up |= exchange->dismissal != NULL;
    uv_timer_start(&waiting->timer, on_time, exchange->dismissal != NULL ? 1 : (uint64_t)(seconds * SECOND) + 1, 0);
    /* libmicrohttpd does not notice that the client of a suspended connection has gone. */
    int socket = MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    waiting->is_polling = uv_poll_init(exchange->loop, &waiting->poll, socket) == 0;
    if (waiting->is_polling)
        uv_poll_start(&waiting->poll, UV_DISCONNECT, on_hangup);
    waiting->timer.data = waiting->poll.data = waiting;
    waiting->handles = 1 + waiting->is_polling;
}
