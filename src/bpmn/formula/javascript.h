/* JavaScript (ES5.1) in models. A run is limited in work and memory, and sees nothing but its Scope. */
#pragma once

#include "bpmn/formula/formula.h"

typedef struct JavaScript JavaScript;

/* On any thread. A syntax error sets PAWL_ERROR_BAD_MODEL, and names the line. */
JavaScript *javascript_compile(const char *source, GError **error);
void javascript_free(JavaScript *script);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JavaScript, javascript_free)

/* On one thread only. Gives the value of the last statement that had one. Its own failures are PAWL_ERROR_PROCESS,
 * and name the line. An error from Scope.ask is passed on as it is. */
Value *javascript_run(const JavaScript *script, Scope *scope, GError **error);
