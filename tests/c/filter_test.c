/* The filter language, and the keys and words that every evaluator compares. */
#include "unit.h"

#include "base/containers.h"
#include "base/limits.h"
#include "bpmn/value/json.h"
#include "search/filter/clues.h"
#include "search/filter/parse.h"

#include <math.h>

/* 2027-01-01T00:00:00Z */
#define NOW 1798761600000
#define PICK(random, array) ((array)[g_rand_int_range((random), 0, G_N_ELEMENTS(array))])

static Condition *parse(const char *string, Mistake *mistake, GError **error)
{
    g_autoptr(Text) text = text_from(string);
    return filter_parse(text, NOW, mistake, error);
}

static void describe(GString *out, const Condition *condition)
{
    static const char *const NAMES[] = {"all", "any", "exists", "", "=", "in", "", "<", "<=", ">", ">=", "^", "~"};
    g_string_append_printf(out, "(%s%s", condition->is_negated ? "!" : "", NAMES[condition->test]);
    if (condition->field.name != NULL)
        g_string_append_printf(out, " %s", condition->field.name->data);
    if (condition->operand != NULL)
        filter_put_literal(g_string_append_c(out, ' '), condition->operand);
    for (guint i = 0; condition->choices != NULL && i < condition->choices->len; i++)
        filter_put_literal(g_string_append_c(out, ' '), condition->choices->pdata[i]);
    for (guint i = 0; condition->children != NULL && i < condition->children->len; i++)
        describe(g_string_append_c(out, ' '), condition->children->pdata[i]);
    g_string_append_c(out, ')');
}

static void filters_become_trees(G_GNUC_UNUSED void **state)
{
    static const char *const CASES[][2] = {
        {"\ufeff \r\n", ""},
        {"input.a=1 OR input.b!=2 And NOT input.c<3", " (any (= input.a 1) (all (!= input.b 2) (!< input.c 3)))"},
        {"((input.a >= 1) and (input.b <= -2.5 and not not input.c > 1e2))",
         " (>= input.a 1) (<= input.b -2.5) (> input.c 100.0)"},
        {"not (input.a = true and input.b = null)", " (!all (= input.a true) (= input.b null))"},
        {"'Alice, alice: BERLIN' and result exists", " (exists result) (~ text \"alice\" \"berlin\")"},
        {"input.a not in ('it\\'s \"x\"', \"\\u00e9\\n\\u0000\", 007)",
         " (!in input.a \"it's \\\"x\\\"\" \"é\\n\\u0000\" 7)"},
        {"input.'first name'.\"größe\".x-y.\"0\" starts  with 'a'", " (^ input.\"first name\".größe.x-y.\"0\" \"a\")"},
        {"startedAt > now-1h30m + 5ms", " (> startedAt 2026-12-31T22:30:00.005Z)"},
        {"input.a in (2027-03-01, 2027-03-01T12:00, 2027-03-01t12:00:01.5+02:00, now)",
         " (in input.a 2027-03-01T00:00:00.000Z 2027-03-01T12:00:00.000Z 2027-03-01T10:00:01.500Z "
         "2027-01-01T00:00:00.000Z)"},
        {"task.due < '2027-03-01'", " (< task.due 2027-03-01T00:00:00.000Z)"},
        {"duration > 1.5s and version = 3", " (> duration 1500.0) (= version \"3\")"},
        {"input.a = -0123456789012345678901", " (= input.a -123456789012345678901)"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Condition) filter = parse(CASES[i][0], NULL, &error);
        assert_string_equal(error == NULL ? "" : error->message, "");
        g_autoptr(GString) tree = g_string_new(NULL);
        describe(tree, filter);
        g_autofree char *expected = g_strdup_printf("(all%s)", CASES[i][1]);
        assert_string_equal(tree->str, expected);
    }
}

static void check_mistake(const char *filter, const char *place, const char *advice)
{
    Mistake mistake;
    g_autoptr(GError) error = NULL;
    assert_null(parse(filter, &mistake, &error));
    if (strstr(error->message, advice) == NULL)
        fail_msg("\"%s\" lacks \"%s\"", error->message, advice);
    g_autofree char *marked =
        g_utf8_substring(filter, (glong)mistake.position, (glong)(mistake.position + mistake.length));
    if (place != NULL)
        assert_string_equal(marked, place);
}

