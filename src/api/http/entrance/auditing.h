/* Keeps the audit log for /v1 and /engine-rest. An act begins once its entry is on disk, so no crash leaves one that
 * has none, and is answered once that has its outcome. */
#pragma once

#include "api/http/exchange.h"

/* For a handler that no table covers, such as a login's: call it before you answer. `caller` is who it turned out to
 * be. The answer waits for the entry, but is given even if the store refuses that. */
void exchange_audit(Exchange *exchange, const char *action, const Caller *caller);

/* For http.c. The first two return true if the exchange must wait, and then resume it. */
bool auditing_await_entry(Exchange *exchange);
bool auditing_await_outcome(Exchange *exchange);
/* The exchange has ended, maybe with no answer. */
void auditing_end(Exchange *exchange);

/* What an act has made is the target, if its path names none. */
void auditing_note_answer(Exchange *exchange, const GString *json);
