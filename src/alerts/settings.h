/* A namespace's alert settings, which are one note:
 *
 *     {"webhooks": {ID: {"url", "secret", "error", "publicOnly"}}, "deadlines": {WORKFLOW: MS},
 *      "unservedAfter": MS, "backlogAfter": MS, "resolveAfter": MS}
 *
 * Each of its alerts is another note of the same topic, named after its cause. */
#pragma once

#include "base/json_tree.h"
#include "engine/notes.h"

#define ALERTS_TOPIC "alerts"
#define WEBHOOKS_MAX 10

/* With the defaults for what it lacks. `note` may be NULL. */
json_t *alert_settings_parse(const Text *note);

typedef struct {
    /* Changes `settings`, or sets `error`. It may be asked again. */
    void (*edit)(void *data, json_t *settings, GError **error);
    /* `settings` are those that are now stored, unless there is an error. */
    void (*done)(void *data, const json_t *settings, const GError *error);
    void *data;
} SettingsEdit;

void alert_settings_edit(Engine *engine, const Text *space, SettingsEdit edit);
