/* Tokens on stores that no server is running on. */
#pragma once

#include "api/tokens/tokens.h"
#include "server/settings.h"

/* Runs an engine for as long as the question takes. `id` and `body`, which is JSON text, may be NULL. */
bool offline_ask(const Settings *settings, TokenAsking ask, const char *id, const char *body, GString **json,
                 GError **error);
/* The first SQLite file among the stores that does not exist, and that opening would create, or NULL. */
const char *offline_find_missing_file(const Settings *settings);
/* For a server that other machines could reach: says which command makes the first token. Returns false. */
bool offline_ask_for_token(const Settings *settings, GError **error);
