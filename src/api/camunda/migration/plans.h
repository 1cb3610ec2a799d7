/* Migration plans and their reports as JSON. */
#pragma once

#include "api/camunda/rest.h"
#include "bpmn/migration/plan.h"

/* NULL with the request's error if it is no plan at all. One that does not pass its check sets `invalid`. */
Migration *plan_read(Rest *rest, const json_t *object, GError **invalid);
void put_plan_report(GString *out, const char *name, const Migration *plan);
/* Of the instance that it has refused. */
void put_instance_report(GString *out, const char *name, const Migration *plan);

void post_generate(Rest *rest);
void post_validate(Rest *rest);
