#include "unit.h"

#include "bpmn/feel/feel.h"
#include "bpmn/value/forms.h"

#include <string.h>

#define NOW INT64_C(1700000000000) /* 2023-11-14T22:13:20Z. */

static const char VARIABLES[] =
    "{\"price\": {\"value\": 19.99}, \"tier\": {\"value\": \"gold\"}, \"odd name\": {\"value\": 1},"
    " \"due\": {\"type\": \"Date\", \"value\": \"2024-02-29T10:00:00.000+0000\"},"
    " \"page\": {\"type\": \"Xml\", \"value\": \"<a/>\"}, \"broken\": {\"value\": \"a\\u0000b\"},"
    " \"order\": {\"type\": \"Json\", \"value\":"
    " \"{\\\"id\\\": 7, \\\"lines\\\": [{\\\"cost\\\": 1.1, \\\"n\\\": 3}, {\\\"cost\\\": 2.2, \\\"n\\\": 1}]}\"}}";

static GArray *variables;

/* The result as JSON, or the error's message. With `tests` it is whether the result passes them. */
static char *outcome(const char *source, const char *tests)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Feel) feel = feel_compile(source, &error);
    g_autoptr(Feel) cell = feel != NULL && tests != NULL ? feel_compile_tests(tests, &error) : NULL;
    if (error != NULL) {
        assert_int_equal(error->code, PAWL_ERROR_BAD_MODEL);
        return g_strconcat("refused: ", error->message, NULL);
    }
    PlainScope plain = plain_scope(variables, NOW);
    FeelRun *run = feel_run_new(&plain.scope);
    g_autoptr(Value) value = feel_run_evaluate(run, feel, &error);
    int place = 0;
    if (value != NULL && cell != NULL)
        feel_run_match(run, cell, value, &place, &error);
    feel_run_free(run);
    if (error != NULL) {
        assert_int_equal(error->code, PAWL_ERROR_PROCESS);
        return g_strconcat("failed: ", error->message, NULL);
    }
    if (cell != NULL)
        return g_strdup(place >= 0 ? "passes" : "does not pass");
    GString *out = g_string_new(NULL);
    value_write_json(out, value);
    return g_string_free(out, false);
}

/* In both, an apostrophe stands for a double quote. */
static void gives(const char *source, const char *json)
{
    g_autofree char *quoted = g_strdelimit(g_strdup(source), "'", '"');
    g_autofree char *found = g_strdelimit(outcome(quoted, NULL), "\"", '\'');
    if (!g_str_equal(found, json))
        fail_msg("%.200s gives %.200s, not %s", source, found, json);
}

static void complains(const char *source, const char *pattern)
{
    g_autofree char *found = outcome(source, NULL);
    if (!g_pattern_match_simple(pattern, found))
        fail_msg("%.200s gives %.200s, not %s", source, found, pattern);
}

static void check_test(const char *input, const char *tests, bool passes)
{
    g_autofree char *quoted_input = g_strdelimit(g_strdup(input), "'", '"');
    g_autofree char *quoted_tests = g_strdelimit(g_strdup(tests), "'", '"');
    g_autofree char *found = outcome(quoted_input, quoted_tests);
    if (!g_str_equal(found, passes ? "passes" : "does not pass"))
        fail_msg("%s against %s: %s", input, tests, found);
}

static void separates(const char *tests, const char *passing, const char *other)
{
    check_test(passing, tests, true);
    check_test(other, tests, false);
}

static void unary_tests_choose_their_inputs(void **state)
{
    (void)state;
    check_test("null", "-", true);
    separates("5", "5.0", "'5'");
    separates("-5, 7", "-5", "5");
    separates("'a', 'b', null", "null", "'c'");
    separates("< 5", "4.99", "5");
    separates(">= 2 * 3", "6", "null");
    separates("!= 4", "5", "4");
    separates("[1..5]", "5", "5.01");
    separates("[1..5)", "1", "5");
    separates("(1..5]", "5", "1");
    separates("]1..5[, ]7..9[", "8", "5");
    separates("['a'..'c']", "'b'", "'d'");
    separates("not('a', 'b')", "null", "'b'");
    separates("not([1..5), 9)", "5", "9");
    separates("not(< 3)", "3", "null");
    separates("not('5')", "'6'", "6");
    separates("not(true)", "false", "true");
    separates("true", "true", "5");
    separates("? > 3 and ? < 5", "4", "5");
    separates("not(? > 6) and ? > 1", "5", "1");
    separates("3 between 1 and ?", "3", "2");
    separates("starts with(?, 'go')", "tier", "null");
    separates("some x in ? satisfies x > 1", "[1, 2]", "[1]");
    separates("order.id", "7", "8");
    separates("order.lines.n", "3", "2");
    separates("[date('2024-01-01')..date('2024-02-29')]", "date(due)", "due");
    separates("> duration('P1D')", "due - date and time('2024-02-28T09:00:00')", "'P2D'");
    check_test("5", "price > 10", true);
    check_test("5", "price > 20", false);
}

