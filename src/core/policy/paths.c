#include "core/policy/paths.h"

#include "base/error.h"
#include "base/limits.h"

#include <jansson.h>

size_t path_word_size(const char *text)
{
    const char *at = text;
    for (gunichar c;
         g_unichar_isalnum(c = g_utf8_get_char(at)) || g_unichar_ismark(c) || c == '_' || c == '$' || c == '-';)
        at = g_utf8_next_char(at);
    return (size_t)(at - text);
}

/* The word or the string that `at` begins with. Its size is 0 if there is none. */
static Fragment first_name(const char *at)
{
    if (*at != '"')
        return (Fragment){at, path_word_size(at)};
    const char *end = at + 1;
    for (; *end != '\0' && *end != '"'; end++)
        end += end[0] == '\\' && end[1] != '\0';
    return (Fragment){at, *end == '"' ? (size_t)(end + 1 - at) : 0};
}

static bool is_sound(Fragment name)
{
    json_auto_t *string = name.text[0] == '"' ? json_loadb(name.text, name.size, JSON_DECODE_ANY, NULL) : NULL;
    return name.size > 0 && (name.text[0] != '"' || string != NULL);
}

bool path_check(const Text *path, GError **error)
{
    if (path->size == 0 || path->size > JSON_PATH_BYTES_MAX || strlen(path->data) != path->size)
        return fail(error, PAWL_ERROR_INVALID, "it must have 1 to %zu bytes, and no NUL", JSON_PATH_BYTES_MAX);
    if (path->data[0] == '$' && strchr(".[{", path->data[1]) != NULL)
        return fail(error, PAWL_ERROR_INVALID, "write just the names, with no $ before them");
    const char *at = path->data;
    for (int depth = 0; !text_is(path, "."); at++) {
        Fragment name = first_name(at);
        if (!is_sound(name))
            return fail(error, PAWL_ERROR_INVALID, "expected a word, or a name in double quotes, at position %ld",
                        g_utf8_pointer_to_offset(path->data, at));
        if (++depth > FIELD_DEPTH_MAX)
            return fail(error, PAWL_ERROR_INVALID, "it may have at most %d names", FIELD_DEPTH_MAX);
        at += name.size;
        if (*at == '\0')
            break;
        if (*at != '.')
            return fail(error, PAWL_ERROR_INVALID, "expected a dot at position %ld. %s",
                        g_utf8_pointer_to_offset(path->data, at),
                        *at == '[' ? "An element of a list is written as in items.0"
                                   : "Put a name that is no word in double quotes");
    }
    return true;
}

char *path_take_name(const char **path)
{
    Fragment name = first_name(*path);
    if (name.size == 0)
        return NULL;
    *path += name.size + (name.text[name.size] == '.');
    return name.text[0] == '"' ? fragment_text(name, NULL) : g_strndup(name.text, name.size);
}

static bool is_named(Fragment written, const char *name)
{
    if (memchr(written.text, '\\', written.size) == NULL)
        return fragment_is_text(written, name);
    g_autofree char *decoded = fragment_text(written, NULL);
    return g_strcmp0(decoded, name) == 0;
}

/* The word, number or value that follows `part` in `whole`. */
static Fragment token_after(Fragment whole, Fragment part)
{
    const char *end = part.text + part.size;
    return fragment_first((Fragment){end, (size_t)(whole.text + whole.size - end)});
}

/* The kind of a tagged form of docs/values.md. SDKs write the tag first. */
static Fragment tag_of(Fragment value)
{
    if (value.size == 0 || value.text[0] != '{')
        return (Fragment){0};
    Fragment name = token_after(value, (Fragment){value.text, 1});
    return fragment_is_text(name, "$pawl") ? token_after(value, name) : (Fragment){0};
}

Fragment path_find_shared(Fragment whole, Fragment id)
{
    if (id.size == 0)
        return (Fragment){0};
    g_autoptr(Text) head = text_printf("{\"$pawl\":\"shared\",\"id\":%.*s,", (int)id.size, id.text);
    const char *start = memmem(whole.text, whole.size, head->data, head->size);
    return start == NULL ? (Fragment){0} : fragment_first((Fragment){start, (size_t)(whole.text + whole.size - start)});
}

/* An object that occurs twice is written once, with an id. */
static Fragment unwrap(Fragment whole, Fragment value)
{
    if (fragment_is_text(tag_of(value), "ref"))
        value = path_find_shared(whole, fragment_get(value, "id"));
    Fragment tag = tag_of(value);
    bool is_box = fragment_is_text(tag, "shared") || fragment_is_text(tag, "BigInt");
    return is_box ? fragment_get(value, "value") : fragment_is_text(tag, "undefined") ? (Fragment){0} : value;
}

static Fragment find_pair(Fragment pairs, const char *name)
{
    for (FragmentWalk walk = fragment_walk(pairs); fragment_next(&walk);) {
        FragmentWalk pair = fragment_walk(walk.value);
        if (fragment_next(&pair) && is_named(pair.value, name) && fragment_next(&pair))
            return pair.value;
    }
    return (Fragment){0};
}

static Fragment find_part(Fragment container, const char *name)
{
    if (fragment_is_text(tag_of(container), "object") || fragment_is_text(tag_of(container), "Map"))
        return find_pair(fragment_get(container, "value"), name);
    bool is_list = container.size > 0 && container.text[0] == '[';
    guint64 index = 0;
    if (is_list && !g_ascii_string_to_unsigned(name, 10, 0, G_MAXUINT64, &index, NULL))
        return (Fragment){0};
    for (FragmentWalk walk = fragment_walk(container); fragment_next(&walk);)
        if (is_list ? index-- == 0 : is_named(walk.name, name))
            return walk.value;
    return (Fragment){0};
}

static Fragment follow(Fragment whole, Fragment value, const char *path)
{
    value = unwrap(whole, value);
    for (char *name; (name = path_take_name(&path)) != NULL; g_free(name))
        value = unwrap(whole, find_part(value, name));
    return value;
}

Fragment path_follow(Fragment input, const char *path)
{
    static const char *const ROOTS[] = {"data", "arguments.0", "arguments", "keywords"};
    input = fragment_trim(input);
    if (!fragment_is_text(tag_of(input), "call"))
        return follow(input, input, path);
    Fragment found = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(ROOTS) && found.size == 0; i++)
        found = follow(input, fragment_get(input, ROOTS[i]), path);
    return found;
}
