#include "unit.h"

#include "base/limits.h"
#include "bpmn/value/forms.h"

#include <math.h>

/* Tests write JSON with ' for ". */
static char *json(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

static Fragment whole(const char *text)
{
    return (Fragment){text, strlen(text)};
}

static Value *from_plain(const char *text)
{
    g_autofree char *source = json(text);
    return value_from_plain(whole(source));
}

static void assert_json(const GString *actual, const char *expected)
{
    g_autofree char *wanted = json(expected);
    assert_string_equal(actual->str, wanted);
}

static Value *stored_and_loaded(const Value *value)
{
    g_autoptr(Text) stored = value_store(value);
    Value *loaded = value_load(stored);
    assert_non_null(loaded);
    return loaded;
}

static void assert_typed(const char *input, bool deserializes, const char *expected)
{
    g_autofree char *source = json(input);
    g_autoptr(GError) error = NULL;
    g_autoptr(Value) value = value_from_typed(whole(source), &error);
    if (value == NULL)
        fail_msg("%s: %s", input, error->message);
    g_autoptr(Value) loaded = stored_and_loaded(value);
    g_autoptr(GString) out = g_string_new(NULL);
    value_write_typed(out, loaded, deserializes);
    assert_json(out, expected);
}

static void scalars_take_their_types(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"'value':5", "'Integer','value':5"},
        {"'value':-2147483649", "'Long','value':-2147483649"},
        {"'value':5.0", "'Double','value':5.0"},
        {"'value':'a\\né\\u0000\\u00e9'", "'String','value':'a\\né\\u0000é'"},
        {"'value':true,'type':null", "'Boolean','value':true"},
        {"", "'Null','value':null"},
        {"'type':'long','value':9223372036854775807", "'Long','value':9223372036854775807"},
        {"'type':'Long','value':'-9223372036854775808'", "'Long','value':-9223372036854775808"},
        {"'type':'Short','value':'42'", "'Short','value':42"},
        {"'type':'String','value':5", "'String','value':'5'"},
        {"'type':'Boolean','value':'false'", "'Boolean','value':false"},
        {"'type':'Double','value':5", "'Double','value':5.0"},
        {"'type':'Double','value':0.1", "'Double','value':0.1"},
        {"'type':'Double','value':-0.001", "'Double','value':-0.001"},
        {"'type':'Double','value':0.0001", "'Double','value':1.0E-4"},
        {"'type':'Double','value':1234500", "'Double','value':1234500.0"},
        {"'type':'Double','value':12345678.9", "'Double','value':1.23456789E7"},
        {"'type':'Double','value':0", "'Double','value':0.0"},
        {"'type':'Double','value':'NaN'", "'Double','value':'NaN'"},
        {"'type':'Integer'", "'Integer','value':null"},
        {"'type':'Json','value':null", "'Json','value':null"},
        {"'type':'Date','value':'2015-10-22T15:01:27.007+0000'", "'Date','value':'2015-10-22T17:01:27.007+0200'"},
        {"'type':'Date','value':'1969-12-31T22:59:59.999Z'", "'Date','value':'1969-12-31T23:59:59.999+0100'"},
        {"'type':'Bytes','value':'AP8'", "'Bytes','value':'AP8='"},
        {"'type':'Bytes','value':''", "'Bytes','value':''"},
        {"'type':'Xml','value':'<a/>'", "'Xml','value':'<a/>'"},
        {"'type':'Json','value':'[1.10, 12345678901234567890123]'", "'Json','value':'[1.10, 12345678901234567890123]'"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *input = g_strdup_printf("{%s}", cases[i][0]);
        g_autofree char *expected = g_strdup_printf("'type':%s,'valueInfo':{}", cases[i][1]);
        assert_typed(input, true, expected);
    }
}

static void value_info_is_kept(G_GNUC_UNUSED void **state)
{
    const char *order = "{'type':'Object','value':'{\\'n\\': 1.50}',"
                        "'valueInfo':{'objectTypeName':'Order','serializationDataFormat':'application/json'}}";
    assert_typed(order, true,
                 "'type':'Object','value':{'n': 1.50},"
                 "'valueInfo':{'objectTypeName':'Order','serializationDataFormat':'application/json'}");
    assert_typed("{'value':[1, 'a']}", false,
                 "'type':'Object','value':'[1, \\'a\\']',"
                 "'valueInfo':{'objectTypeName':'java.util.ArrayList','serializationDataFormat':'application/json'}");
    assert_typed("{'type':'File','value':'aGk=','valueInfo':{'filename':'a.txt','encoding':'UTF-8','transient':true}}",
                 true,
                 "'type':'File','value':null,'valueInfo':{'filename':'a.txt','encoding':'UTF-8','transient':true}");
    assert_typed("{'value':true,'valueInfo':{'transient':true}}", true,
                 "'type':'Boolean','value':true,'valueInfo':{'transient':true}");
}

