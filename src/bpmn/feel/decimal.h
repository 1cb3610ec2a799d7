/* FEEL's numbers: 34 decimal digits, rounded half to even. As in Java, 1.50 equals 1.5 but keeps its last zero. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* digits × 10^exponent. */
typedef struct {
    __int128 digits;
    int exponent;
} Decimal;

typedef enum {
    ROUND_UP,
    ROUND_DOWN,
    ROUND_CEILING,
    ROUND_FLOOR,
    ROUND_HALF_UP,
    ROUND_HALF_DOWN,
    ROUND_HALF_EVEN
} Rounding;

#define DECIMAL_EXPONENT_MAX 6176

static inline Decimal decimal_whole(int64_t number)
{
    return (Decimal){number, 0};
}

static inline Decimal decimal_negate(Decimal number)
{
    return (Decimal){-number.digits, number.exponent};
}

/* A result may be out of range. An operand may not. */
static inline bool decimal_in_range(Decimal number)
{
    return ABS(number.exponent) <= DECIMAL_EXPONENT_MAX;
}

/* All of `text` must be a number, such as -1.5 or 2E+3. */
bool decimal_parse(const char *text, size_t size, Decimal *number);
/* The shortest decimal that reads back as `real`. False for NaN and the infinities. */
bool decimal_from_double(double real, Decimal *number);
double decimal_to_double(Decimal number);
/* False if it has a fraction or does not fit. */
bool decimal_to_whole(Decimal number, int64_t *whole);

typedef struct {
    char text[96];
} DecimalText;
DecimalText decimal_format(Decimal number);

int decimal_compare(Decimal a, Decimal b);
Decimal decimal_add(Decimal a, Decimal b);
Decimal decimal_multiply(Decimal a, Decimal b);
/* `b` is not zero. */
Decimal decimal_divide(Decimal a, Decimal b);
/* To `scale` digits after the point. */
Decimal decimal_round(Decimal number, int scale, Rounding rounding);
/* With no zeros at the end of its digits, so that equal numbers have one form. */
Decimal decimal_reduce(Decimal number);
