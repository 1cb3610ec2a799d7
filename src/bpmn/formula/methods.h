/* The Java methods of values and the built-in functions, as expressions and scripts call them. Both give a reference
 * of its own, or NULL with PAWL_ERROR_PROCESS. */
#pragma once

#include "bpmn/value/value.h"

/* Values never change, so a method that would change `self` in Java gives a changed copy. */
Value *value_call(Value *self, const char *method, Value *const *arguments, size_t count, GError **error);
/* S, JSON, XML, now, dateTime, currentUser and currentUserGroups. */
Value *function_call(const char *name, Value *const *arguments, size_t count, int64_t now, GError **error);
