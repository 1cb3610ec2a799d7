/* libFuzzer's entry. The linker makes `chosen_target` one of the targets. */
#include "inputs.h"

#include "base/log.h"

extern const FuzzTarget chosen_target;

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void save_seed(char letter, const void *bytes, size_t size)
{
    g_autoptr(GString) input = g_string_append_len(g_string_new_len(&letter, 1), bytes, (gssize)size);
    g_autofree char *name = g_compute_checksum_for_data(G_CHECKSUM_SHA1, (const guchar *)input->str, input->len);
    g_autofree char *path = g_build_filename(g_getenv("PAWL_FUZZ_CORPUS"), name, NULL);
    GError *error = NULL;
    if (!g_file_set_contents_full(path, input->str, (gssize)input->len, G_FILE_SET_CONTENTS_NONE, 0644, &error))
        g_error("%s", error->message);
}

int LLVMFuzzerInitialize(G_GNUC_UNUSED const int *argc, G_GNUC_UNUSED char ***argv)
{
    log_configure(LOG_ERROR, false);
    if (g_getenv("PAWL_FUZZ_CORPUS") != NULL)
        inputs_visit(&chosen_target, save_seed);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target_run(&chosen_target, bytes, size);
    return 0;
}