static void numbers_are_decimal(void **state)
{
    (void)state;
    gives("0.1 + 0.2 = 0.3", "true");
    gives("price * 3", "59.97");
    gives("[2 / 3 * 3, 10 / 4, 1 / 0, 10 - 2 - 3, -2 ** 2, 2 ** -1, 4 ** 0.5]", "[2,2.5,null,5,4,0.5,2]");
    gives("string(1 / 3)", "'0.3333333333333333333333333333333333'");
    gives("string(1.05 ** 10)", "'1.62889462677744140625'");
    gives("string(decimal(10.5, 2))", "'10.50'");
    gives("string(1e34 + 0.5) + ' ' + string(1e33 + 1.5)",
          "'1.000000000000000000000000000000000E+34 1000000000000000000000000000000002'");
    gives("string(9999999999999999999999999999999999 * 0.3333333333333333333333333333333333)",
          "'3333333333333333333333333333333333'");
    gives("9223372036854775806 + 1", "9223372036854775807");
    gives("[decimal(2.5, 0), decimal(3.5, 0), decimal(2.5, 0, 'HALF_UP'), decimal(1250, -2)]", "[2,4,3,1200]");
    gives("[floor(-1.56, 1), ceiling(1.2), round up(-5.1, 0), round down(5.9, 0)]", "[-1.6,2,-6,5]");
    gives("[round half up(-5.5, 0), round half down(5.5, 0), modulo(-12, 5), modulo(10.1, 4.5)]", "[-6,5,3,1.1]");
    gives("[abs(-2), sqrt(16), sqrt(-1), log(1), exp(0), odd(-3), even(2.5)]", "[2,4,null,0,1,true,false]");
    gives("[number('1 000,5', ' ', ','), number('1e3'), number('x')]", "[1000.5,1000,null]");
    gives("[sum(1, 2), sum([]), sum([1, null]), product([2, 3]), mean([1, 2]), median([8, 1, 2])]",
          "[3,null,null,6,1.5,2]");
    gives("[stddev([2, 4, 6]), mode([6, 1, 9, 6, 1]), min(3, 1), max(['a', 'b']), min([1, 'a'])]",
          "[2,[1,6],1,'b',null]");
    gives("10 ** 10000", "null");
}

static void decimal_arithmetic_agrees_with_whole_cents(void **state)
{
    (void)state;
    GRand *random = g_rand_new_with_seed(1);
    for (int i = 0; i < 1000; i++) {
        int64_t a = g_rand_int_range(random, -2000000, 2000000);
        int64_t b = g_rand_int_range(random, 1, 2000000);
        g_autofree char *source = g_strdup_printf("{a: %" PRId64 " / 100, b: %" PRId64
                                                  " / 100, r: [(a + b) * 100, a * b * 10000, round down(a / b, 0),"
                                                  " a * b * b * b / (b * b) / b = a, a < b]}.r",
                                                  a, b);
        g_autofree char *expected = g_strdup_printf("[%" PRId64 ",%" PRId64 ",%" PRId64 ",true,%s]", a + b, a * b,
                                                    a / b, a < b ? "true" : "false");
        gives(source, expected);
    }
    g_rand_free(random);
}

