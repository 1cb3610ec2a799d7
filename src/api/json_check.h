/* Tells valid JSON without building its tree, which would take ten to twenty times as long. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* True only for text that Jansson reads with JSON_READ_FLAGS. It is false for a little of that too. */
bool json_is_surely_valid(const char *bytes, size_t size);