static void bad_values_are_refused_by_name(G_GNUC_UNUSED void **state)
{
    static const char *const cases[][2] = {
        {"5", "must be an object"},
        {"{'type':'STRING'}", "Unsupported value type 'STRING'"},
        {"{'type':''}", "Unsupported value type"},
        {"{'type':'Short','value':32768}", "Cannot convert value '32768'"},
        {"{'type':'Integer','value':1.5}", "Cannot convert value '1.5'"},
        {"{'type':'Long','value':9223372036854775808}", "Cannot convert"},
        {"{'type':'Double','value':'0x10'}", "Cannot convert"},
        {"{'type':'Boolean','value':'yes'}", "Cannot convert"},
        {"{'type':'Date','value':'2015-10-22'}", "write a date as"},
        {"{'type':'Bytes','value':'#'}", "Cannot convert"},
        {"{'type':'Json','value':{}}", "Must provide 'null' or String value"},
        {"{'type':'Json','value':'{'}", "not JSON"},
        {"{'type':'File','value':'aGk='}", "filename"},
        {"{'type':'Object','value':'rO0A','valueInfo':{'objectTypeName':'A',"
         "'serializationDataFormat':'application/x-java-serialized-object'}}",
         "Java serialization"},
        {"{'type':'Object','value':'1','valueInfo':{'serializationDataFormat':'application/json'}}", "objectTypeName"},
        {"{'value':1,'valueInfo':{'transient':'yes'}}", "transient"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *input = g_strdup_printf("{'good':{'value':1},'bad':%s}", cases[i][0]);
        g_autoptr(GError) error = NULL;
        assert_null(variables_from_typed(whole(g_strdelimit(input, "'", '"')), &error));
        assert_int_equal(error->code, PAWL_ERROR_INVALID);
        if (!g_str_has_prefix(error->message, "variable 'bad': ") || strstr(error->message, cases[i][1]) == NULL)
            fail_msg("%s: %s", cases[i][0], error->message);
    }
}

static void plain_values_come_back_as_they_went(G_GNUC_UNUSED void **state)
{
    g_autofree char *source =
        json("{'at':{'$pawl':'Date','value':'2020-02-29T01:02:03.004Z'},'raw':{'$pawl':'Buffer','value':'AP8='},"
             "'id':{'$pawl':'BigInt','value':'9007199254740993'},'far':{'$pawl':'number','value':'-Infinity'},"
             "'huge':123456789012345678901234567890,'order':{'total': 1.10},'set':{'$pawl':'Set','value':[]}}");
    static const ValueType types[] = {VALUE_DATE,   VALUE_BYTES,  VALUE_LONG,  VALUE_DOUBLE,
                                      VALUE_OBJECT, VALUE_OBJECT, VALUE_OBJECT};
    g_autoptr(GArray) variables = variables_from_plain(whole(source));
    assert_int_equal(variables->len, G_N_ELEMENTS(types));
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        assert_int_equal(value_type(g_array_index(variables, NamedValue, i).value), types[i]);
    g_autoptr(Text) written = variables_to_plain(variables);
    assert_string_equal(written->data, source);
}

static void values_compare_by_what_they_hold(G_GNUC_UNUSED void **state)
{
    enum {
        UNEQUAL = 2,
        EQUAL_UNORDERED
    };
    static const struct {
        const char *a;
        const char *b;
        int outcome;
    } cases[] = {
        {"5", "5.0", 0},
        {"9007199254740993", "9007199254740992.0", 1},
        {"9223372036854775807", "9223372036854775808.0", -1},
        {"'a'", "'ab'", -1},
        {"'5'", "5", UNEQUAL},
        {"null", "0", UNEQUAL},
        {"null", "null", EQUAL_UNORDERED},
        {"{'a':[1],'b':2}", "{'b':2.0, 'a':[1]}", EQUAL_UNORDERED},
        {"{'a':[1]}", "{'a':[2]}", UNEQUAL},
        {"[]", "{}", UNEQUAL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Value) a = from_plain(cases[i].a);
        g_autoptr(Value) b = from_plain(cases[i].b);
        int order;
        int outcome = value_compare(a, b, &order) ? order : value_equal(a, b) ? EQUAL_UNORDERED : UNEQUAL;
        assert_int_equal(outcome, cases[i].outcome);
        assert_int_equal(value_equal(b, a), outcome == 0 || outcome == EQUAL_UNORDERED);
    }
}

static void the_stored_form_never_changes(G_GNUC_UNUSED void **state)
{
    static const char stored[] = "\x1e\x09\x20\x23\x41\x02\x04\x81\x01\x05\0\0\0\0\0\0\xf8\x3f\x06\x03hi"
                                 "\x09\x02x\x02n\0\0\x0c\x03[]\0\0\x1f\x01\x02k\x07\xd0\x0f";
    g_autoptr(Text) bytes = text_new(stored, sizeof stored - 1);
    g_autoptr(Value) value = value_load(bytes);
    g_autoptr(GString) out = g_string_new(NULL);
    value_write_plain(out, value);
    assert_json(out, "[null,null,true,-65,1.5,'hi',{'filename':'n','content':{'$pawl':'Buffer','value':'eA=='}},[],"
                     "{'k':{'$pawl':'Date','value':'1970-01-01T00:00:01.000Z'}}]");
    g_autoptr(Text) again = value_store(value);
    assert_true(text_equal(again, bytes));
}

static int64_t random_whole(GRand *random)
{
    return (int64_t)((uint64_t)g_rand_int(random) << 32 | g_rand_int(random));
}

static Value *random_value(GRand *random, int depth)
{
    g_autoptr(Text) text = text_printf("[%u]", g_rand_int(random));
    int kind = g_rand_int_range(random, 0, depth < 3 ? 9 : 6);
    if (kind == 0)
        return value_null_of(g_rand_int_range(random, VALUE_NULL, VALUE_OBJECT + 1));
    if (kind <= 2)
        return value_whole(kind == 1 ? VALUE_LONG : VALUE_DATE,
                           random_whole(random) >> g_rand_int_range(random, 0, 64));
    if (kind == 3)
        return value_double(g_rand_double(random));
    if (kind <= 5)
        return value_document(kind == 4 ? VALUE_STRING : VALUE_JSON, text);
    if (kind == 6) {
        GArray *members = variables_new();
        variables_add(members, text, random_value(random, depth + 1));
        return value_map(members);
    }
    GPtrArray *items = value_array_new();
    for (int left = g_rand_int_range(random, 0, 5); left > 0; left--)
        g_ptr_array_add(items, random_value(random, depth + 1));
    return value_list(items);
}

static void any_value_survives_storage_and_damage_is_noticed(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int i = 0; i < 2000; i++) {
        g_autoptr(Value) value = random_value(random, 0);
        g_autoptr(Value) loaded = stored_and_loaded(value);
        assert_int_equal(value_type(loaded), value_type(value));
        assert_true(value_equal(value, loaded));

        g_autoptr(Text) stored = value_store(value);
        g_autoptr(Text) cut = text_new(stored->data, g_rand_int(random) % stored->size);
        assert_null(value_load(cut));
        stored->data[g_rand_int(random) % stored->size] = (char)g_rand_int(random);
        value_unref(value_load(stored));
    }
}