static void logic_has_three_values(void **state)
{
    (void)state;
    gives("[true and null, false and null, true or 1, false or null, not(null)]", "[null,false,true,null,null]");
    gives("[1 = null, 1 != null, null = null, 1 = 'a', null < 1, 'a' + 1, missing]",
          "[false,true,true,null,null,null,null]");
    gives("[if null then 1 else 2, 5 between 1 and 5, 5 between 1 and 'a']", "[2,true,null]");
    gives("[5 in (1, 5), 5 in [1..5), 5 in > 1, 5 in [1, 5] and true, 5 in (? > 6)]", "[true,false,true,true,false]");
    gives("[some x in [1, null] satisfies x > 1, every x in [] satisfies false]", "[null,true]");
    gives("[all([true, null]), all(false, null), any([true, null]), any([])]", "[null,false,true,false]");
    gives("[1 instance of number, null instance of Any, due instance of date and time]", "[true,false,true]");
    gives("[is defined(missing), get or else(missing, 1), assert(2, true)]", "[false,1,2]");
}

static void lists_and_contexts(void **state)
{
    (void)state;
    gives("[[1, 2, 3][1], [1, 2, 3][-1], [1, 2, 3][0], [1][2], [1, 2, 3][item > 1], [][1]]",
          "[1,3,null,null,[2,3],null]");
    gives("order.lines[cost > 2][1].n", "1");
    gives("sum(for line in order.lines return line.cost * line.n)", "5.5");
    gives("for x in 2..1, y in [10, 20] return x * y", "[20,40,10,20]");
    gives("for i in 1..4 return if i = 1 then 1 else partial[-1] * i", "[1,2,6,24]");
    gives("{a: `odd name`, b c: a + 1, 'd': `b c` /* so */ + 1} // and so", "{'a':1,'b c':2,'d':3}");
    gives("{count: 3, r: count([1]) + count}.r", "4");
    gives("{f: function(n) if n < 2 then 1 else n * f(n - 1), r: [f(5), f(n: 3)]}.r", "[120,6]");
    gives("(for i in 1..2 return {f: function() i})[1].f()", "1");
    gives("[{a: 1, b: [2]} = {b: [2.0], a: 1}, [1] = [1, 2]]", "[true,false]");
    gives("[sublist([1, 2, 3], -2, 1), append([1], 2), concatenate([1], [2]), reverse([1, 2])]",
          "[[2],[1,2],[1,2],[2,1]]");
    gives("[insert before([1, 3], 2, 2), remove([1, 2], 1), index of([1, 2, 2], 2)]", "[[1,2,3],[2],[2,3]]");
    gives("[union([1, 2], [2.0, 3]), duplicate values([{a: 1}, 2, {a: 1}]), flatten([[1, [2]]])]",
          "[[1,2,3],[{'a':1}],[1,2]]");
    gives("[list contains([null], null), is empty([]), partition([1, 2, 3], 2)]", "[true,true,[[1,2],[3]]]");
    gives("sort(precedes: function(a, b) a > b, list: [1, 3, 2])", "[3,2,1]");
    gives("count(distinct values(for i in 1..20000 return modulo(i, 5000)))", "5000");
    gives("[get value(order, 'id'), get value({a: {b: 1}}, ['a', 'b']), get entries({a: 1})]",
          "[7,1,[{'key':'a','value':1}]]");
    gives("[context put({a: {b: 1}}, ['a', 'c'], 2), context merge({a: 1}, {a: 2})]", "[{'a':{'b':1,'c':2}},{'a':2}]");
    gives("context(for i in 1..50 return {key: 'k' + string(i), value: i}).k42", "42");
    gives("[before([1..5), 5), meets([1..5], [5..9]), overlaps([1..5), [5..9]), during(2, [1..3])]",
          "[true,true,false,true]");
}

static void strings(void **state)
{
    (void)state;
    gives("[substring('größer', 3, 2), substring('abc', -1), string length('é'), upper case('é')]", "['öß','c',1,'É']");
    gives("[substring before('a-b', '-'), substring after('a-b', '-'), trim(' a '), to base64('a')]",
          "['a','b','a','YQ==']");
    gives("[contains(tier, 'ol'), ends with(tier, 'old'), is blank(' '), contains(tier, null)]",
          "[true,true,true,null]");
    gives("[string join(['a', null, 'b'], ','), string([1, null, {a: true}])]", "['a,b','[1, null, {a:true}]']");
    gives("[string length(broken), upper case(broken), 'a\\nb']", "[3,'A\\u0000B','a\\nb']");
    gives("[matches('ABC', 'b', 'i'), matches('ab', '^b'), matches('a', '('), matches('a', 'a', 'q')]",
          "[true,false,null,null]");
    gives("[replace('a b', '(\\w) (\\w)', '$2$1\\$'), replace('éé', '', '-'), replace('a', 'a', '$1')]",
          "['ba$','-é-é-',null]");
    gives("[split('a;b;;', ';'), extract('a1b22', '\\d+')]", "[['a','b','',''],['1','22']]");
    gives("count(split(string join(for i in 1..50000 return 'ab,'), ','))", "50001");
}

