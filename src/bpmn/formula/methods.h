/* The built-in functions, as expressions and scripts call them. */
#pragma once

#include "bpmn/value/value.h"

/* S, JSON, XML, now, dateTime, currentUser and currentUserGroups. Gives a new reference, or NULL with
 * PAWL_ERROR_PROCESS. */
Value *function_call(const char *name, Value *const *arguments, size_t count, int64_t now, GError **error);
