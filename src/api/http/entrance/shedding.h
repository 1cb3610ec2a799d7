/* Whether the server has room for an HTTP request. What it refuses gets `error`, and has had no effect. */
#pragma once

#include "api/http/exchange.h"

/* Once the head has come, so that a refused body is never kept. */
void shedding_check_head(Exchange *exchange);
/* Before the body grows to `bytes`. Returns whether it may. */
bool shedding_check_body(Exchange *exchange, size_t bytes);
/* Before the handler runs. The request counts from then until its share is given back. */
void shedding_enter(Exchange *exchange);
