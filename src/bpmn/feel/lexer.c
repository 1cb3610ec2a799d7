#include "bpmn/feel/lexer.h"

#include "base/error.h"
#include "base/limits.h"

#include <string.h>

#define QUOTED_CHARACTERS_MAX 30

void feel_refuse(FeelLexer *lexer, const char *at, const char *format, ...)
{
    if (lexer->error != NULL)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    int line = 1;
    const char *line_start = lexer->source;
    for (const char *c = lexer->source; c < at; c++) {
        if (*c == '\n') {
            line++;
            line_start = c + 1;
        }
    }
    fail(&lexer->error, PAWL_ERROR_BAD_MODEL, "%s, at line %d, column %ld of the FEEL text", reason, line,
         g_utf8_pointer_to_offset(line_start, at) + 1);
}

void feel_refuse_next(FeelLexer *lexer, const char *wanted)
{
    const Lexeme *next = feel_peek(lexer, 0);
    if (next->kind == LEXEME_END) {
        feel_refuse(lexer, next->text, "expected %s but found the end", wanted);
        return;
    }
    g_autofree char *found =
        g_utf8_substring(next->text, 0, MIN(g_utf8_strlen(next->text, next->size), QUOTED_CHARACTERS_MAX));
    feel_refuse(lexer, next->text, "expected %s but found '%s'", wanted, found);
}

static const char *skip_blanks(FeelLexer *lexer, const char *at)
{
    for (;;) {
        if (g_unichar_isspace(g_utf8_get_char(at))) {
            at = g_utf8_next_char(at);
        } else if (at[0] == '/' && at[1] == '/') {
            at = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            const char *start = at;
            for (at += 2; *at != '\0' && (at[0] != '*' || at[1] != '/');)
                at++;
            if (*at == '\0')
                feel_refuse(lexer, start, "this comment is not closed");
            else
                at += 2;
        } else {
            return at;
        }
    }
}

static const char *skip_digits(const char *at)
{
    while (g_ascii_isdigit(*at))
        at++;
    return at;
}

static const char *skip_number(const char *at)
{
    at = skip_digits(at);
    if (at[0] == '.' && g_ascii_isdigit(at[1]))
        at = skip_digits(at + 1);
    if (g_ascii_tolower(*at) != 'e')
        return at;
    const char *power = at + 1 + (at[1] == '+' || at[1] == '-');
    return g_ascii_isdigit(*power) ? skip_digits(power) : at;
}

static const char *skip_quoted(FeelLexer *lexer, const char *start)
{
    const char *at = start + 1;
    for (; *at != *start && *at != '\0'; at++)
        at += *start == '"' && at[0] == '\\' && at[1] != '\0';
    if (*at != '\0')
        return at + 1;
    feel_refuse(lexer, start, "this %s is not closed", *start == '"' ? "string" : "name");
    return at;
}

static bool is_word_character(const char *at)
{
    gunichar c = g_utf8_get_char(at);
    return c == '_' || c == '$' || g_unichar_isalnum(c) || g_unichar_ismark(c);
}

static Lexeme read_lexeme(FeelLexer *lexer, const char *at)
{
    if (*at == '\0')
        return (Lexeme){LEXEME_END, 0, at};
    if (g_ascii_isdigit(at[at[0] == '.']))
        return (Lexeme){LEXEME_NUMBER, skip_number(at) - at, at};
    if (*at == '"' || *at == '`')
        return (Lexeme){*at == '"' ? LEXEME_STRING : LEXEME_QUOTED_NAME, skip_quoted(lexer, at) - at, at};
    const char *end = at;
    while (is_word_character(end))
        end = g_utf8_next_char(end);
    if (end > at)
        return (Lexeme){LEXEME_WORD, end - at, at};
    bool doubled = (*at == '.' || *at == '*') && at[1] == *at;
    bool with_equals = (*at == '<' || *at == '>' || *at == '!') && at[1] == '=';
    return (Lexeme){LEXEME_SYMBOL, doubled || with_equals ? 2 : g_utf8_next_char(at) - at, at};
}

