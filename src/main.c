#include "base/secrets.h"
#include "cli/cli.h"
#include "server/sandbox.h"
#include "server/serve.h"

#include <locale.h>
#include <string.h>

int main(int argc, char **argv)
{
    /* All of Pawl's output is UTF-8. GLib would otherwise print its part as ASCII with question marks. */
    setlocale(LC_CTYPE, "C.UTF-8");
    argv = secrets_take_arguments(argc, argv);
    if (argc > 1 && strcmp(argv[1], "serve") == 0)
        return serve_main(argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "sandbox") == 0)
        return sandbox_main(argc - 1, argv + 1);
    return cli_main(argc, argv);
}
