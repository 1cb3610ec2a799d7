/* FEEL's tokens, and the cursor with which the parser reads them. The first error sticks, and ends the tokens. */
#pragma once

#include "base/text.h"

typedef enum {
    LEXEME_END,
    LEXEME_NUMBER,
    LEXEME_STRING,
    LEXEME_WORD,
    LEXEME_QUOTED_NAME,
    LEXEME_SYMBOL
} LexemeKind;

typedef struct {
    LexemeKind kind;
    int size;
    const char *text;
} Lexeme;

typedef struct {
    const char *source;
    GArray *lexemes;
    guint next;
    GError *error;
} FeelLexer;

void feel_lex(FeelLexer *lexer, const char *source);

const Lexeme *feel_peek(const FeelLexer *lexer, guint ahead);
/* Whether it is that word or symbol. */
bool lexeme_is(const Lexeme *lexeme, const char *text);
bool lexeme_is_keyword(const Lexeme *lexeme);
/* The content of a string or a quoted name, or else the text as it stands. */
Text *lexeme_content(const Lexeme *lexeme);
/* The content of the next `count`, with one space wherever the source has any. */
Text *feel_peek_words(const FeelLexer *lexer, guint count);

bool feel_accept(FeelLexer *lexer, const char *text);
void feel_expect(FeelLexer *lexer, const char *text);
/* `at` is a place in the source. */
void feel_refuse(FeelLexer *lexer, const char *at, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Says that `wanted` should be where the next token is. */
void feel_refuse_next(FeelLexer *lexer, const char *wanted);
