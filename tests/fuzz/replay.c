/* Runs every kept input through its target, with no fuzzer. The last line before a crash names the target. */
#include "inputs.h"

#include "base/log.h"

static const FuzzTarget *const TARGETS[] = {&frames_target, &records_target, &bpmn_target,    &juel_target,
                                            &feel_target,   &cron_target,    &filters_target, &cql_target};

static GPtrArray *inputs;

static void keep(char letter, const void *bytes, size_t size)
{
    g_autoptr(GString) input = g_string_append_len(g_string_new_len(&letter, 1), bytes, (gssize)size);
    g_ptr_array_add(inputs, text_new(input->str, input->len));
}

static void replay(const FuzzTarget *target)
{
    inputs = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    inputs_visit(target, keep);
    g_printerr("%s: %u inputs\n", target->name, inputs->len);
    bool has_input[UINT8_MAX + 1] = {false};
    for (guint i = 0; i < inputs->len; i++) {
        const Text *input = inputs->pdata[i];
        if (!target_run(target, input->data, input->size))
            g_error("%s has no parser \"%c\"", target->name, input->data[0]);
        has_input[(uint8_t)input->data[0]] = true;
    }
    for (const Parser *parser = target->parsers; parser->letter != 0; parser++) {
        if (!has_input[(uint8_t)parser->letter])
            g_error("%s has no input for its parser \"%c\"", target->name, parser->letter);
    }
    g_ptr_array_unref(inputs);
}

int main(void)
{
    log_configure(LOG_ERROR, false);
    for (size_t i = 0; i < G_N_ELEMENTS(TARGETS); i++)
        replay(TARGETS[i]);
    return 0;
}
