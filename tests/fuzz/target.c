#include "target.h"

bool target_run(const FuzzTarget *target, const void *bytes, size_t size)
{
    const char *input = bytes;
    for (const Parser *parser = target->parsers; size > 0 && parser->letter != 0; parser++) {
        if (parser->letter == input[0]) {
            g_autoptr(Text) rest = text_new(input + 1, size - 1);
            parser->run(rest);
            return true;
        }
    }
    return false;
}

bool is_plain_text(const Text *text)
{
    return g_utf8_validate_len(text->data, text->size, NULL);
}

Text *take_until(Text **rest, char separator)
{
    g_autoptr(Text) whole = *rest;
    const char *end = memchr(whole->data, separator, whole->size);
    size_t size = end == NULL ? whole->size : (size_t)(end - whole->data);
    *rest = end == NULL ? text_from("") : text_new(end + 1, whole->size - size - 1);
    return text_new(whole->data, size);
}

Text *read_file(const char *path)
{
    g_autofree char *bytes = NULL;
    gsize size = 0;
    GError *error = NULL;
    if (!g_file_get_contents(path, &bytes, &size, &error))
        g_error("%s", error->message);
    return text_new(bytes, size);
}
