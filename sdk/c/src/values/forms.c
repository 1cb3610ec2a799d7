/* The tagged forms of docs/values.md that have a type in C. */
#include "values/encoding.h"
#include "values/marks.h"

#include <float.h>
#include <math.h>

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

static json_t *form(const char *tag, const char *text)
{
    return json_pack("{ss ss}", "$pawl", tag, "value", text);
}

/* The text of a form with that tag, or NULL. */
static const char *text_of(const json_t *value, const char *tag)
{
    const json_t *member = json_object_get(value, "value");
    const char *text = json_string_value(member);
    bool is_form = g_strcmp0(json_string_value(json_object_get(value, "$pawl")), tag) == 0;
    return is_form && text != NULL && strlen(text) == json_string_length(member) ? text : NULL;
}

static bool is_integer(const char *text)
{
    if (text == NULL)
        return false;
    const char *digits = text + (*text == '-');
    return *digits != '\0' && digits[strspn(digits, "0123456789")] == '\0';
}

json_t *pawl_bigint(const char *digits)
{
    return is_integer(digits) ? form("BigInt", digits) : marked(MARK_BAD_BIGINT);
}

const char *pawl_get_bigint(const json_t *value)
{
    const char *digits = text_of(value, "BigInt");
    return is_integer(digits) ? digits : NULL;
}

bool pawl_get_int64(const json_t *value, int64_t *number)
{
    if (json_is_integer(value)) {
        *number = json_integer_value(value);
        return true;
    }
    const char *digits = pawl_get_bigint(value);
    return digits != NULL && g_ascii_string_to_signed(digits, 10, INT64_MIN, INT64_MAX, number, NULL);
}

json_t *pawl_double(double number)
{
    if (isnan(number))
        return form("number", "NaN");
    if (isinf(number))
        return form("number", number > 0 ? "Infinity" : "-Infinity");
    return number == 0 && signbit(number) ? form("number", "-0") : json_real(number);
}

/* Whether an integer is a double: exactly, or as JavaScript prints a large one, with zeros for the last digits. */
static bool names_double(const char *integer, double number)
{
    const char *digits = integer + strspn(integer, "-0");
    int count = (int)strnlen(digits, DBL_MAX_10_EXP + 2);
    while (count > 1 && digits[count - 1] == '0')
        count--;
    g_autofree char *printed = g_strdup_printf("%.*e", MAX(count, 1) - 1, fabs(number));
    /* The point between them is the locale's. */
    const char *fraction = printed + 1 + strcspn(printed + 1, "0123456789");
    return number == 0 || (isfinite(number) && *printed == *digits && strncmp(fraction, digits + 1, count - 1) == 0);
}

bool pawl_get_double(const json_t *value, double *number)
{
    static const char *const SPECIAL[] = {"NaN", "Infinity", "-Infinity", "-0", NULL};
    const char *special = text_of(value, "number");
    double read = json_number_value(value);
    if (special != NULL && g_strv_contains(SPECIAL, special)) {
        read = g_ascii_strtod(special, NULL);
    } else if (!json_is_real(value) && !(json_is_integer(value) && fabs(read) <= (double)SAFE_INTEGER_MAX)) {
        g_autofree char *digits = json_is_integer(value)
                                      ? g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value))
                                      : g_strdup(pawl_get_bigint(value));
        if (digits == NULL)
            return false;
        read = g_ascii_strtod(digits, NULL);
        if (!names_double(digits, read))
            return false;
    }
    *number = read;
    return true;
}

json_t *pawl_bytes(const void *bytes, size_t size)
{
    g_autofree char *text = g_base64_encode(bytes, size);
    return form("Buffer", text);
}

void *pawl_get_bytes(const json_t *value, size_t *size)
{
    static const char *const TAGS[] = {"Buffer", "Uint8Array", "ArrayBuffer", "DataView"};
    const char *text = NULL;
    for (size_t i = 0; text == NULL && i < G_N_ELEMENTS(TAGS); i++)
        text = text_of(value, TAGS[i]);
    if (text == NULL)
        return NULL;
    /* GLib would skip what is not base64. */
    const char *padding = text + strspn(text, BASE64_DIGITS);
    bool is_valid = strlen(text) % 4 == 0 && strlen(padding) <= 2 && padding[strspn(padding, "=")] == '\0';
    return is_valid ? g_base64_decode(text, size) : NULL;
}

json_t *pawl_date(int64_t microseconds)
{
    int64_t fraction = (microseconds % G_USEC_PER_SEC + G_USEC_PER_SEC) % G_USEC_PER_SEC;
    int64_t seconds = microseconds / G_USEC_PER_SEC - (microseconds % G_USEC_PER_SEC < 0);
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds);
    if (time == NULL)
        return marked(MARK_BAD_DATE);
    bool is_fine = fraction % 1000 != 0;
    g_autofree char *middle = g_date_time_format(time, "%m-%dT%H:%M:%S");
    g_autofree char *text = g_strdup_printf("%04d-%s.%0*dZ", g_date_time_get_year(time), middle, is_fine ? 6 : 3,
                                            (int)(is_fine ? fraction : fraction / 1000));
    return form("Date", text);
}

bool pawl_get_date(const json_t *value, int64_t *microseconds)
{
    const char *text = text_of(value, "Date");
    g_autoptr(GDateTime) time = text == NULL ? NULL : g_date_time_new_from_iso8601(text, NULL);
    if (time == NULL)
        return false;
    /* GLib reads the fraction as a double, and drops digits past the sixth. */
    const char *digit = text + strcspn(text, ".,");
    digit += *digit != '\0';
    int64_t fraction = 0;
    for (int place = 0; place < 6; place++)
        fraction = fraction * 10 + (g_ascii_isdigit(*digit) ? *digit++ - '0' : 0);
    if (g_ascii_isdigit(digit[strspn(digit, "0")]))
        return false;
    g_autoptr(GDateTime) whole = g_date_time_add(time, -g_date_time_get_microsecond(time));
    *microseconds = g_date_time_to_unix(whole) * G_USEC_PER_SEC + fraction;
    return true;
}
