#include "bpmn/xml/encoding.h"

#include "base/error.h"
#include "bpmn/xml/xml.h"

#include <string.h>

#define DECLARATION_BYTES_MAX ((size_t)256)

/* First bytes that settle the encoding, whatever is declared. Longer ones come first. */
static const struct {
    const char *bytes;
    size_t size;
    size_t mark_size;
    const char *encoding;
} SIGNATURES[] = {
    {"\xFF\xFE\0\0", 4, 4, "UTF-32LE"}, {"\0\0\xFE\xFF", 4, 4, "UTF-32BE"}, {"<\0\0\0", 4, 0, "UTF-32LE"},
    {"\0\0\0<", 4, 0, "UTF-32BE"},      {"\xEF\xBB\xBF", 3, 3, "UTF-8"},    {"\xFF\xFE", 2, 2, "UTF-16LE"},
    {"\xFE\xFF", 2, 2, "UTF-16BE"},     {"<\0", 2, 0, "UTF-16LE"},          {"\0<", 2, 0, "UTF-16BE"},
};

/* The encoding that the declaration names, and where that name starts. NULL if there is none. */
static char *declared_encoding(const Text *text, int *start)
{
    g_autoptr(GRegex) pattern =
        g_regex_new("^<\\?xml\\s[^>]*?\\bencoding\\s*=\\s*[\"']([A-Za-z][\\w.-]*)[\"']", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match_full(pattern, text->data, MIN(text->size, DECLARATION_BYTES_MAX), 0, 0, &match, NULL))
        return NULL;
    g_match_info_fetch_pos(match, 1, start, NULL);
    return g_match_info_fetch(match, 1);
}

static Text *convert(const char *data, size_t size, const char *encoding, GError **error)
{
    if (strcmp(encoding, "UTF-8") == 0)
        return text_new(data, size);
    g_autoptr(GError) cause = NULL;
    gsize written = 0;
    g_autofree char *converted = g_convert(data, size, "UTF-8", encoding, NULL, &written, &cause);
    if (converted != NULL)
        return text_new(converted, written);
    if (cause->code != G_CONVERT_ERROR_ILLEGAL_SEQUENCE && cause->code != G_CONVERT_ERROR_PARTIAL_INPUT)
        fail(error, PAWL_ERROR_BAD_MODEL, "The encoding '%s' is unknown. Save the file as UTF-8", encoding);
    else
        fail(error, PAWL_ERROR_BAD_MODEL, "The file has bytes that are not valid in its encoding, %s", encoding);
    return NULL;
}

Text *xml_decode(const Text *bytes, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SIGNATURES); i++) {
        size_t mark = SIGNATURES[i].mark_size;
        if (bytes->size >= SIGNATURES[i].size && memcmp(bytes->data, SIGNATURES[i].bytes, SIGNATURES[i].size) == 0)
            return convert(bytes->data + mark, bytes->size - mark, SIGNATURES[i].encoding, error);
    }
    int start = 0;
    g_autofree char *declared = declared_encoding(bytes, &start);
    /* A declaration that reads as ASCII is not in UTF-16. Tools that write through a string leave it saying so. */
    bool is_utf8 = declared == NULL || g_ascii_strncasecmp(declared, "UTF", strlen("UTF")) == 0;
    return convert(bytes->data, bytes->size, is_utf8 ? "UTF-8" : declared, error);
}

Text *xml_to_utf8(const Text *bytes)
{
    g_autoptr(Text) text = xml_decode(bytes, NULL);
    if (text == NULL)
        return NULL;
    int start = 0;
    g_autofree char *declared = declared_encoding(text, &start);
    if (declared == NULL || g_ascii_strcasecmp(declared, "UTF-8") == 0)
        return text_ref(text);
    return text_printf("%.*sUTF-8%s", start, text->data, text->data + start + strlen(declared));
}
