/* An inexact result is first cut to 37 digits and made odd. It then rounds to 34 as the exact one would. */
#include "bpmn/feel/decimal.h"

#include "base/containers.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define PRECISION 34
#define WORKING_PRECISION 37

typedef __int128 Wide;

/* Up to 10^38. */
static Wide ten_to(int power)
{
    static const int64_t POWERS[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};
    Wide result = POWERS[power % 9];
    for (; power >= 9; power -= 9)
        result *= POWERS[9];
    return result;
}

static int digit_count(Wide digits)
{
    int count = 1;
    for (Wide bound = 10; count < 38 && ABS(digits) >= bound; bound *= 10)
        count++;
    return count;
}

static bool rounds_away(Rounding rounding, bool negative, int against_half, bool odd)
{
    switch (rounding) {
    case ROUND_UP:
        return true;
    case ROUND_DOWN:
        return false;
    case ROUND_CEILING:
        return !negative;
    case ROUND_FLOOR:
        return negative;
    case ROUND_HALF_UP:
        return against_half >= 0;
    case ROUND_HALF_DOWN:
        return against_half > 0;
    default:
        return against_half > 0 || (against_half == 0 && odd);
    }
}

static Decimal drop_digits(Decimal number, int count, Rounding rounding)
{
    Wide unit = ten_to(MIN(count, 38));
    Wide kept = number.digits / unit;
    Wide rest = ABS(number.digits % unit);
    if (rest != 0 && rounds_away(rounding, number.digits < 0, COMPARE(rest, unit / 2), kept % 2 != 0))
        kept += number.digits < 0 ? -1 : 1;
    return (Decimal){kept, number.exponent + count};
}

static Decimal fit(Decimal number)
{
    /* Twice if rounding carries into a new digit. */
    while (ABS(number.digits) > INT64_MAX && digit_count(number.digits) > PRECISION)
        number = drop_digits(number, digit_count(number.digits) - PRECISION, ROUND_HALF_EVEN);
    return number;
}

static Wide cut_to_odd(Wide digits, int count)
{
    Wide unit = ten_to(MIN(count, 38));
    Wide kept = (ABS(digits) / unit) | (digits % unit != 0);
    return digits < 0 ? -kept : kept;
}

static bool parse_exponent(const char *at, const char *end, int *exponent)
{
    char text[8] = "";
    gint64 power = 0;
    if (end - at > (ptrdiff_t)sizeof text || g_ascii_tolower(*at) != 'e')
        return false;
    memcpy(text, at + 1, end - at - 1);
    if (!g_ascii_string_to_signed(text, 10, -DECIMAL_EXPONENT_MAX, DECIMAL_EXPONENT_MAX, &power, NULL))
        return false;
    *exponent += power;
    return true;
}

bool decimal_parse(const char *text, size_t size, Decimal *number)
{
    const char *end = text + size;
    const char *at = text + (size > 0 && (*text == '-' || *text == '+'));
    const Wide full = ten_to(WORKING_PRECISION - 1);
    Decimal read = {0};
    bool has_digits = false;
    bool past_point = false;
    for (; at < end && (g_ascii_isdigit(*at) || (*at == '.' && !past_point)); at++) {
        if (*at == '.') {
            past_point = true;
            continue;
        }
        has_digits = true;
        if (read.digits < full) {
            read = (Decimal){read.digits * 10 + (*at - '0'), read.exponent - past_point};
        } else {
            read = (Decimal){read.digits | (*at != '0'), read.exponent + !past_point};
        }
    }
    if (!has_digits || (at < end && !parse_exponent(at, end, &read.exponent)))
        return false;
    *number = fit(*text == '-' ? decimal_negate(read) : read);
    return decimal_in_range(*number);
}

bool decimal_from_double(double real, Decimal *number)
{
    static const char *const FORMATS[] = {"%.15g", "%.16g", "%.17g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (!isfinite(real))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++)
        if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, FORMATS[i], real), NULL) == real)
            break;
    return decimal_parse(text, strlen(text), number);
}

double decimal_to_double(Decimal number)
{
    return g_ascii_strtod(decimal_format(number).text, NULL);
}

bool decimal_to_whole(Decimal number, int64_t *whole)
{
    if (number.exponent != 0) {
        number = decimal_reduce(number);
        if (number.exponent < 0 || number.exponent + digit_count(number.digits) > 19)
            return false;
        number.digits *= ten_to(number.exponent);
    }
    if (number.digits < INT64_MIN || number.digits > INT64_MAX)
        return false;
    *whole = (int64_t)number.digits;
    return true;
}

