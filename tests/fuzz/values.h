/* What the targets of languages share. */
#pragma once

#include "target.h"

#include "bpmn/formula/formula.h"

/* One of each type, as an array of NamedValue. */
GArray *sample_variables(void);
/* Writes it in every form, and reads back the stored one. Unless it may be damaged, its JSON must be well formed. */
void check_value(Value *value, bool may_be_damaged);
/* check_outcome, and check_value if there is one. It takes `value`. */
void check_result(Value *value, GError **error);
