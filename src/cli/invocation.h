/* A command's declaration, and one checked use of it. */
#pragma once

#include "cli/client/remote.h"
#include "cli/json.h"

typedef enum {
    CLI_FLAG,
    CLI_TEXT,
    CLI_COUNT,   /* a whole number from 0 */
    CLI_INTEGER, /* a whole number, which may be negative */
    CLI_NUMBER,  /* any JSON number from 0 */
    CLI_JSON,    /* JSON text, @FILE, or - for standard input */
    CLI_TEXTS,   /* a text that may be given many times */
} CliOptionType;

typedef struct {
    const char *name;
    CliOptionType type;
    const char *placeholder;
    const char *help;
    const char *field; /* its name in the request's body or query, if it is passed straight on */
} CliOption;

typedef struct Invocation Invocation;

typedef struct {
    const char *name;     /* one word, or two with a space between */
    const char *argument; /* such as "WORKFLOW", "[ID]" if it may be left out, or "FILE...". NULL if it takes none */
    const char *summary;
    const CliOption *options; /* ends with a NULL name */
    bool (*run)(const Invocation *invocation, GError **error);
    const void *data;     /* for a `run` that several commands share */
    bool calls_no_server; /* so it has none of the common options, and no `remote` */
} CliCommand;

struct Invocation {
    const CliCommand *command;
    char **arguments;
    const char *argument; /* the first */
    GHashTable *values;   /* by option name */
    GHashTable *lists;    /* the same for CLI_TEXTS */
    bool json;            /* --json */
    Remote *remote;
};

/* The one option that has a short form, -q. */
#define FILTER_OPTION_NAME "query"
/* An option of each command that changes something. */
#define IDEMPOTENCY_OPTION "idempotency-key", CLI_TEXT, "KEY", "Apply once, however often it is run with this key", NULL

/* As GOption has them, up to one with no name. NULL stands for the common options. Free the array alone. */
GOptionEntry *invocation_entries(const CliOption *options);

/* `argv[0]` is the command's name. With --help it prints the help and exits. */
Invocation *invocation_parse(const CliCommand *command, int argc, char **argv, GError **error);
void invocation_free(Invocation *invocation);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Invocation, invocation_free)

/* NULL if the option was not given. The value of any type but CLI_TEXT is JSON text. */
const char *invocation_value(const Invocation *invocation, const char *option);
/* Of a CLI_TEXTS. NULL if it was not given. */
char *const *invocation_values(const Invocation *invocation, const char *option);
uint64_t invocation_count(const Invocation *invocation, const char *option, uint64_t otherwise);
/* The first of `options`, which ends with NULL, that was given. */
const char *invocation_first_given(const Invocation *invocation, const char *const *options);
bool invocation_require(const Invocation *invocation, const char *option, GError **error);

/* The options that have a `field`: as a JSON object that body_add can extend, or as the query of `path`. */
GString *invocation_body(const Invocation *invocation);
char *invocation_query(const Invocation *invocation, const char *path);
