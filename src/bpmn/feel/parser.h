/* What the two halves of the parser share. Each function gives a node even after an error, so none has to check. */
#pragma once

#include "bpmn/feel/lexer.h"
#include "bpmn/feel/syntax.h"

typedef struct {
    FeelLexer lexer;
    GPtrArray *nodes;
    GHashTable *functions; /* The names that the expression itself has given to functions so far, or NULL. */
    int depth;
    int open_tests; /* How many tests are around this place. `?` needs one. */
} FeelParser;

Syntax *syntax_new(FeelParser *parser, SyntaxKind kind);
/* Gives `node`. The first is for a child whose value is needed, and the second for one that may be a test. */
Syntax *syntax_add(FeelParser *parser, Syntax *node, Syntax *child);
Syntax *syntax_add_test(FeelParser *parser, Syntax *node, Syntax *child);
/* A node whose name is made of the next `count` tokens. */
Syntax *syntax_named(FeelParser *parser, SyntaxKind kind, guint count);
/* The same for the one name that must be next. */
Syntax *feel_parse_name(FeelParser *parser, SyntaxKind kind);

Syntax *feel_parse_expression(FeelParser *parser);
/* Arithmetic, and all that binds more tightly. */
Syntax *feel_parse_sum(FeelParser *parser);
/* A literal, a name, a call or something in brackets, with the paths and filters that follow it. */
Syntax *feel_parse_term(FeelParser *parser);