static void mistakes_are_pointed_at(G_GNUC_UNUSED void **state)
{
    static const char *const CASES[][3] = {
        {"key = 'ü' and stat = 'failed'", "stat", "position 14: there is no field stat. Did you mean state?"},
        {"wrokflow = 'a'", "wrokflow", "Did you mean workflow?"},
        {"status = 'failed'", "status", "Did you mean state?"},
        {"country = 'DE'", "country", "input.country"},
        {"task.asignee exists", "asignee", "Did you mean assignee?"},
        {"task.colour exists", "colour", "It has id, name"},
        {"variables = 1", "variables", "needs a name"},
        {"state.x = 1", "x", "state has no members"},
        {"input.lines[0] = 1", "[", "no index"},
        {"input.lines.0 = 1", "0", "no index"},
        {"input. = 1", "=", "a name right after the dot"},
        {"key == 'a'", "==", "write = in place of =="},
        {"key like 'a'", "like", "starts with"},
        {"result is null", "is", "exists, not exists"},
        {"key in ()", ")", "at least one value"},
        {"startedAt > today", "today", "expected a time"},
        {"startedAt > 2027-03-01 10:00", "2027-03-01 10:00", "2027-03-01T10:00"},
        {"startedAt > 2027-03-01T10:00 01:00", "2027-03-01T10:00 01:00", "T10:00+01:00. In a URL"},
        {"key starts 'a'", "'", "\"with\""},
        {"key = 'a", "'a", "no closing '"},
        {"key = “a”", "“", "straight quote"},
        {"key = order-17 and id exists", "order-17", "text needs quotes: \"order-17\""},
        {"key = 'c:\\dir'", "\\", "backslash"},
        {"key = '\\ud800'", "'\\ud800'", "not the code of a character"},
        {"key =", "", "expected a value, but it ends here"},
        {"key = null", "null", "not key exists"},
        {"state = 'runing'", "'runing'", "Did you mean \"running\"?"},
        {"kind in ('task', 'x')", "'x'", "one of workflow, task"},
        {"startedAt = 5", "5", "expected a time"},
        {"startedAt > 2027-02-30", "2027-02-30", "is not a time"},
        {"startedAt > now - 2y", "2y", "a duration"},
        {"startedAt > now - 999999w", "now - 999999w", "years 1 to 9999"},
        {"duration > 5min", "5min", "units"},
        {"duration matches 'a'", "matches", "is not text"},
        {"input.a > true", "true", "have an order"},
        {"text = 'a'", "=", "matches"},
        {"'?!'", "'?!'", "no word"},
        {"id exists && key exists", "&&", "write \"and\""},
        {"id exists key exists", "key", "expected \"and\" or \"or\""},
        {"(id exists", "(", "not closed"},
        {"id exists)", ")", "not opened"},
        {"key in ['a']", "[", "round brackets"},
        {"key in ('a' 'b')", "'", "a comma"},
        {"key = '\xff'", "", "UTF-8"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++)
        check_mistake(CASES[i][0], CASES[i][1], CASES[i][2]);
}

static void each_limit_is_exact(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *before, *opening, *middle, *closing;
        size_t most;
        const char *advice;
    } CASES[] = {
        {"", " ", "", "", FILTER_BYTES_MAX, "longer than"},
        {"", "id exists or ", "id exists", "", FILTER_TESTS_MAX - 1, "tests and words"},
        {"", "(", "id exists", ")", 64, "brackets"},
        {"", "not (id exists and ", "id exists", ")", FILTER_DEPTH_MAX, "nested"},
        {"input in (", "1,", "1)", "", FILTER_CHOICES_MAX - 1, "a list"},
        {"key = '", "x", "'", "", KEY_BYTES_MAX, "a string"},
        {"input = ", "9", "", "", INTEGER_DIGITS_MAX, "digits"},
        {"input", ".a", " exists", "", FIELD_DEPTH_MAX, "a path"},
        {"input.", "a", " exists", "", NAME_BYTES_MAX, "a name"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        for (size_t count = CASES[i].most; count <= CASES[i].most + 1; count++) {
            g_autoptr(GString) text = g_string_new(CASES[i].before);
            for (size_t k = 0; k <= 2 * count; k++)
                g_string_append(text, k < count ? CASES[i].opening : k == count ? CASES[i].middle : CASES[i].closing);
            g_autoptr(Condition) filter = parse(text->str, NULL, NULL);
            if (count == CASES[i].most)
                assert_non_null(filter);
            else
                check_mistake(text->str, NULL, CASES[i].advice);
        }
    }
}

static void any_text_is_a_filter_or_has_a_mistake_in_it(G_GNUC_UNUSED void **state)
{
    static const char *const SEEDS[] = {
        "input.a.'b c' = \"é\\u00e9\\n\" and (startedAt > now - 1.5h or not key in ('a', 12))",
        "task.due <= 2027-03-01T12:00:00+01:00 + 1d or '東京 x' and variables.n != -1.5e10",
        "state not in ('failed') and error matches 'a' and result exists and id starts with ''"};
    static const char *const PIECES[] = {"\"", "'", "\\", "(", ")", ".",    ",",   "-",
                                         " ",  "é", "”",  "9", "e", "not ", "\xc3"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int accepted = 0;
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) string = g_string_new(PICK(random, SEEDS));
        for (int edits = g_rand_int_range(random, 1, 4); edits > 0; edits--) {
            int place = g_rand_int_range(random, 0, (int)string->len + 1);
            int size = g_rand_int_range(random, 0, round % 8 == 0 ? 100 : 3);
            g_string_erase(string, place, MIN(size, (int)string->len - place));
            g_string_insert(string, place, g_rand_boolean(random) ? PICK(random, PIECES) : "");
        }
        Mistake mistake = {SIZE_MAX, 0};
        g_autoptr(GError) error = NULL;
        g_autoptr(Condition) filter = parse(string->str, &mistake, &error);
        assert_true((filter == NULL) != (error == NULL));
        accepted += filter != NULL;
        if (error == NULL)
            continue;
        g_autofree char *valid = g_utf8_make_valid(string->str, -1);
        assert_in_range(mistake.position + mistake.length, 0, g_utf8_strlen(valid, -1));
        assert_true(g_utf8_validate(error->message, -1, NULL));
    }
    assert_in_range(accepted, 1000, 19000);
}

