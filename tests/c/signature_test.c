#include "unit.h"

#include "core/signature.h"

static void what_differs_between_instances_is_masked(G_GNUC_UNUSED void **state)
{
    static const char *const CASES[][2] = {
        {"order 17 of ann@example.com failed", "order # of # failed"},
        {"no deadbeef, cus_QwErTyUiOpAsDf or CustomerAccount: ECONNREFUSED", "no #, # or CustomerAccount:ECONNREFUSED"},
        {"No customer \"abc\" or 'x y', and it isn't Ann's", "No customer # or #, and it isn't Ann's"},
        {"Cannot read properties of null (reading 'total')", "Cannot read properties of null (reading 'total')"},
        {"GET https://pay.example/u/alice?x failed", "GET https://pay.example# failed"},
        {"ENOENT open /up/alice.pdf", "ENOENT open #"},
        {"User al ice not found, nor al iceberg", "User # not found, nor al iceberg"},
        {"\n\n  Validation failed:\r\n  name is missing\r\nmore", "Validation failed:name is missing"},
        {"an \"open quotation\nends\" nowhere", "an \"open quotation"},
        {"caf\xc3\xa9\x1f closed", "caf\xc3\xa9 closed"},
        {"", ""},
    };
    g_autoptr(Text) key = text_from("al ice");
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(Text) message = text_from(CASES[i][0]);
        g_autoptr(Text) signature = incident_signature(message, key);
        assert_string_equal(signature->data, CASES[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_differs_between_instances_is_masked)};
    return cmocka_run_group_tests_name("signature", tests, NULL, NULL);
}
