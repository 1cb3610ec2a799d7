#include "api/camunda/rest.h"

#include "api/disclosure.h"
#include "bpmn/flow/scopes.h"

#define BAD_REQUEST_TYPE "InvalidRequestException"
/* What a user has uploaded must never run as a page of this server. */
#define DOWNLOAD_POLICY "default-src 'none'; sandbox"

typedef struct {
    unsigned status;
    const char *type;
    bool is_from_engine;
} Refusal;

void rest_answer(Rest *rest, GString *json)
{
    respond_json(rest->exchange, MHD_HTTP_OK, json);
}

void rest_answer_nothing(Rest *rest)
{
    respond(rest->exchange, MHD_HTTP_NO_CONTENT, MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
}

static bool is_header_text(const char *text)
{
    for (const char *at = text; *at != '\0'; at++)
        if (!g_ascii_isprint(*at))
            return false;
    return *text != '\0' && strlen(text) <= NAME_BYTES_MAX;
}

static char *disposition(const char *filename)
{
    if (filename == NULL || strlen(filename) > KEY_BYTES_MAX)
        return g_strdup("attachment");
    g_autofree char *plain = g_strdup(filename);
    for (char *at = plain; *at != '\0'; at++)
        if (!g_ascii_isprint(*at) || *at == '"' || *at == '\\')
            *at = '_';
    g_autofree char *escaped = g_uri_escape_string(filename, NULL, FALSE);
    return g_strdup_printf("attachment; filename=\"%s\"; filename*=UTF-8''%s", plain, escaped);
}

void rest_answer_bytes(Rest *rest, const char *type, const char *filename, const Text *bytes)
{
    g_autoptr(GError) error = NULL;
    if (!http_reserve(rest->exchange, text_size(bytes), &error)) {
        rest_refuse(rest, 0, NULL, error);
        return;
    }
    respond_bytes(rest->exchange, type != NULL && is_header_text(type) ? type : "application/octet-stream",
                  text_string(bytes), text_size(bytes), MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(rest->exchange->response, MHD_HTTP_HEADER_CONTENT_SECURITY_POLICY, DOWNLOAD_POLICY);
    g_autofree char *header = filename == NULL ? NULL : disposition(filename);
    if (header != NULL)
        MHD_add_response_header(rest->exchange->response, MHD_HTTP_HEADER_CONTENT_DISPOSITION, header);
}

void rest_answer_content(Rest *rest, const Value *value, const char *id)
{
    if (value_type(value) != VALUE_BYTES && value_type(value) != VALUE_FILE) {
        g_autoptr(GError) error = NULL;
        fail(&error, PAWL_ERROR_INVALID, "Value of variable with id %s is not a binary value.", id);
        rest_refuse(rest, 0, NULL, error);
        return;
    }
    const char *type = value_detail(value, DETAIL_MIME_TYPE);
    const char *encoding = value_detail(value, DETAIL_ENCODING);
    g_autofree char *whole = g_strconcat(type != NULL ? type : "application/octet-stream",
                                         encoding != NULL ? "; charset=" : NULL, encoding, NULL);
    rest_answer_bytes(rest, whole, value_detail(value, DETAIL_FILE_NAME), value_content(value));
}

static Refusal refusal_of(const GError *error)
{
    switch (error->code) {
    case PAWL_ERROR_INVALID:
    case PAWL_ERROR_NOT_FOUND:
    case PAWL_ERROR_TOO_LARGE:
    case PAWL_ERROR_IDEMPOTENCY:
        return (Refusal){error_status(error), BAD_REQUEST_TYPE, false};
    case PAWL_ERROR_FINISHED:
        return (Refusal){MHD_HTTP_NOT_FOUND, BAD_REQUEST_TYPE, false};
    case PAWL_ERROR_UNAUTHORIZED:
        return (Refusal){MHD_HTTP_UNAUTHORIZED, "AuthenticationException", false};
    case PAWL_ERROR_FORBIDDEN:
        return (Refusal){MHD_HTTP_FORBIDDEN, "AuthorizationException", false};
    case PAWL_ERROR_METHOD:
        return (Refusal){MHD_HTTP_METHOD_NOT_ALLOWED, "NotAllowedException", false};
    case PAWL_ERROR_BAD_MODEL:
        return (Refusal){MHD_HTTP_BAD_REQUEST, "ParseException", true};
    case PAWL_ERROR_SUSPENDED:
    case PAWL_ERROR_WORKFLOW_PAUSED:
        return (Refusal){MHD_HTTP_BAD_REQUEST, "SuspendedEntityInteractionException", true};
    case PAWL_ERROR_NOT_HOLDER:
        return (Refusal){MHD_HTTP_BAD_REQUEST, "RestException", true};
    case PAWL_ERROR_STORAGE:
    case PAWL_ERROR_BUSY:
    case PAWL_ERROR_INBOX_FULL:
        return (Refusal){error_status(error), "RestException", false};
    default:
        return (Refusal){MHD_HTTP_INTERNAL_SERVER_ERROR, "ProcessEngineException", true};
    }
}

void rest_refuse_with(Rest *rest, unsigned status, const char *type, const GError *error, const char *members)
{
    Refusal usual = refusal_of(error);
    /* Camunda's REST layer has one type for its own complaints. The router's come before there is a catalog. */
    bool is_from_engine =
        type == NULL ? usual.is_from_engine : strcmp(type, BAD_REQUEST_TYPE) != 0 && rest->catalog != NULL;
    g_autofree char *message = disclose_error(rest->exchange->caller, error);
    rest->exchange->error_code = error_name(error);
    GString *out = g_string_new(NULL);
    put_object(out, NULL);
    put_string(out, "type", type != NULL ? type : usual.type);
    put_string(out, "message", message);
    put_member(out, "code");
    g_string_append(out, is_from_engine ? "0" : "null");
    if (members != NULL)
        g_string_append(g_string_append_c(out, ','), members);
    end_object(out);
    /* A server that is busy says so, whatever an endpoint makes of the engine's other errors. */
    respond_json(rest->exchange, status == 0 || error_is_passing(error) ? usual.status : status, out);
}

void rest_refuse(Rest *rest, unsigned status, const char *type, const GError *error)
{
    rest_refuse_with(rest, status, type, error, NULL);
}

static const json_t *find(const Rest *rest, const json_t *object, const char *name)
{
    const json_t *member = *rest->error == NULL ? json_object_get(object, name) : NULL;
    return json_is_null(member) ? NULL : member;
}

static void refuse_member(Rest *rest, const char *name, const char *expectation)
{
    fail(rest->error, PAWL_ERROR_INVALID, "the field \"%s\" must be %s", name, expectation);
}

/* As in Camunda, a number or a flag stands for its text. */
static Text *scalar_text(const json_t *value)
{
    if (json_is_number(value) || json_is_boolean(value)) {
        char text[40];
        return text_new(text, json_dumpb(value, text, sizeof text, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15)));
    }
    bool is_text = json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value);
    return is_text ? text_from(json_string_value(value)) : NULL;
}