static Value *operand_of(const char *literal)
{
    g_autofree char *text = g_strconcat("input = ", literal, NULL);
    g_autoptr(Condition) filter = parse(text, NULL, NULL);
    assert_non_null(filter);
    return value_ref(((Condition *)filter->children->pdata[0])->operand);
}

static void check_order(const Value *a, const Value *b, int order)
{
    g_autoptr(Text) left = scalar_key(a);
    g_autoptr(Text) right = scalar_key(b);
    assert_int_equal(COMPARE(text_compare(left, right), 0), order);
    assert_int_equal(COMPARE(scalar_compare(a, b), 0), order);
    bool is_alike = scalar_type(a) == scalar_type(b);
    assert_int_equal(left->data[0] == right->data[0], is_alike);
    assert_int_equal(test_accepts(&(Condition){.test = OPERATOR_IS, .operand = (Value *)b}, a), order == 0);
    assert_int_equal(test_accepts(&(Condition){.test = OPERATOR_BELOW, .operand = (Value *)b}, a),
                     is_alike && order < 0);
}

static void scalars_have_one_exact_order(G_GNUC_UNUSED void **state)
{
    /* Those in one string are equal. */
    g_auto(GStrv) ranks = g_strsplit(
        "null false true -1e999 -1e300 -100000000000000000001 -1e20|-100000000000000000000 -99999999999999999999 "
        "-9223372036854775809 -9223372036854775808|-9223372036854775808.0 -9007199254740993 -9007199254740992 -1|-1.0 "
        "-0.1 0|-0.0|0.0 5e-324 0.1 1|1.0 1s|1000 9007199254740991 9007199254740992|9007199254740992.0 "
        "9007199254740993 9223372036854775807 9223372036854775808|9223372036854775808.0 9223372036854775809 1e300 "
        "1e999 1969-12-31 now '' '\\u0000' '\\u0000a' '\\u0001' '\\u0002' '1' 'A' 'a' 'a\\u0000' 'ab' 'é' '\\uffff' "
        "'😀'",
        " ", -1);
    g_autoptr(GPtrArray) earlier = value_array_new();
    for (char **rank = ranks; *rank != NULL; rank++) {
        g_auto(GStrv) equals = g_strsplit(*rank, "|", -1);
        guint below = earlier->len;
        for (char **literal = equals; *literal != NULL; literal++) {
            Value *scalar = operand_of(*literal);
            g_ptr_array_add(earlier, scalar);
            for (guint i = 0; i < earlier->len; i++) {
                check_order(earlier->pdata[i], scalar, i < below ? -1 : 0);
                check_order(scalar, earlier->pdata[i], i < below);
            }
        }
    }
}

static Value *random_scalar(GRand *random)
{
    static const char *const LETTERS[] = {"", "\x01", "\x02", "a", "\"", "\\", "é", "😀"};
    int64_t near = (int64_t)((uint64_t)1 << (unsigned)g_rand_int_range(random, 51, 56));
    int64_t whole = (g_rand_boolean(random) ? near : -near) + g_rand_int_range(random, -3, 4);
    g_autoptr(GString) string = g_string_new(NULL);
    switch (g_rand_int_range(random, 0, 6)) {
    case 0:
        return value_whole(VALUE_LONG, whole);
    case 1:
        return value_double((double)whole + 0.5);
    case 2:
        return value_double(ldexp(g_rand_double_range(random, -1, 1), g_rand_int_range(random, -80, 80)));
    case 3:
        g_string_printf(string, "%" PRId64 "%03d", whole, g_rand_int_range(random, 0, 3));
        return operand_of(string->str);
    case 4:
        return value_whole(VALUE_DATE, whole / 1000);
    default:
        for (int left = g_rand_int_range(random, 0, 4); left > 0; left--) {
            const char *letter = PICK(random, LETTERS);
            g_string_append_len(string, letter, (gssize)MAX(strlen(letter), 1));
        }
        return scalar_string(string->str, string->len);
    }
}

