/* What the help, the man page and the shells' completions say of the commands. It all comes from their declarations. */
#pragma once

#include "cli/invocation.h"

typedef struct {
    const char *name;
    const char *argument; /* May be NULL. */
    const char *summary;
    GOptionEntry *options; /* Up to one with no name. */
    bool has_common_options;
} Usage;

/* An array of Usage: the servers', and then those of `commands`. */
GArray *usages_new(const CliCommand *const *commands, size_t count);

#define FOR_EACH_USAGE(usage, usages)                                                                                  \
    for (const Usage *(usage) = (const Usage *)(usages)->data; (usage)->name != NULL; (usage)++)

/* The man page's sections on commands and options, in roff. */
void print_manual(const GArray *usages);

/* `words` follow "pawl", and the last is being typed. Prints what it may become, each with a tab and a description. */
void print_completions(const GArray *usages, char **words);
