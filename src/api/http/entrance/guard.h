/* Keeps web pages from driving a server that trusts whoever reaches it on loopback. */
#pragma once

#include "api/http/exchange.h"

bool is_loopback_host(const char *host);
/* Checks Host, against DNS rebinding, and Origin and Sec-Fetch-Site, against requests from other sites. */
bool guard_check(const Exchange *exchange, GError **error);
/* Whether a login in its cookies may count. */
bool guard_trusts_cookies(const Exchange *exchange);
