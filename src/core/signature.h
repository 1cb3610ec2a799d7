/* What the messages of incidents with one cause have in common. */
#pragma once

#include "base/text.h"

/* The first line that says something, with each number, id, address, path and quotation as "#". `key`, the
 * instance's, counts as an id. */
Text *incident_signature(const Text *message, const Text *key);
