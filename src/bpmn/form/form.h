/* The fields of a user task's or a start event's form: what they show, and what they accept. */
#pragma once

#include "bpmn/model/model.h"

/* What a field shows at first: its variable, or else its default, or else a null. It has the field's type. */
Value *form_field_value(const FormField *field, Scope *scope, GError **error);

/* Converts the submitted variables to the fields' types in place, adds the defaults of fields that have neither been
 * submitted nor have a variable in `scope`, and checks the constraints. If a field is the business key and has a
 * string, that replaces `*business_key`, unless the pointer is NULL. Errors are PAWL_ERROR_PROCESS. */
bool form_submit(const Form *form, Scope *scope, GArray *variables, Text **business_key, GError **error);
