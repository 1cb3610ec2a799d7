#include "errors.h"

#include "values/encoding.h"
#include "values/marks.h"

#define MESSAGE_BYTES_MAX ((size_t)8192)

typedef struct {
    pawl_error shown;
    int status;
} Error;

/* Takes over `message` and `value`. */
static pawl_error *make(pawl_error_kind kind, const char *code, char *message, json_t *value)
{
    Error *error = g_new(Error, 1);
    *error = (Error){.shown = {.kind = kind, .code = g_strdup(code), .message = message, .value = value}};
    return &error->shown;
}

char *format_message(const char *format, va_list arguments)
{
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    return message == NULL ? g_strdup(format) : g_utf8_make_valid(message, MIN(strlen(message), MESSAGE_BYTES_MAX));
}

pawl_error *error_new(pawl_error_kind kind, const char *code, json_t *value, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    pawl_error *error = make(kind, code, format_message(format, arguments), value);
    va_end(arguments);
    return error;
}

pawl_error *error_of_server(int status, const char *code, const char *detail, const char *id)
{
    pawl_error *error = error_new(status == 503 ? PAWL_UNAVAILABLE : PAWL_REFUSED, code, NULL, "%s", detail);
    error->id = g_strdup(id);
    ((Error *)error)->status = status;
    return error;
}

pawl_error *error_copy(const pawl_error *error)
{
    pawl_error *copy = make(error->kind, error->code, g_strdup(error->message), json_deep_copy(error->value));
    copy->id = g_strdup(error->id);
    copy->completed = json_deep_copy(error->completed);
    ((Error *)copy)->status = error_http_status(error);
    return copy;
}

int error_http_status(const pawl_error *error)
{
    return ((const Error *)error)->status;
}

static pawl_error *business_error_of(json_t *value)
{
    const char *message = json_string_value(json_is_string(value) ? value : json_object_get(value, "message"));
    const char *code = json_string_value(json_object_get(value, "code"));
    if (code == NULL)
        code = json_string_value(json_object_get(value, "name"));
    return make(PAWL_FAILED, code != NULL ? code : "BusinessError", g_strdup(message != NULL ? message : ""), value);
}

pawl_error *error_business(const char *code, json_t *data, const char *format, va_list arguments)
{
    g_autofree char *message = format_message(format, arguments);
    g_autofree char *valid_code = code == NULL ? NULL : g_utf8_make_valid(code, -1);
    if (data == NULL)
        data = marked(MARK_NULL_POINTER);
    else if (data == pawl_none())
        data = NULL;
    return business_error_of(
        json_pack("{ss ss ss* so*}", "name", "BusinessError", "message", message, "code", valid_code, "data", data));
}

pawl_error *error_restore(const Text *stored)
{
    pawl_error *error = NULL;
    json_t *value = decode(stored, (Subject){"the error", "a step"}, &error);
    return value == NULL ? error : business_error_of(value);
}

pawl_error *error_cancelled(const char *what, const Text *reason)
{
    json_t *value = decode(reason, (Subject){"the reason", "a cancellation"}, NULL);
    const char *words = json_string_value(value);
    return error_new(PAWL_CANCELLED, "cancelled", value, "%s was cancelled%s%s", what, words != NULL ? ": " : "",
                     words != NULL ? words : "");
}

bool give_error(pawl_error **place, pawl_error *error)
{
    if (place != NULL && *place == NULL)
        *place = error;
    else
        pawl_error_free(error);
    return false;
}

bool invalid(pawl_error **place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    give_error(place, make(PAWL_INVALID, "invalid", format_message(format, arguments), NULL));
    va_end(arguments);
    return false;
}

void pawl_error_free(pawl_error *error)
{
    if (error == NULL)
        return;
    g_free((char *)error->code);
    g_free((char *)error->message);
    g_free((char *)error->id);
    json_decref(error->value);
    json_decref(error->completed);
    g_free(error);
}