DecimalText decimal_format(Decimal number)
{
    static const char ZEROS[] = "0000000000000000000000000000000000";
    char digits[40] = "";
    int count = digit_count(number.digits);
    Wide rest = ABS(number.digits);
    for (int i = count - 1; i >= 0; i--, rest /= 10)
        digits[i] = (char)('0' + rest % 10);

    DecimalText out;
    const char *sign = number.digits < 0 ? "-" : "";
    int point = number.digits == 0 ? MIN(1, count + number.exponent) : count + number.exponent;
    if (ABS(point) > PRECISION)
        g_snprintf(out.text, sizeof out.text, "%s%c%s%sE%+d", sign, digits[0], count > 1 ? "." : "", digits + 1,
                   point - 1);
    else if (point >= count)
        g_snprintf(out.text, sizeof out.text, "%s%s%.*s", sign, digits, point - count, ZEROS);
    else if (point > 0)
        g_snprintf(out.text, sizeof out.text, "%s%.*s.%s", sign, point, digits, digits + point);
    else
        g_snprintf(out.text, sizeof out.text, "%s0.%.*s%s", sign, -point, ZEROS, digits);
    return out;
}

int decimal_compare(Decimal a, Decimal b)
{
    if (a.exponent == b.exponent)
        return COMPARE(a.digits, b.digits);
    Wide difference = decimal_add(a, decimal_negate(b)).digits;
    return COMPARE(difference, 0);
}

Decimal decimal_add(Decimal a, Decimal b)
{
    if (a.exponent < b.exponent)
        return decimal_add(b, a);
    if (a.digits == 0)
        return b;
    int gap = a.exponent - b.exponent;
    int raised = gap == 0 ? 0 : MIN(gap, WORKING_PRECISION - digit_count(a.digits));
    Wide other = gap == raised ? b.digits : cut_to_odd(b.digits, gap - raised);
    return fit((Decimal){a.digits * ten_to(raised) + other, a.exponent - raised});
}

Decimal decimal_multiply(Decimal a, Decimal b)
{
    int exponent = a.exponent + b.exponent;
    Wide x = ABS(a.digits);
    Wide y = ABS(b.digits);
    if (x <= INT64_MAX / 4 && y <= INT64_MAX / 4)
        return fit((Decimal){a.digits * b.digits, exponent});

    /* The exact product is high × 10^34 + low. */
    const Wide half = ten_to(PRECISION / 2);
    Wide middle = (x / half) * (y % half) + (x % half) * (y / half);
    Wide low = (x % half) * (y % half) + (middle % half) * half;
    Wide high = (x / half) * (y / half) + middle / half + low / (half * half);
    int kept = MIN(PRECISION, WORKING_PRECISION - digit_count(high));
    Decimal product = {high * ten_to(kept) + cut_to_odd(low % (half * half), PRECISION - kept),
                       exponent + PRECISION - kept};
    return fit((a.digits < 0) != (b.digits < 0) ? decimal_negate(product) : product);
}

Decimal decimal_divide(Decimal a, Decimal b)
{
    const Wide full = ten_to(WORKING_PRECISION - 1);
    Wide divisor = ABS(b.digits);
    Wide rest = ABS(a.digits) % divisor;
    Decimal quotient = {ABS(a.digits) / divisor, a.exponent - b.exponent};
    while (rest != 0 && quotient.digits < full) {
        quotient = (Decimal){quotient.digits * 10 + rest * 10 / divisor, quotient.exponent - 1};
        rest = rest * 10 % divisor;
    }
    quotient.digits |= rest != 0;
    return fit((a.digits < 0) != (b.digits < 0) ? decimal_negate(quotient) : quotient);
}

Decimal decimal_round(Decimal number, int scale, Rounding rounding)
{
    if (number.exponent < -scale)
        return drop_digits(number, -scale - number.exponent, rounding);
    int zeros = MIN(number.exponent + scale, PRECISION - digit_count(number.digits));
    return (Decimal){number.digits * ten_to(zeros), number.exponent - zeros};
}

Decimal decimal_reduce(Decimal number)
{
    if (number.digits == 0)
        return decimal_whole(0);
    while (number.digits % 10 == 0)
        number = (Decimal){number.digits / 10, number.exponent + 1};
    return number;
}