Text *rest_text(Rest *rest, const json_t *object, const char *name)
{
    const json_t *member = find(rest, object, name);
    Text *text = scalar_text(member);
    if (member != NULL && text == NULL)
        refuse_member(rest, name, "a string with no NUL");
    return text;
}

bool rest_has(const json_t *object, const char *name)
{
    const json_t *member = json_object_get(object, name);
    return member != NULL && !json_is_null(member);
}

Text *rest_report(Rest *rest, const char *name, InputCheck mend)
{
    const json_t *member = json_object_get(rest->body, name);
    if (json_is_string(member) && *rest->error == NULL)
        return mend(name, json_string_value(member), json_string_length(member), rest->error);
    return rest_text(rest, rest->body, name);
}

Text *rest_name(Rest *rest, const json_t *object, const char *name, size_t limit)
{
    Text *text = rest_text(rest, object, name);
    if (text == NULL || (text->size <= limit && strchr(text->data, SEPARATOR[0]) == NULL))
        return text;
    fail(rest->error, PAWL_ERROR_INVALID, "the field \"%s\" must have at most %zu bytes, and no U+001F", name, limit);
    text_unref(text);
    return NULL;
}

void rest_require(Rest *rest, const char *name, const char *complaint)
{
    if (*rest->error == NULL && !rest_has(rest->body, name))
        fail(rest->error, PAWL_ERROR_INVALID, "%s", complaint);
}