void feel_lex(FeelLexer *lexer, const char *source)
{
    *lexer = (FeelLexer){.source = source, .lexemes = g_array_new(false, false, sizeof(Lexeme))};
    Lexeme lexeme = {LEXEME_END, 0, source};
    if (strlen(source) > FEEL_SOURCE_BYTES_MAX)
        fail(&lexer->error, PAWL_ERROR_BAD_MODEL, "the FEEL text is over %zu KiB", FEEL_SOURCE_BYTES_MAX / KIB);
    else if (!g_utf8_validate(source, -1, NULL))
        fail(&lexer->error, PAWL_ERROR_BAD_MODEL, "the FEEL text is not UTF-8");
    do {
        if (lexer->error == NULL)
            lexeme = read_lexeme(lexer, skip_blanks(lexer, lexeme.text + lexeme.size));
        if (lexer->error != NULL)
            lexeme = (Lexeme){LEXEME_END, 0, source};
        g_array_append_val(lexer->lexemes, lexeme);
    } while (lexeme.kind != LEXEME_END);
}

const Lexeme *feel_peek(const FeelLexer *lexer, guint ahead)
{
    guint last = lexer->lexemes->len - 1;
    return &g_array_index(lexer->lexemes, Lexeme, lexer->error != NULL ? last : MIN(lexer->next + ahead, last));
}

bool lexeme_is(const Lexeme *lexeme, const char *text)
{
    return *lexeme->text == *text && strlen(text) == (size_t)lexeme->size &&
           memcmp(lexeme->text, text, lexeme->size) == 0;
}

bool lexeme_is_keyword(const Lexeme *lexeme)
{
    static const char *const KEYWORDS[] = {"and", "or", "then", "else", "return", "satisfies", "in", "between"};
    for (size_t i = 0; i < G_N_ELEMENTS(KEYWORDS); i++)
        if (lexeme_is(lexeme, KEYWORDS[i]))
            return true;
    return false;
}

Text *lexeme_content(const Lexeme *lexeme)
{
    static const char ESCAPES[] = "\"'\\nrtbf";
    static const char ESCAPED[] = "\"'\\\n\r\t\b\f";
    if (lexeme->kind == LEXEME_QUOTED_NAME)
        return text_new(lexeme->text + 1, lexeme->size - 2);
    if (lexeme->kind != LEXEME_STRING)
        return text_new(lexeme->text, lexeme->size);
    g_autoptr(GString) out = g_string_sized_new(lexeme->size);
    for (const char *at = lexeme->text + 1; at < lexeme->text + lexeme->size - 1; at++) {
        /* Any other backslash stays, as the patterns of regular expressions need. */
        const char *escape = *at == '\\' ? strchr(ESCAPES, at[1]) : NULL;
        g_string_append_c(out, escape != NULL ? ESCAPED[escape - ESCAPES] : *at);
        at += escape != NULL;
    }
    return text_new(out->str, out->len);
}

Text *feel_peek_words(const FeelLexer *lexer, guint count)
{
    if (count == 1)
        return lexeme_content(feel_peek(lexer, 0));
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < count; i++) {
        const Lexeme *word = feel_peek(lexer, i);
        g_string_append_len(out, word->text, word->size);
        if (i + 1 < count && word->text + word->size != feel_peek(lexer, i + 1)->text)
            g_string_append_c(out, ' ');
    }
    return text_new(out->str, out->len);
}

bool feel_accept(FeelLexer *lexer, const char *text)
{
    bool there = lexeme_is(feel_peek(lexer, 0), text);
    lexer->next += there;
    return there;
}

void feel_expect(FeelLexer *lexer, const char *text)
{
    if (feel_accept(lexer, text))
        return;
    g_autofree char *wanted = g_strdup_printf("'%s'", text);
    feel_refuse_next(lexer, wanted);
}
