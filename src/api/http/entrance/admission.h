/* Who may send a request. */
#pragma once

#include "api/http/exchange.h"

/* From the head alone, before any of the body is kept: finds the route, the caller and the namespace, or sets `error`.
 */
void admission_check(Exchange *exchange);
/* After a change to the tokens: if its caller is no longer good, it stops waiting, or its stream is cut. A change that
 * is under way goes on. */
void admission_reconsider(Exchange *exchange);
/* Just before the handler or the answer: puts the refusal in their place, if the review has asked for that. */
void admission_enforce(Exchange *exchange);

/* A bearer token, or the password of a Basic login. NULL if there is neither. */
char *admission_read_token(const Exchange *exchange);