static void dates_times_and_durations(void **state)
{
    (void)state;
    gives("[date(2020, 1, 31) + @'P1M', date('2020-02-30'), @'2020-03-01' - @'2020-01-01']",
          "['2020-02-29',null,'P60D']");
    gives("[due.year, due.weekday, due.hour, day of week(due), week of year(@'2021-01-01')]",
          "[2024,4,11,'Thursday',53]");
    gives("[month of year(due), day of year(due), last day of month(@'2023-02-01')]", "['February',60,'2023-02-28']");
    gives("due + duration('P1Y')", "'2025-02-28T11:00:00.000+0100'");
    gives("[string(now()), today()]", "['2023-11-14T23:13:20+01:00','2023-11-14']");
    gives("string(@'2020-03-07T10:00:00@America/New_York' + @'P1D')", "'2020-03-08T11:00:00@America/New_York'");
    gives("string(date and time(@'2020-01-01T10:00:00Z', 'Asia/Tokyo'))", "'2020-01-01T19:00:00@Asia/Tokyo'");
    gives("string(date and time(@'1960-01-01', time(10, 0, 1.5, @'-PT5H')))", "'1960-01-01T10:00:01.5-05:00'");
    gives("[@'2020-01-01T10:00:00Z' = @'2020-01-01T11:00:00+01:00', due < now()]", "[true,null]");
    gives("[time('23:00:00') + @'PT2H', @'10:00:00' - @'11:00:00', @'10:00:00+02:00'.time offset]",
          "['01:00:00','-PT1H','PT2H']");
    gives("[@'PT36H'.days, @'PT36H'.hours, @'P14M'.months, @'P1D' / @'PT1H', @'P1D' * 1.5]", "[1,12,2,24,'P1DT12H']");
    gives("years and months duration(@'2000-02-29', @'2021-02-28')", "'P20Y11M'");
    gives("[@'9999-12-31' + @'P1D', @'0001-01-01' - @'P1M', @'P1Y' > @'P1D', duration('P1Y1D')]",
          "[null,null,null,null]");
}

static char *repeated(const char *piece, int times, const char *end)
{
    GString *out = g_string_new(NULL);
    for (int i = 0; i < times; i++)
        g_string_append(out, piece);
    return g_string_free(g_string_append(out, end), false);
}

static void bad_text_is_refused_with_its_place(void **state)
{
    (void)state;
    complains("1 +\n  lower cas(tier)", "refused: unknown function 'lower cas', at line 2, column 3 *");
    complains("order.getId()", "refused: unknown function 'getId', at line 1, column 7 *");
    complains("abs(1, 2)", "refused: these arguments do not fit abs(number) *");
    complains("substring(text: tier, start position: 1)", "refused: these arguments do not fit *");
    complains("\"é\" 2", "refused: expected an operator or the end but found '2', at line 1, column 5 *");
    complains("'a'", "refused: *double quotes*");
    complains("a == 1", "refused: *one '='*");
    complains("\"a", "refused: this string is not closed*");
    complains("1 /* a", "refused: this comment is not closed*");
    complains("if a then b", "refused: expected 'else' but found the end*");
    complains("> 1 and < 9", "refused: a unary test stands where a value is needed*");
    complains("? > 1", "refused: expected a value*");
    complains("@\"2020-13-01\"", "refused: this is not a date*");
    complains("1 instance of integer", "refused: expected a type*");
    complains("", "refused: expected a value but found the end*");
    const char *const pieces[] = {"(", "[", "-", "1+", "{a:", "abs(", "if ", "]", "a."};
    for (size_t i = 0; i < G_N_ELEMENTS(pieces); i++) {
        g_autofree char *deep = repeated(pieces[i], 5000, "1");
        complains(deep, "refused: this is nested more than 256 deep*");
    }
    g_autofree char *huge = repeated(" ", 300000, "1");
    complains(huge, "refused: the FEEL text is over 256 KiB");
}