int64_t rest_integer(Rest *rest, const json_t *object, const char *name, int64_t otherwise)
{
    const json_t *member = find(rest, object, name);
    if (member == NULL)
        return otherwise;
    if (json_is_integer(member))
        return json_integer_value(member);
    if (json_is_real(member) && fabs(json_real_value(member)) < 0x1p63)
        return (int64_t)json_real_value(member);
    gint64 number = otherwise;
    if (!json_is_string(member) ||
        !g_ascii_string_to_signed(json_string_value(member), 10, INT64_MIN, INT64_MAX, &number, NULL))
        refuse_member(rest, name, "an integer of up to 64 bits");
    return number;
}

static bool is_flag_text(const char *text)
{
    return text != NULL && (g_ascii_strcasecmp(text, "true") == 0 || g_ascii_strcasecmp(text, "false") == 0);
}

bool rest_flag(Rest *rest, const json_t *object, const char *name)
{
    const json_t *member = find(rest, object, name);
    if (member == NULL || json_is_boolean(member))
        return json_is_true(member);
    if (is_flag_text(json_string_value(member)))
        return g_ascii_tolower(*json_string_value(member)) == 't';
    refuse_member(rest, name, "true or false");
    return false;
}

int64_t rest_date(Rest *rest, const json_t *object, const char *name)
{
    const json_t *member = find(rest, object, name);
    int64_t time = 0;
    if (member == NULL || (json_is_string(member) && json_string_length(member) == 0))
        return 0;
    if (json_is_integer(member) && json_integer_value(member) >= 0 && json_integer_value(member) <= TIME_MAX)
        return json_integer_value(member);
    if (json_is_string(member) && date_parse(json_string_value(member), &time))
        return time;
    refuse_member(rest, name, "a date such as 2015-10-22T15:01:27.000+0000");
    return 0;
}

GPtrArray *rest_texts(Rest *rest, const json_t *object, const char *name)
{
    const json_t *member = find(rest, object, name);
    if (member == NULL)
        return NULL;
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    bool is_good = json_is_array(member);
    for (size_t i = 0; is_good && i < json_array_size(member); i++) {
        g_ptr_array_add(texts, scalar_text(json_array_get(member, i)));
        is_good = texts->pdata[i] != NULL;
    }
    if (is_good)
        return g_steal_pointer(&texts);
    refuse_member(rest, name, "an array of strings");
    return NULL;
}

GArray *rest_variables(Rest *rest, Fragment object, const char *name)
{
    g_autoptr(GArray) variables =
        *rest->error == NULL ? variables_from_typed(fragment_get(object, name), rest->error) : NULL;
    for (guint i = 0; i < array_size(variables); i++)
        if (!check_variable_name(g_array_index(variables, NamedValue, i).name, rest->error))
            return NULL;
    return g_steal_pointer(&variables);
}

bool rest_query_flag(Rest *rest, const char *name, bool otherwise)
{
    g_autoptr(Text) value = query_text(rest->exchange, name, input_name);
    if (value == NULL)
        return otherwise;
    return is_flag_text(value->data)
               ? g_ascii_tolower(*value->data) == 't'
               : fail(rest->error, PAWL_ERROR_INVALID, "the parameter \"%s\" must be true or false", name);
}

void put_date(GString *out, const char *name, int64_t time)
{
    put_string(out, name, time == 0 ? NULL : date_format(time).text);
}

void put_place(GString *out, const char *name, const InstanceId *run, Place place)
{
    put_string(out, name, place_format(run, place).text);
}

void put_self_link(GString *out, const Rest *rest, const char *folder, const char *id)
{
    g_autofree char *href =
        g_strconcat("http://", exchange_header(rest->exchange, MHD_HTTP_HEADER_HOST), REST_ROOT, folder, id, NULL);
    put_array(out, "links");
    put_object(out, NULL);
    put_string(out, "method", "GET");
    put_string(out, "href", href);
    put_string(out, "rel", "self");
    end_object(out);
    end_array(out);
}
