/* FEEL, the expression language of DMN. What is compiled is immutable. */
#pragma once

#include "bpmn/formula/formula.h"

typedef struct Feel Feel;

/* An expression. Bad syntax or an unknown function sets PAWL_ERROR_BAD_MODEL, and names the place. */
Feel *feel_compile(const char *source, GError **error);
void feel_free(Feel *feel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feel, feel_free)

/* Failures are PAWL_ERROR_PROCESS. It adds its work to the scope's cost. */
Value *feel_evaluate(const Feel *feel, Scope *scope, GError **error);