static void doubles_and_dates_read_back_the_same(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int i = 0; i < 5000; i++) {
        double number = ldexp(g_rand_double_range(random, -1, 1), g_rand_int_range(random, -1074, 1024) / (1 + i % 40));
        g_autoptr(Value) value = value_double(number);
        g_autoptr(Text) text = value_to_text(value);
        g_autoptr(Value) read = from_plain(text->data);
        assert_int_equal(value_type(read), VALUE_DOUBLE);
        assert_true(value_as_double(read) == number);

        int64_t time = TIME_MIN + (int64_t)((uint64_t)random_whole(random) % (TIME_MAX - TIME_MIN));
        int64_t parsed;
        assert_true(date_parse(date_format(time).text, &parsed));
        assert_int_equal(parsed, time);
    }
}

static void lists_nest_without_end(G_GNUC_UNUSED void **state)
{
    g_autoptr(Value) list = value_boolean(true);
    for (int i = 0; i < 20000; i++) {
        GPtrArray *items = value_array_new();
        g_ptr_array_add(items, list);
        list = value_list(items);
    }
    g_autoptr(Value) loaded = stored_and_loaded(list);
    assert_true(value_equal(list, loaded));
    g_autoptr(Text) text = value_to_text(loaded);
    assert_int_equal(text->size, 40004);
}

static void *read_items(void *list)
{
    return (void *)value_items(list);
}

static void threads_see_the_same_parts(G_GNUC_UNUSED void **state)
{
    for (int i = 0; i < 100; i++) {
        g_autoptr(Value) list = from_plain("[1,'two',[3]]");
        GThread *other = g_thread_new("reader", read_items, list);
        void *items = read_items(list);
        assert_ptr_equal(g_thread_join(other), items);
    }
}

int main(void)
{
    g_setenv("TZ", "Europe/Berlin", TRUE);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_take_their_types),
        cmocka_unit_test(value_info_is_kept),
        cmocka_unit_test(bad_values_are_refused_by_name),
        cmocka_unit_test(plain_values_come_back_as_they_went),
        cmocka_unit_test(values_compare_by_what_they_hold),
        cmocka_unit_test(the_stored_form_never_changes),
        cmocka_unit_test(any_value_survives_storage_and_damage_is_noticed),
        cmocka_unit_test(doubles_and_dates_read_back_the_same),
        cmocka_unit_test(lists_nest_without_end),
        cmocka_unit_test(threads_see_the_same_parts),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
