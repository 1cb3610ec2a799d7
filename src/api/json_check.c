/* SQLite checks the grammar. Jansson also limits escapes and numbers, so text that comes near those limits is left to
 * it. */
#include "api/json_check.h"

#include <glib.h>
#include <limits.h>
#include <sqlite3.h>
#include <string.h>

/* With fewer digits before its point and in its exponent, a number fits in a double. */
#define MANY_DIGITS 200
#define MANY_EXPONENT_DIGITS 3

/* Half a surrogate pair is refused, and so is a NUL in a key. */
static bool has_doubtful_escape(const char *at, const char *end)
{
    for (; (at = memchr(at, '\\', (size_t)(end - at))) != NULL; at += 2) {
        if (at[1] == 'u' && (g_ascii_tolower(at[2]) == 'd' || memcmp(at + 2, "0000", 4) == 0))
            return true;
    }
    return false;
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Digits in a string, such as a UUID's, are seldom followed by what can end a number. */
static bool is_exponent(const char *start, const char *digits, const char *after, const char *end)
{
    const char *sign = digits > start && digits[-1] == '+' ? digits - 1 : digits;
    return sign > start && (sign[-1] == 'e' || sign[-1] == 'E') && (after == end || strchr(",]} \t\r\n", *after));
}

static bool has_doubtful_number(const char *start, const char *end)
{
    /* No run of digits that matters can lie between two looks. */
    for (const char *at = start; at < end; at += MANY_EXPONENT_DIGITS) {
        if (!is_digit(*at))
            continue;
        const char *digits = at;
        while (digits > start && is_digit(digits[-1]))
            digits--;
        while (at < end && is_digit(*at))
            at++;
        if (at - digits >= MANY_DIGITS || (at - digits >= MANY_EXPONENT_DIGITS && is_exponent(start, digits, at, end)))
            return true;
    }
    return false;
}

/* SQLite 3.40 takes an array or an object for a key, if that ends with a string. */
static bool has_doubtful_key(const char *start, const char *end)
{
    for (const char *colon = start; (colon = memchr(colon, ':', (size_t)(end - colon))) != NULL; colon++) {
        const char *after = colon;
        while (after > start && g_ascii_isspace(after[-1]))
            after--;
        if (after > start && (after[-1] == ']' || after[-1] == '}'))
            return true;
    }
    return false;
}

static void close_checker(void *statement)
{
    sqlite3 *database = sqlite3_db_handle(statement);
    sqlite3_finalize(statement);
    sqlite3_close(database);
}

/* This thread's, or NULL if there is no memory for one. */
static sqlite3_stmt *use_checker(void)
{
    static GPrivate kept = G_PRIVATE_INIT(close_checker);
    sqlite3_stmt *statement = g_private_get(&kept);
    if (statement != NULL)
        return statement;
    sqlite3 *database = NULL;
    if (sqlite3_open_v2(":memory:", &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
        sqlite3_prepare_v2(database, "SELECT json_valid(?)", -1, &statement, NULL) != SQLITE_OK)
        sqlite3_close(database);
    g_private_set(&kept, statement);
    return statement;
}

static bool follows_grammar(const char *bytes, int size)
{
    sqlite3_stmt *checker = use_checker();
    if (checker == NULL)
        return false;
    bool is_valid = sqlite3_bind_text(checker, 1, bytes, size, SQLITE_STATIC) == SQLITE_OK &&
                    sqlite3_step(checker) == SQLITE_ROW && sqlite3_column_int(checker, 0) == 1;
    sqlite3_reset(checker);
    sqlite3_clear_bindings(checker);
    return is_valid;
}

/* Running a statement would cost a hundred times as much as this look. */
static bool is_small_count(const char *bytes, size_t size)
{
    size_t digits = 0;
    while (digits < MIN(size, MANY_DIGITS - 1) && is_digit(bytes[digits]))
        digits++;
    return digits == size && (size == 1 || (size > 1 && bytes[0] != '0'));
}

bool json_is_surely_valid(const char *bytes, size_t size)
{
    if (is_small_count(bytes, size))
        return true;
    return size > 0 && size <= INT_MAX && g_utf8_validate_len(bytes, size, NULL) && follows_grammar(bytes, (int)size) &&
           !has_doubtful_escape(bytes, bytes + size) && !has_doubtful_number(bytes, bytes + size) &&
           !has_doubtful_key(bytes, bytes + size);
}
