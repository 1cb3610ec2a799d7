#include "cli/project/language.h"

#include "base/version.h"
#include "cli/failure.h"
#include "cli/local/children.h"

const Language LANGUAGES[] = {
    {.name = "node",
     .package = "pawl-" PAWL_VERSION ".tgz",
     .manifest = "package.json",
     .extensions = (const char *const[]){".js", ".mjs", ".cjs", NULL},
     .agent = "pawl-agent",
     .programs = "node_modules/.bin",
     .installer = "npm install",
     .set_up = (const char *const[]){"npm install --no-audit --no-fund", NULL}},
    {.name = "python",
     .package = "pawl-" PAWL_VERSION "-py3-none-any.whl",
     .manifest = "requirements.txt",
     .extensions = (const char *const[]){".py", NULL},
     .agent = "pawl-python-agent",
     .programs = ".venv/bin",
     .installer = "pip install",
     .set_up =
         (const char *const[]){"python3 -m venv .venv",
                               ".venv/bin/pip install --quiet --disable-pip-version-check -r requirements.txt", NULL}},
    {0},
};

char *shared_folder(GError **error)
{
    g_autofree char *program = own_program();
    g_autofree char *programs = g_path_get_dirname(program);
    g_autofree char *built = g_canonicalize_filename("share/pawl", programs);
    g_autofree char *installed = g_canonicalize_filename("../share/pawl", programs);
    if (g_file_test(built, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&built);
    if (g_file_test(installed, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&installed);
    command_failure(error, "%s is missing, which has the SDKs. Install Pawl with `make install` or from its .deb",
                    installed);
    return NULL;
}
