/* A namespace's settings for alerts, which also hold its webhooks. */
#pragma once

#include "api/http/exchange.h"

#include <jansson.h>

/* A request's changes. A number that it leaves alone is negative. */
typedef struct {
    Exchange *exchange;
    Text *subject; /* A workflow, or a webhook's URL or id. */
    int64_t unserved_after;
    int64_t backlog_after;
    int64_t resolve_after;
    int64_t deadline;
    void (*answer)(Exchange *exchange, const json_t *settings, const Text *subject);
} AlertChanges;

/* It blocks, like a query. */
json_t *read_alert_settings(const Text *space, Store *store, GError **error);
/* Takes the subject. It does nothing more if the exchange has an error. */
void submit_alert_changes(AlertChanges changes, void (*edit)(void *changes, json_t *settings, GError **error));