static void evaluation_has_a_budget(void **state)
{
    (void)state;
    complains("{s: string join(for i in 1..9999 return \"abc\"), r: every i in 1..9999 satisfies s = s}",
              "failed: *steps");
    complains("matches(string join(for i in 1..99999 return \"a\") + \"!b\", \"a*+b\")", "failed: *steps");
    complains("for i in 1..99 return if i = 1 then \"ab\" else partial[-1] + partial[-1]", "failed: *MiB of memory");
    complains("{f: function(n) f(n + 1), r: f(1)}.r", "failed: *nested more than 1000 deep");
    complains("(for i in 1..2000 return [partial[-1]])[-1]", "failed: *nested more than 1000 deep");
    complains("assert(1, false, \"no price\")", "failed: Assertion failure: no price");
    complains("page.a", "failed: FEEL cannot read 'a' from this Xml value");
    complains("function(a) a", "failed: a function cannot be part of a result");
    complains("1e400", "failed: 1E+400 is too large for a Double");
}

/* Each built-in and operator takes any values at all, and gives a value or a plain failure. */
static void any_arguments_are_safe(void **state)
{
    (void)state;
    g_auto(GStrv) functions = g_strsplit(
        "substring|substring after|string join|replace|split|number|decimal|floor|modulo|sublist|insert before|remove|"
        "partition|sort|union|median|mode|stddev|min|date|time|date and time|duration|years and months duration|"
        "last day of month|context|context put|context merge|get value|before|includes|string|abs|append|flatten",
        "|", -1);
    g_auto(GStrv) values = g_strsplit(
        "null|0|-1|2|2147483647|-2147483648|1e6000|1e-6000|0.5|\"\"|\"é\"|\"$\"|\"UTC\"|broken|page|order|[]|[1, "
        "2]|[\"a\"]|"
        "[{}]|{}|[1..2]|@\"9999-12-31\"|@\"0001-01-01T00:00:00+18:00\"|@\"23:59:59@Asia/Tokyo\"|@\"-P9999Y\"|"
        "@\"P3000000D\"|(function(a, b) true)",
        "|", -1);
    const char *const operators[] = {"+", "-", "*", "/", "**", "<", "=", "in"};
    GRand *random = g_rand_new_with_seed(2);
    int evaluated = 0;
    for (int i = 0; i < 20000; i++) {
        const char *separator = i % 3 == 0 ? operators[g_rand_int(random) % G_N_ELEMENTS(operators)] : ",";
        g_autoptr(GString) source =
            g_string_new(i % 3 == 0 ? "string" : functions[g_rand_int(random) % g_strv_length(functions)]);
        for (int j = 0, count = i % 3 == 0 ? 2 : g_rand_int_range(random, 1, 4); j < count; j++)
            g_string_append_printf(source, " %s %s", j == 0 ? "(" : separator,
                                   values[g_rand_int(random) % g_strv_length(values)]);
        g_autofree char *found = outcome(g_string_append_c(source, ')')->str, NULL);
        assert_true(g_utf8_validate(found, -1, NULL));
        evaluated += !g_str_has_prefix(found, "refused");
    }
    assert_true(evaluated > 10000);
    g_rand_free(random);
}

int main(void)
{
    g_setenv("TZ", "Europe/Paris", true);
    variables = variables_from_typed((Fragment){VARIABLES, strlen(VARIABLES)}, NULL);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unary_tests_choose_their_inputs),
        cmocka_unit_test(numbers_are_decimal),
        cmocka_unit_test(decimal_arithmetic_agrees_with_whole_cents),
        cmocka_unit_test(logic_has_three_values),
        cmocka_unit_test(lists_and_contexts),
        cmocka_unit_test(strings),
        cmocka_unit_test(dates_times_and_durations),
        cmocka_unit_test(bad_text_is_refused_with_its_place),
        cmocka_unit_test(evaluation_has_a_budget),
        cmocka_unit_test(any_arguments_are_safe),
    };
    int failures = cmocka_run_group_tests_name("feel", tests, NULL, NULL);
    g_array_unref(variables);
    return failures;
}
