#include "cli/reference/reference.h"
#include "server/sandbox.h"
#include "server/settings.h"

static void usage_clear(void *usage)
{
    g_free(((Usage *)usage)->options);
}

GArray *usages_new(const CliCommand *const *commands, size_t count)
{
    GArray *usages = g_array_new(true, true, sizeof(Usage));
    g_array_set_clear_func(usages, usage_clear);
    const Usage servers[] = {
        {.name = "serve", .summary = "Run the server", .options = settings_options()},
        {.name = "sandbox", .summary = "Run a server for tests, with a virtual clock", .options = sandbox_options()},
    };
    g_array_append_vals(usages, servers, G_N_ELEMENTS(servers));
    for (size_t i = 0; i < count; i++) {
        const CliCommand *command = commands[i];
        Usage usage = {.name = command->name,
                       .argument = command->argument,
                       .summary = command->summary,
                       .options = invocation_entries(command->options),
                       .has_common_options = !command->calls_no_server};
        g_array_append_val(usages, usage);
    }
    return usages;
}
