#include "base/fragment.h"

#include <jansson.h>
#include <stdint.h>

static bool is_separator(char c)
{
    return g_ascii_isspace(c) || c == ',' || c == ':';
}

static bool ends_value(char c)
{
    return is_separator(c) || c == ']' || c == '}';
}

/* Finds where the next value ends, and checks nothing: text that is not JSON gives nonsense, but stays in bounds. */
static Fragment take_value(FragmentWalk *walk)
{
    const char *at = walk->at;
    while (at < walk->end && is_separator(*at))
        at++;
    const char *start = at;
    bool in_string = false;
    for (long depth = 0; at < walk->end && (in_string || depth > 0 || !ends_value(*at)); at++) {
        if (*at == '"')
            in_string = !in_string;
        else if (!in_string)
            depth += (*at == '[' || *at == '{') - (*at == ']' || *at == '}');
        else if (*at == '\\' && at + 1 < walk->end)
            at++;
    }
    walk->at = at;
    return (Fragment){start, (size_t)(at - start)};
}

Fragment fragment_trim(Fragment value)
{
    for (; value.size > 0 && g_ascii_isspace(*value.text); value.size--)
        value.text++;
    while (value.size > 0 && g_ascii_isspace(value.text[value.size - 1]))
        value.size--;
    return value;
}

Fragment fragment_first(Fragment text)
{
    return take_value(&(FragmentWalk){.at = text.text, .end = text.text + text.size});
}

FragmentWalk fragment_walk(Fragment container)
{
    if (container.size < 2 ||
        (container.text[0] != '[' && (container.text[0] != '{' || container.text[container.size - 1] != '}')))
        return (FragmentWalk){0};
    return (FragmentWalk){.at = container.text + 1, .end = container.text + container.size - 1};
}

bool fragment_next(FragmentWalk *walk)
{
    if (walk->at == walk->end)
        return false;
    if (*walk->end == '}') {
        walk->name = take_value(walk);
        /* Even in damaged text, a member that is given has a string for its name. */
        if (walk->name.size < 2 || walk->name.text[0] != '"')
            return false;
    }
    walk->value = take_value(walk);
    return walk->value.size > 0;
}

static Fragment find_part(Fragment container, const char *part)
{
    uint64_t index = 0;
    for (FragmentWalk walk = fragment_walk(container); fragment_next(&walk); index++)
        if (walk.name.size > 0 ? fragment_is_text(walk.name, part) : index == g_ascii_strtoull(part, NULL, 10))
            return walk.value;
    return (Fragment){0};
}

Fragment fragment_get(Fragment value, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path != NULL ? path : "", ".", -1);
    for (char **part = parts; *part != NULL; part++)
        value = find_part(value, *part);
    return value;
}

char *fragment_text(Fragment value, const char *path)
{
    value = fragment_get(value, path);
    if (value.size < 2 || value.text[0] != '"')
        return NULL;
    /* A NUL or half a surrogate pair has no place in a C string, so such a text keeps its escapes. */
    json_auto_t *string = json_loadb(value.text, value.size, JSON_DECODE_ANY, NULL);
    return string != NULL ? g_strdup(json_string_value(string)) : g_strndup(value.text + 1, value.size - 2);
}

bool fragment_is_text(Fragment value, const char *text)
{
    size_t size = strlen(text);
    return value.size == size + 2 && value.text[0] == '"' && memcmp(value.text + 1, text, size) == 0;
}

bool fragment_is_null(Fragment value)
{
    return value.size == 0 || (value.size == 4 && memcmp(value.text, "null", 4) == 0);
}
