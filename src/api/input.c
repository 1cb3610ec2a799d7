#include "api/input.h"

#include "api/json_check.h"
#include "base/error.h"
#include "base/limits.h"
#include "core/attributes.h"
#include "core/policy/form.h"
#include "engine/work/workers.h"

#include <string.h>

#define EXCERPT_BYTES 80

static bool check_string(const char *what, const char *bytes, size_t size, size_t limit, GError **error)
{
    if (size == 0 || size > limit)
        return fail(error, PAWL_ERROR_INVALID, "%s has %zu bytes, and must have 1 to %zu", what, size, limit);
    return g_utf8_validate_len(bytes, size, NULL) ||
           fail(error, PAWL_ERROR_INVALID, "%s must be UTF-8 text with no NUL", what);
}

static Text *plain_string(const char *what, const char *bytes, size_t size, size_t limit, GError **error)
{
    if (!check_string(what, bytes, size, limit, error))
        return NULL;
    for (size_t i = 0; i < size; i++) {
        if (g_ascii_iscntrl(bytes[i])) {
            fail(error, PAWL_ERROR_INVALID, "%s has a control character at byte %zu", what, i + 1);
            return NULL;
        }
    }
    return text_new(bytes, size);
}

Text *input_name(const char *what, const char *bytes, size_t size, GError **error)
{
    return plain_string(what, bytes, size, NAME_BYTES_MAX, error);
}

Text *input_queue(const char *what, const char *bytes, size_t size, GError **error)
{
    g_autoptr(Text) name = input_name(what, bytes, size, error);
    if (name == NULL || is_queue_name(name))
        return g_steal_pointer(&name);
    fail(error, PAWL_ERROR_INVALID, "%s must have no comma, and no space at either end", what);
    return NULL;
}

void input_add_queue(GPtrArray *queues, const char *bytes, size_t size, GError **error)
{
    if (*error == NULL && queues->len == WORKER_QUEUES_MAX)
        fail(error, PAWL_ERROR_INVALID, "a worker can serve at most %d queues", WORKER_QUEUES_MAX);
    Text *name = *error == NULL ? input_queue("a queue's name", bytes, size, error) : NULL;
    if (name != NULL)
        g_ptr_array_add(queues, name);
}

Text *input_command_id(const char *what, const char *bytes, size_t size, GError **error)
{
    return plain_string(what, bytes, size, KEY_BYTES_MAX, error);
}

Text *input_key(const char *what, const char *bytes, size_t size, GError **error)
{
    return check_string(what, bytes, size, KEY_BYTES_MAX, error) ? text_new(bytes, size) : NULL;
}

bool input_choice(const char *what, const Text *value, const char *const *choices, GError **error)
{
    if (g_strv_contains(choices, value->data))
        return true;
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return fail(error, PAWL_ERROR_INVALID, "%s is \"%s\", and must be one of: %s", what, value->data, list);
}

bool input_value_size(const char *what, size_t size, GError **error)
{
    return size <= VALUE_BYTES_MAX ||
           fail(error, PAWL_ERROR_TOO_LARGE, "%s has %zu bytes of JSON, and the limit is %zu MiB", what, size,
                VALUE_BYTES_MAX / MIB);
}

static bool fail_json(const char *what, const json_error_t *problem, GError **error)
{
    g_autofree char *cause = json_error_code(problem) == json_error_stack_overflow
                                 ? g_strdup("it is nested more than " G_STRINGIFY(JSON_PARSER_MAX_DEPTH) " levels deep")
                                 : g_utf8_make_valid(problem->text, -1);
    return fail(error, PAWL_ERROR_INVALID, "%s is not valid JSON: %s, at line %d, column %d", what, cause,
                problem->line, problem->column);
}

json_t *input_json(const char *what, const char *bytes, size_t size, GError **error)
{
    /* Jansson overlooks a NUL that follows a number or a word, and the text is passed on as it came. */
    const char *nul = memchr(bytes, '\0', size);
    if (nul != NULL) {
        fail(error, PAWL_ERROR_INVALID, "%s is not valid JSON: it has a NUL at byte %td", what, nul - bytes + 1);
        return NULL;
    }
    json_error_t problem;
    json_t *value = json_loadb(bytes, size, JSON_READ_FLAGS, &problem);
    if (value == NULL)
        fail_json(what, &problem, error);
    return value;
}

bool input_check_json(const char *what, const char *bytes, size_t size, GError **error)
{
    if (json_is_surely_valid(bytes, size))
        return true;
    json_auto_t *value = input_json(what, bytes, size, error);
    return value != NULL;
}

Text *input_value(const char *what, const char *bytes, size_t size, GError **error)
{
    bool is_valid = input_value_size(what, size, error) && input_check_json(what, bytes, size, error);
    return is_valid ? text_new(bytes, size) : NULL;
}

static Text *mend(const char *bytes, size_t size, size_t limit)
{
    /* A character has at most 4 bytes, so the one that the limit falls in is still whole. */
    g_autofree char *valid = g_utf8_make_valid(size == 0 ? "" : bytes, (gssize)MIN(size, limit + 4));
    size_t length = strlen(valid);
    return text_new(valid, length <= limit ? length : (size_t)(g_utf8_prev_char(valid + limit + 1) - valid));
}

Text *input_attributes(const char *what, const char *bytes, size_t size, GError **error)
{
    g_autoptr(Text) changes = input_value(what, bytes, size, error);
    return changes != NULL && attributes_check(changes, error) ? g_steal_pointer(&changes) : NULL;
}

Text *input_reason(const char *what, const char *bytes, size_t size, GError **error)
{
    json_auto_t *reason = size <= REASON_BYTES_MAX ? json_stringn(bytes, size) : NULL;
    if (reason == NULL) {
        fail(error, PAWL_ERROR_INVALID, "%s must be UTF-8 of up to %d bytes", what, REASON_BYTES_MAX);
        return NULL;
    }
    char json[REASON_JSON_BYTES_MAX];
    return text_new(json, json_dumpb(reason, json, sizeof json, JSON_ENCODE_ANY));
}

Text *input_message(G_GNUC_UNUSED const char *what, const char *bytes, size_t size, G_GNUC_UNUSED GError **error)
{
    return mend(bytes, size, MESSAGE_BYTES_MAX);
}

Text *input_stack(G_GNUC_UNUSED const char *what, const char *bytes, size_t size, G_GNUC_UNUSED GError **error)
{
    return mend(bytes, size, STACK_BYTES_MAX);
}

char *input_excerpt(const char *bytes, size_t size)
{
    g_autoptr(Text) start = mend(bytes, size, EXCERPT_BYTES);
    return g_strconcat(start->data, size > EXCERPT_BYTES ? "…" : "", NULL);
}

bool input_id(const char *bytes, size_t size, InstanceId *id, GError **error)
{
    if (id_parse(bytes, size, id))
        return true;
    g_autofree char *excerpt = input_excerpt(bytes, size);
    return fail(error, PAWL_ERROR_NOT_FOUND, "there is no instance \"%s\": that is not the form of an id", excerpt);
}
