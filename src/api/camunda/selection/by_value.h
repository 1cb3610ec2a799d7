/* Lets a plan whose filter asks for a variable's value leave off its scan. The records that may have the value give it
 * their own hints instead, so the rows come in the same order either way. */
#pragma once

#include "api/camunda/selection/plan.h"

/* For a plan that has chosen its index. */
void plan_want_values(Plan *plan);
/* Reads one of the seek's leads. After the last, the plan has all the hints that are left. */
void plan_read_lead(Plan *plan);
