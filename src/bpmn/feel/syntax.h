/* The tree that an expression is compiled to. */
#pragma once

#include "bpmn/feel/functions.h"
#include "bpmn/feel/operators.h"

/* The comments list a node's children. */
typedef enum {
    SYNTAX_CONSTANT,
    SYNTAX_TEMPORAL, /* @"name". */
    SYNTAX_NAME,
    SYNTAX_INPUT,       /* `?`. */
    SYNTAX_NEGATION,    /* Operand. */
    SYNTAX_OPERATION,   /* Left, right. */
    SYNTAX_AND,         /* Any number. */
    SYNTAX_OR,          /* Any number. */
    SYNTAX_IF,          /* Condition, then, else. */
    SYNTAX_IN,          /* Value, test. */
    SYNTAX_INSTANCE_OF, /* Value. */
    SYNTAX_PATH,        /* What `name` is taken from. */
    SYNTAX_FILTER,      /* List, condition or index. */
    SYNTAX_LIST,        /* Items. */
    SYNTAX_CONTEXT,     /* Bindings. */
    SYNTAX_BINDING,     /* The value of `name`. In a loop: its list, or its first and last number. */
    SYNTAX_FOR,         /* Bindings, body. */
    SYNTAX_SOME,        /* Bindings, body. */
    SYNTAX_EVERY,       /* Bindings, body. */
    SYNTAX_FUNCTION,    /* Names, body. */
    SYNTAX_CALL,        /* The function, then its arguments: all bindings, or none. */
    SYNTAX_BUILT_IN,    /* Arguments. */
    SYNTAX_RANGE,       /* Start, end. */
    /* These are only tests, and have no value of their own. */
    SYNTAX_COMPARISON, /* What the input is compared with. */
    SYNTAX_ANY_OF,     /* Tests. With none it is `-`, which everything passes. */
    SYNTAX_NONE_OF,    /* Tests. */
} SyntaxKind;

typedef struct Syntax Syntax;
struct Syntax {
    SyntaxKind kind;
    guint count;
    Syntax **children;
    int height;
    bool uses_input;
    Text *name; /* Also holds a constant's text. */
    union {
        Datum constant;
        FeelOperator operation;
        unsigned kinds; /* A bit for each DatumKind. */
        const FeelFunction *function;
        struct {
            bool has_start;
            bool has_end;
        };
    };
};

struct Feel {
    const Syntax *root;
    GPtrArray *nodes;
};
