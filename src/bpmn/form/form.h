/* The fields of a user task's or a start event's form: what they show, and what they accept.
 * Errors are PAWL_ERROR_PROCESS. */
#pragma once

#include "bpmn/model/model.h"

/* What a field shows at first: its variable, or else its default, or else a null. It has the field's type. */
Value *form_field_value(const FormField *field, Scope *scope, GError **error);
/* The same as Camunda's forms have it, where a date is text in the field's pattern. */
Value *form_field_shown(const FormField *field, Scope *scope, GError **error);
/* NULL if it is no date. */
const char *form_date_pattern(const FormField *field);

/* A new reference to what has been submitted for the field that is the business key, or NULL. */
Text *form_business_key(const Form *form, const GArray *variables);

/* Converts the submitted variables to the fields' types in place, adds the defaults of the other fields, and checks the
 * constraints. If `business_key` points to a NULL, that becomes form_business_key. */
bool form_submit(const Form *form, Scope *scope, GArray *variables, Text **business_key, GError **error);
