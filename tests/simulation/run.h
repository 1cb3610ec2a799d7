/* One run: set-up, work under faults, a calm in which all must come to rest, and the audit. */
#pragma once

#include "world/plan.h"

/* It returns only if every promise was kept. `world` then has its digest and its counts. */
void run_plan(const Plan *plan);
