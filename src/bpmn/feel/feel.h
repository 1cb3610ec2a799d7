/* FEEL, the expression language of DMN. What is compiled is immutable. Evaluate on one thread only. */
#pragma once

#include "bpmn/formula/formula.h"

typedef struct Feel Feel;

/* An expression. Bad syntax or an unknown function sets PAWL_ERROR_BAD_MODEL, and names the place. */
Feel *feel_compile(const char *source, GError **error);
/* The same for unary tests, as in a table's input entry. */
Feel *feel_compile_tests(const char *source, GError **error);
void feel_free(Feel *feel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Feel, feel_free)

/* Failures are PAWL_ERROR_PROCESS. It adds its work to the scope's cost. */
Value *feel_evaluate(const Feel *feel, Scope *scope, GError **error);

/* Evaluations that share one budget. A date, time or duration that one of them gives as a Value is itself again when
 * another meets that Value. All that was evaluated must outlive the run, and after an error it can only be freed. */
typedef struct FeelRun FeelRun;

FeelRun *feel_run_new(Scope *scope);
void feel_run_free(FeelRun *run);

Value *feel_run_evaluate(FeelRun *run, const Feel *feel, GError **error);
/* `place` is that of the first of the tests that `input` passes, from 0, or -1. */
bool feel_run_match(FeelRun *run, const Feel *tests, Value *input, int *place, GError **error);
