#pragma once

#include "api/http/exchange.h"

/* The request's login, or NULL if it has none or another site may have sent it. */
const char *session_cookie(const Exchange *exchange);
