#include "bpmn/value/json.h"

#include "base/error.h"
#include "base/limits.h"

#include <jansson.h>
#include <math.h>

#define DECODE_FLAGS (JSON_DECODE_ANY | JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL)

/* An empty array or object counts twice. */
static size_t count_values(const Text *text)
{
    size_t count = 1;
    bool in_string = false;
    for (size_t i = 0; i < text->size; i++) {
        char c = text->data[i];
        in_string ^= c == '"';
        count += !in_string && (c == ',' || c == '[' || c == '{');
        i += c == '\\';
    }
    return count;
}

bool json_text_check(const Text *text, GError **error)
{
    if (text->size >= DOCUMENT_VALUES_MAX && count_values(text) > DOCUMENT_VALUES_MAX)
        return fail(error, PAWL_ERROR_INVALID, "the JSON has more than %zu values", DOCUMENT_VALUES_MAX);
    json_error_t problem;
    json_auto_t *tree = json_loadb(text->data, text->size, DECODE_FLAGS, &problem);
    if (tree != NULL)
        return true;
    g_autofree char *reason = g_utf8_make_valid(problem.text, -1);
    return fail(error, PAWL_ERROR_INVALID, "the text is not JSON: %s, at line %d, column %d", reason, problem.line,
                problem.column);
}

Text *json_text_decode(Fragment string)
{
    if (string.size < 2 || string.text[0] != '"')
        return NULL;
    if (memchr(string.text, '\\', string.size) != NULL) {
        json_auto_t *decoded = json_loadb(string.text, string.size, DECODE_FLAGS, NULL);
        if (decoded != NULL)
            return text_new(json_string_value(decoded), json_string_length(decoded));
    }
    return text_new(string.text + 1, string.size - 2);
}

static bool spells(Fragment string, const char *name)
{
    if (memchr(string.text, '\\', string.size) == NULL)
        return fragment_is_text(string, name);
    g_autoptr(Text) decoded = json_text_decode(string);
    return text_is(decoded, name);
}

Fragment json_text_member(Fragment object, const char *name)
{
    Fragment found = {0};
    if (fragment_kind(object) == '{')
        for (FragmentWalk walk = fragment_walk(object); fragment_next(&walk);)
            if (spells(walk.name, name))
                found = walk.value;
    return found;
}

static int append(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, (gssize)size);
    return 0;
}

void json_append_string(GString *out, const char *string, size_t size)
{
    size_t plain = 0;
    while (plain < size && g_ascii_isprint(string[plain]) && string[plain] != '"' && string[plain] != '\\')
        plain++;
    if (plain == size) {
        g_string_append_c(g_string_append_len(g_string_append_c(out, '"'), string, (gssize)size), '"');
        return;
    }
    json_auto_t *encoded = json_stringn(string, size);
    if (encoded == NULL) {
        g_autofree char *mended = g_utf8_make_valid(string, (gssize)size);
        encoded = json_string(mended);
    }
    json_dump_callback(encoded, append, out, JSON_ENCODE_ANY);
}

void json_append_text(GString *out, const Text *text)
{
    json_append_string(out, text->data, text->size);
}

void json_append_whole(GString *out, int64_t number)
{
    char digits[24];
    g_string_append_len(out, digits, g_snprintf(digits, sizeof digits, "%" PRId64, number));
}

void json_append_base64(GString *out, const Text *bytes)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)bytes->data, bytes->size);
    g_string_append_c(g_string_append(g_string_append_c(out, '"'), encoded), '"');
}

void json_append_compact(GString *out, Fragment json)
{
    bool in_string = false;
    for (size_t i = 0; i < json.size; i++) {
        char c = json.text[i];
        if (in_string || !g_ascii_isspace(c))
            g_string_append_c(out, c);
        if (c == '"')
            in_string = !in_string;
        else if (c == '\\' && ++i < json.size)
            g_string_append_c(out, json.text[i]);
    }
}

/* Gives the exponent of the first digit. */
static int shortest_digits(double number, char digits[G_ASCII_DTOSTR_BUF_SIZE])
{
    static const char *const formats[] = {"%.1e", "%.14e", "%.15e", "%.16e"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        if (g_ascii_strtod(g_ascii_formatd(digits, G_ASCII_DTOSTR_BUF_SIZE, formats[i], number), NULL) == number)
            break;
    char *end = strchr(digits, 'e');
    int exponent = (int)g_ascii_strtoll(end + 1, NULL, 10);
    while (end[-1] == '0')
        end--;
    *end = '\0';
    memmove(digits + 1, digits + 2, (size_t)(end - digits) - 1);
    return exponent;
}

void append_double(GString *out, double number)
{
    if (!isnan(number) && signbit(number))
        g_string_append_c(out, '-');
    if (!isfinite(number)) {
        g_string_append(out, isnan(number) ? "NaN" : "Infinity");
        return;
    }
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    int exponent = shortest_digits(fabs(number), digits);
    int count = (int)strlen(digits);
    bool is_scientific = exponent < -3 || exponent >= 7;
    int point = is_scientific ? 1 : exponent + 1;
    for (int i = MIN(point - 1, 0); i < MAX(count, point + 1); i++) {
        if (i == point)
            g_string_append_c(out, '.');
        g_string_append_c(out, i >= 0 && i < count ? digits[i] : '0');
    }
    if (is_scientific)
        json_append_whole(g_string_append_c(out, 'E'), exponent);
}

bool parse_whole(Fragment digits, int64_t *number)
{
    bool is_negative = fragment_kind(digits) == '-';
    size_t first = is_negative || fragment_kind(digits) == '+';
    int64_t sum = 0;
    for (size_t i = first; i < digits.size; i++) {
        int digit = digits.text[i] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, is_negative ? -digit : digit, &sum))
            return false;
    }
    *number = sum;
    return digits.size > first;
}

bool parse_double(const char *text, double *number)
{
    text += strspn(text, " \t\r\n");
    const char *digits = text + (*text == '-' || *text == '+');
    bool is_decimal = *digits == '.' || (g_ascii_isdigit(*digits) && g_ascii_tolower(digits[1]) != 'x');
    if (!is_decimal && !g_str_has_prefix(digits, "NaN") && !g_str_has_prefix(digits, "Infinity"))
        return false;
    char *end;
    *number = g_ascii_strtod(text, &end);
    return end != text && end[strspn(end, " \t\r\n")] == '\0';
}

Text *parse_base64(const Text *text)
{
    if (strspn(text->data, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+/-_= \t\r\n") != text->size)
        return NULL;
    /* GLib drops an ending that has no padding, and knows only one of the two alphabets. */
    g_autoptr(GString) padded = g_string_sized_new(text->size + 3);
    for (const char *at = text->data; *at != '\0'; at++)
        if (*at != '=' && !g_ascii_isspace(*at))
            g_string_append_c(padded, *at == '-' ? '+' : *at == '_' ? '/' : *at);
    if (padded->len % 4 == 1)
        return NULL;
    while (padded->len % 4 != 0)
        g_string_append_c(padded, '=');
    gsize size = 0;
    if (padded->len > 0)
        g_base64_decode_inplace(padded->str, &size);
    return text_new(padded->str, size);
}
