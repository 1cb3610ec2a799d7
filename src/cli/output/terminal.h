/* Printing. Names, messages and values come from users, so nothing in them may steer the terminal. */
#pragma once

#include "base/fragment.h"

#include <stdint.h>

/* In columns. */
size_t terminal_width(const char *text);

/* Appends a string without its quotes, null as "-", a call as its data and arguments, and anything else as JSON: on one
 * line, with controls as \n or \u001b, and cut short after `most` characters. */
void terminal_append_value(GString *line, Fragment value, size_t most);

/* Puts the members of `object` into a sentence such as "{id} is {state}", and cuts very long ones short. */
char *terminal_fill(const char *sentence, Fragment object);
void terminal_print_filled(const char *sentence, Fragment object);

/* One line on standard output. */
void terminal_print(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* One line on standard error, after "pawl: ". */
void terminal_note(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* The same for progress: unless `line` is NULL, or is what was `said` last. */
void terminal_note_if_new(GString *said, const char *line);

/* JSON as it came, but on one line, and with any raw controls in its strings escaped. An absent value is null. */
void terminal_print_json(Fragment json);

/* The ending of a noun after this number. */
const char *plural_s(int64_t count);

bool terminal_flush(GError **error);
