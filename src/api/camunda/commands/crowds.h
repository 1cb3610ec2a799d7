/* Requests about many process instances. */
#pragma once

#include "api/camunda/acts.h"

/* Like act_submit_each, for the instances that `object` picks by its members processInstanceIds, processInstanceQuery
 * and historicProcessInstanceQuery. */
void act_submit_to_instances(Act *act, const json_t *object, bool is_lenient);
