/* What the parts of the parser share: the place in the text, and how a mistake is reported. */
#pragma once

#include "base/fragment.h"
#include "search/filter/parse.h"

typedef struct {
    const char *text; /* Valid UTF-8 that ends with its only NUL. */
    const char *at;
    const char *what; /* "filter" or "field". */
    int64_t now;
    Mistake *mistake;
    GError **error;
} Scanner;

/* Checks the size and the encoding of `text`, and goes to its start. */
bool scanner_begin(Scanner *scanner, const Text *text);
/* Reports a mistake, and returns false. */
bool scanner_fail(Scanner *scanner, Fragment place, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* The same at what comes next, which is not `wanted`. */
bool scanner_expected(Scanner *scanner, const char *wanted);

/* Passes over white space, and gives the character that follows. */
char scanner_peek(Scanner *scanner);
/* The word, or else the one character, that comes next. */
Fragment scanner_next(Scanner *scanner);
/* From `start` to where it is now. */
Fragment scanner_since(const Scanner *scanner, const char *start);
/* These pass over what they are given, if that comes next. A keyword may be in any case. */
bool scanner_take(Scanner *scanner, const char *symbol);
bool scanner_take_keyword(Scanner *scanner, const char *keyword);

/* How many bytes at `text` are letters, digits, _, $ and inner hyphens. */
size_t word_size(const char *text);
/* For "%.*s" in a message, which must not grow with the filter. */
int shown_size(Fragment part);
#define SHOWN_PART(part) shown_size(part), (part).text

/* Each reads what comes next, or reports a mistake. */
bool scan_field(Scanner *scanner, Field *field);
Text *scan_string(Scanner *scanner);
Value *scan_literal(Scanner *scanner);
Condition *scan_comparison(Scanner *scanner);

/* ISO 8601. A missing zone is UTC, and a missing time of day is 0. */
bool parse_time(Fragment text, int64_t *time);
