/* Whatever passes for a value must be readable by Jansson, which reads it later. */
#include "api/input.h"
#include "api/json_check.h"
#include "unit.h"

static void assert_same_verdict(const char *bytes, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *exact = g_memdup2(bytes, size);
    json_auto_t *tree = memchr(bytes, '\0', size) == NULL ? json_loadb(bytes, size, JSON_READ_FLAGS, NULL) : NULL;
    if (input_check_json("it", exact, size, &error) != (tree != NULL)) {
        g_autofree char *text = g_strndup(bytes, size);
        print_error("%s\n", text);
        assert_true(false);
    }
}

static void random_texts_get_janssons_verdict(G_GNUC_UNUSED void **state)
{
    g_auto(GStrv) parts = g_strsplit(
        "[|]|{|}|,|:|\"|\"a\"|\"a\":|0|1|25|309|999|-|+|.|e|E|e+|1e| |\n|\t|\f|true|null|nul|NaN|Infinity|0x1|"
        "\\|\\\\|\\n|\\x|\\u|\\u0000|\\u00e9|\\ud83d|\\uDE00|é|\xff|\xed\xa0\x80|\x7f|\x01|'|/**/|\xc2\xa0",
        "|", -1);
    static const char *const FRAMES[][2] = {{"", ""},         {"[", "]"},    {"\"", "\""},
                                            {"{\"", "\":1}"}, {"[1", ",2]"}, {"{\"a\":", "}"}};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t round = 0; round < 100000; round++) {
        const char *const *frame = FRAMES[round % G_N_ELEMENTS(FRAMES)];
        g_string_assign(text, frame[0]);
        for (int left = g_rand_int_range(random, 1, 5); left > 0; left--)
            g_string_append(text, parts[g_rand_int_range(random, 0, (int)g_strv_length(parts))]);
        g_string_append(text, frame[1]);
        assert_same_verdict(text->str, text->len);
    }
    assert_same_verdict("1\0", 2);
}

static void try_sequels(GString *text, int tokens_left)
{
    static const char *const TOKENS[] = {"[", "]", "{", "}", ",", ":", "\"a\"", "1 ", "\n"};
    static const char *const ENDINGS[] = {"", "]", "}", ":1}", "]:1}", "}:1}", "1]", "1}", "]]", "]}", "}]", "}}"};
    size_t size = text->len;
    for (size_t i = 0; i < G_N_ELEMENTS(ENDINGS); i++) {
        g_string_append(g_string_truncate(text, size), ENDINGS[i]);
        if (text->len > 0 && json_is_surely_valid(text->str, text->len))
            assert_same_verdict(text->str, text->len);
    }
    for (size_t i = 0; tokens_left > 0 && i < G_N_ELEMENTS(TOKENS); i++)
        try_sequels(g_string_append(g_string_truncate(text, size), TOKENS[i]), tokens_left - 1);
}

static void every_short_structure_gets_janssons_verdict(G_GNUC_UNUSED void **state)
{
    static const char *const BEGINNINGS[] = {"", "{", "[", "{{", "{\"a\":1,", "[1,"};
    for (size_t i = 0; i < G_N_ELEMENTS(BEGINNINGS); i++) {
        g_autoptr(GString) text = g_string_new(BEGINNINGS[i]);
        try_sequels(text, 4);
    }
}

static void limits_are_janssons(G_GNUC_UNUSED void **state)
{
    for (size_t size = 190; size < 320; size++) {
        g_autofree char *digits = g_strnfill(size, '9');
        g_autofree char *scaled = g_strdup_printf("[%*s%se99]", (int)size % 3, "", digits);
        assert_same_verdict(digits, size);
        assert_same_verdict(scaled, strlen(scaled));
    }
    for (size_t depth = JSON_PARSER_MAX_DEPTH - 2; depth < JSON_PARSER_MAX_DEPTH + 2; depth++) {
        g_autofree char *nested = g_strnfill(2 * depth, ']');
        assert_same_verdict(memset(nested, '[', depth), 2 * depth);
    }
}

static void usual_values_need_no_tree(G_GNUC_UNUSED void **state)
{
    static const char ORDER[] =
        "{\"id\": \"123e4567-e89b-12d3-a456-42661417e400\", \"total\": 1.5e10, \"at\": [-0, null],"
        " \"note\": \"Zürich\\n\\u00e9 \\\\ud\"}";
    assert_true(json_is_surely_valid(ORDER, strlen(ORDER)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_texts_get_janssons_verdict),
        cmocka_unit_test(every_short_structure_gets_janssons_verdict),
        cmocka_unit_test(limits_are_janssons),
        cmocka_unit_test(usual_values_need_no_tree),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
