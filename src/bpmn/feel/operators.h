/* FEEL's binary operators. Operands that do not fit give null. */
#pragma once

#include "bpmn/feel/datum.h"

typedef enum {
    FEEL_ADD,
    FEEL_SUBTRACT,
    FEEL_MULTIPLY,
    FEEL_DIVIDE,
    FEEL_POWER,
    FEEL_EQUAL,
    FEEL_UNEQUAL,
    FEEL_LESS,
    FEEL_AT_MOST,
    FEEL_GREATER,
    FEEL_AT_LEAST,
} FeelOperator;

Datum feel_operate(FeelRun *run, FeelOperator operation, Datum a, Datum b);
Datum feel_negate(Datum datum);
