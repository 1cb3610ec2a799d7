/* usage: agent [--cache 0] */
#include "programs.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    (void)argv;
    pawl_error *error = NULL;
    pawl_agent *agent =
        pawl_agent_new(&(pawl_agent_options){.cache_size = argc > 1 ? -1 : 0, .stops_on_signals = true}, &error);
    if (agent != NULL) {
        add_tasks(agent);
        add_workflows(agent);
        pawl_agent_run(agent, &error);
        pawl_agent_free(agent);
    }
    if (error == NULL)
        return 0;
    (void)fprintf(stderr, "%s\n", error->message);
    pawl_error_free(error);
    return 1;
}
