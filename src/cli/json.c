#include "cli/json.h"

#include <jansson.h>

GString *body_from(Fragment object)
{
    return g_string_new_len(object.text, (gssize)object.size);
}

Fragment body_fragment(const GString *body)
{
    return (Fragment){body->str, body->len};
}

void body_add_json(GString *body, const char *name, const char *json)
{
    if (json == NULL)
        return;
    g_string_truncate(body, body->len - 1);
    g_string_append_printf(body, "%s\"%s\":%s}", body->len > 1 ? "," : "", name, json);
}

void body_add_text(GString *body, const char *name, const char *text)
{
    if (text == NULL)
        return;
    json_auto_t *string = json_string(text);
    g_autofree char *json = json_dumps(string, JSON_ENCODE_ANY);
    body_add_json(body, name, json);
}

void array_add(GString *array, Fragment element)
{
    g_string_truncate(array, array->len - 1);
    if (array->len > 1)
        g_string_append_c(array, ',');
    g_string_append_c(g_string_append_len(array, element.text, (gssize)element.size), ']');
}

bool member_is_true(Fragment object, const char *path)
{
    Fragment value = fragment_get(object, path);
    return value.size > 0 && value.text[0] == 't';
}

int64_t member_integer(Fragment object, const char *path)
{
    Fragment value = fragment_get(object, path);
    g_autofree char *digits = g_strndup(value.text, value.size);
    return digits != NULL ? g_ascii_strtoll(digits, NULL, 10) : 0;
}

bool member_is_text(Fragment object, const char *path, const char *text)
{
    g_autofree char *member = fragment_text(object, path);
    return member != NULL && g_strcmp0(member, text) == 0;
}

bool member_exists(Fragment object, const char *path)
{
    return !fragment_is_null(fragment_get(object, path));
}
