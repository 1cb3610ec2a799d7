#include "search/filter/scanner.h"

#include "base/error.h"
#include "base/limits.h"
#include "core/policy/paths.h"

#define SHOWN_BYTES_MAX 60

bool scanner_begin(Scanner *scanner, const Text *text)
{
    scanner->at = scanner->text = text == NULL ? "" : text->data;
    const char *end;
    if (!g_utf8_validate_len(scanner->text, MIN(text_size(text), FILTER_BYTES_MAX), &end) &&
        text_size(text) <= FILTER_BYTES_MAX)
        return scanner_fail(scanner, (Fragment){end, 0}, "this is not text in UTF-8");
    return text_size(text) <= FILTER_BYTES_MAX ||
           scanner_fail(scanner, (Fragment){end, 0}, "it is longer than %zu bytes", FILTER_BYTES_MAX);
}

bool scanner_fail(Scanner *scanner, Fragment place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Mistake mistake = {(size_t)g_utf8_pointer_to_offset(scanner->text, place.text),
                       (size_t)g_utf8_pointer_to_offset(place.text, place.text + place.size)};
    if (scanner->mistake != NULL)
        *scanner->mistake = mistake;
    return fail(scanner->error, PAWL_ERROR_INVALID, "the %s has a mistake at position %zu: %s", scanner->what,
                mistake.position, reason);
}

bool scanner_expected(Scanner *scanner, const char *wanted)
{
    Fragment next = scanner_next(scanner);
    if (next.size == 0)
        return scanner_fail(scanner, next, "expected %s, but it ends here", wanted);
    if (g_utf8_strchr("“”„‘’‚«»`", -1, g_utf8_get_char(next.text)) != NULL)
        return scanner_fail(scanner, next, "write a straight quote (\") in place of %.*s", SHOWN_PART(next));
    return scanner_fail(scanner, next, "expected %s, but found %.*s", wanted, SHOWN_PART(next));
}

char scanner_peek(Scanner *scanner)
{
    /* A filter that was read from a file may begin with a byte order mark. */
    for (gunichar c; g_unichar_isspace(c = g_utf8_get_char(scanner->at)) || c == 0xfeff;)
        scanner->at = g_utf8_next_char(scanner->at);
    return *scanner->at;
}

Fragment scanner_next(Scanner *scanner)
{
    if (scanner_peek(scanner) == '\0')
        return (Fragment){scanner->at, 0};
    size_t size = word_size(scanner->at);
    return (Fragment){scanner->at, size > 0 ? size : (size_t)(g_utf8_next_char(scanner->at) - scanner->at)};
}

Fragment scanner_since(const Scanner *scanner, const char *start)
{
    return fragment_trim((Fragment){start, (size_t)(scanner->at - start)});
}

bool scanner_take(Scanner *scanner, const char *symbol)
{
    scanner_peek(scanner);
    bool is_next = strncmp(scanner->at, symbol, strlen(symbol)) == 0;
    scanner->at += is_next ? strlen(symbol) : 0;
    return is_next;
}

bool scanner_take_keyword(Scanner *scanner, const char *keyword)
{
    Fragment next = scanner_next(scanner);
    bool is_next = next.size == strlen(keyword) && g_ascii_strncasecmp(next.text, keyword, next.size) == 0;
    scanner->at += is_next ? next.size : 0;
    return is_next;
}

size_t word_size(const char *text)
{
    return *text == '-' || g_unichar_ismark(g_utf8_get_char(text)) ? 0 : path_word_size(text);
}

int shown_size(Fragment part)
{
    return (int)(part.size <= SHOWN_BYTES_MAX ? part.size
                                              : (size_t)(g_utf8_prev_char(part.text + SHOWN_BYTES_MAX) - part.text));
}
