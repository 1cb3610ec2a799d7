/* Who may send a request. */
#pragma once

#include "api/http/exchange.h"

/* From the head alone, before any of the body is kept: finds the route, the caller and the namespace, or sets `error`.
 */
void admission_check(Exchange *exchange);
