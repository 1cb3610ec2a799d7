/* JUEL as a tree: juel_parse.c builds it, and juel_evaluate.c runs it. */
#pragma once

#include "bpmn/formula/formula.h"
#include "bpmn/formula/operators.h"

typedef enum {
    JUEL_TEXT,     /* `value`, from outside any ${...} */
    JUEL_CONSTANT, /* `value` */
    JUEL_JOIN,     /* The operands' texts, one after another */
    JUEL_NAME,     /* `name` */
    JUEL_FUNCTION, /* name(operands) */
    JUEL_PROPERTY, /* operands[0][operands[1]], of which a.b is a short form */
    JUEL_METHOD,   /* operands[0][operands[1]](the other operands) */
    JUEL_CHOICE,
    JUEL_AND,
    JUEL_OR,
    JUEL_UNARY,  /* `operation` */
    JUEL_BINARY, /* `operation` */
} JuelKind;

typedef struct {
    JuelKind kind;
    Operation operation;
    Host host; /* What a name stands for in a scope that has that host, or HOSTS. */
    int height;
    char *name;
    Value *value;
    GPtrArray *operands;
} Juel;

Juel *juel_parse(const char *source, GError **error);
void juel_free(Juel *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Juel, juel_free)

/* Errors quote `source`. */
Value *juel_evaluate(const Juel *root, const char *source, Scope *scope, GError **error);

static inline const Juel *juel_operand(const Juel *node, size_t index)
{
    return node->operands->pdata[index];
}

/* The `b` of a.b or a.b(), or NULL if it is computed. */
static inline const char *juel_member(const Juel *node)
{
    const Value *key = juel_operand(node, 1)->value;
    return key != NULL && value_type(key) == VALUE_STRING ? value_content(key)->data : NULL;
}

/* The one name that is neither a variable nor a host. Nobody is logged in, so it is null. */
#define USER_NAME "authenticatedUserId"
