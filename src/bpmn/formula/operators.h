/* JUEL's coercions and operators. Failures are PAWL_ERROR_PROCESS. */
#pragma once

#include "bpmn/value/value.h"

typedef enum {
    OPERATION_NOT,
    OPERATION_NEGATE,
    OPERATION_EMPTY,
    OPERATION_ADD,
    OPERATION_SUBTRACT,
    OPERATION_MULTIPLY,
    OPERATION_DIVIDE,
    OPERATION_REMAINDER,
    OPERATION_EQUAL,
    OPERATION_UNEQUAL,
    OPERATION_LESS,
    OPERATION_GREATER,
    OPERATION_AT_MOST,
    OPERATION_AT_LEAST,
} Operation;

Value *operate_on_one(Operation operation, Value *operand, GError **error);
Value *operate_on_two(Operation operation, Value *left, Value *right, GError **error);

bool coerce_to_boolean(const Value *value, bool *truth, GError **error);
bool coerce_to_whole(const Value *value, int64_t *number, GError **error);
/* Null is the empty text. */
Text *coerce_to_text(const Value *value);
/* For an Object whose JSON is a string, number or boolean, such as an enum or a BigDecimal, that. Else `value`. */
Value *unbox(Value *value);

/* The start of a user's text, short enough for an error's message. */
char *excerpt(const char *text);