static void keys_and_literals_lose_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        g_autoptr(Value) a = random_scalar(random);
        g_autoptr(Value) b = random_scalar(random);
        check_order(a, b, COMPARE(scalar_compare(a, b), 0));
        g_autoptr(Text) key = scalar_key(a);
        assert_true(g_utf8_validate_len(key->data, key->size, NULL));
        g_autoptr(Value) back = key_scalar(key);
        assert_non_null(back);
        check_order(a, back, 0);
        g_autoptr(GString) literal = g_string_new(NULL);
        filter_put_literal(literal, back);
        g_autoptr(Value) spelt = operand_of(literal->str);
        check_order(a, spelt, 0);

        key->data[g_rand_int_range(random, 0, (int)key->size)] = PICK(random, "\1\xff-09afntw");
        g_autoptr(Value) other = key_scalar(key);
        g_autoptr(Text) again = other == NULL ? text_ref(key) : scalar_key(other);
        assert_true(text_equal(again, key));
    }
}

static void a_long_string_is_cut_between_characters(G_GNUC_UNUSED void **state)
{
    g_autoptr(GString) string = g_string_new(NULL);
    while (string->len < 2 * KIB)
        g_string_append(string, "😀");
    g_autoptr(Value) scalar = scalar_string(string->str, string->len);
    g_autoptr(Text) key = scalar_key(scalar);
    assert_true(g_utf8_validate_len(key->data, key->size, NULL));
    assert_in_range(key->size - 1, KEY_STRING_BYTES, KEY_STRING_BYTES + 3);
}

static bool append_word(void *out, const char *word, size_t size)
{
    g_string_append_c(g_string_append_len(out, word, (gssize)size), ' ');
    return true;
}

static void words_are_folded_in_any_script(G_GNUC_UNUSED void **state)
{
    static const char *const CASES[][2] = {
        {"Card_declined: ann@Example.com #42", "card declined ann example com 42 "},
        {"Straße STRASSE ΟΔΟΣ οδος Привет", "strasse strasse οδοσ οδοσ привет "},
        {"Cafe\u0301—CAFÉ😀Ａ１", "café café a1 "},
        {"JR東京駅、西", "jr 東 京 東京 駅 京駅 西 "},
        {"ｶﾞｽ ガス", "ガ ス ガス ガ ス ガス "},
        {"İSTANBUL Işık IŞIK", "istanbul işik işik "},
        {"of 0123456789abcdef0123456789abcdef-12, a-1",
         "of 0123456789abcdef0123456789abcdef 0123456789abcdef0123456789abcdef-12 a 1 "},
        {"नमस्ते 서울", "नमस्ते 서 울 서울 "},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
        g_autoptr(Text) text = text_from(CASES[i][0]);
        g_autoptr(GString) words = g_string_new(NULL);
        visit_words(text, append_word, words);
        assert_string_equal(words->str, CASES[i][1]);
    }
}

static bool check_clue(void *text, const char *word, size_t size)
{
    g_autoptr(Text) wanted = text_new(word, size);
    assert_true(may_have_any_word(fragment_of(text), (const Text *[]){wanted}, 1));
    return true;
}

static void raw_bytes_are_never_ruled_out_for_a_word_that_they_have(G_GNUC_UNUSED void **state)
{
    for (gunichar c = 1; c < 0x20000; c++) {
        if (!g_unichar_validate(c) || !g_unichar_isdefined(c) || g_unichar_get_script(c) == G_UNICODE_SCRIPT_HAN)
            continue;
        char bytes[8] = {'I'};
        g_autoptr(Text) text = text_new(bytes, 1 + (size_t)g_unichar_to_utf8(c, bytes + 1));
        visit_words(text, check_clue, text);
    }
    g_autoptr(Text) word = text_from("berlin");
    g_autoptr(Text) other = text_from("Bern, Kraków, 大阪, Merlin");
    assert_false(may_have_any_word(fragment_of(other), (const Text *[]){word}, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(filters_become_trees),
        cmocka_unit_test(mistakes_are_pointed_at),
        cmocka_unit_test(each_limit_is_exact),
        cmocka_unit_test(any_text_is_a_filter_or_has_a_mistake_in_it),
        cmocka_unit_test(scalars_have_one_exact_order),
        cmocka_unit_test(keys_and_literals_lose_nothing),
        cmocka_unit_test(a_long_string_is_cut_between_characters),
        cmocka_unit_test(words_are_folded_in_any_script),
        cmocka_unit_test(raw_bytes_are_never_ruled_out_for_a_word_that_they_have),
    };
    return cmocka_run_group_tests_name("filter", tests, NULL, NULL);
}
