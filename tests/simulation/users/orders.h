/* The work of a run: what its clients start, and what else they ask of each instance. */
#pragma once

#include "clients.h"

/* Deploys the models and the policy, and then calls `ready`. */
void orders_prepare(void (*ready)(void));
/* Random ones, spread over `duration`. */
void orders_draw(int count, int64_t duration);
/* Those of a scripted run. */
void orders_script(void);
/* As an operator would. A model can call code only once its node has met an agent that has that. */
void orders_retry_early_calls(void);
/* Of Order. */
const GPtrArray *orders_placed(void);
