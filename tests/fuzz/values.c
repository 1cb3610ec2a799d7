#include "values.h"

#include "base/limits.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"

/* Writing a larger one only slows the search down. */
#define CHECKED_BYTES_MAX (64 * KIB)

/* With ' for ". */
static const char VARIABLES[] =
    "{'n':{'value':5},'half':{'value':0.5},'s':{'value':'Grüße 😀!'},'none':{'type':'String'},'tier':{'value':'gold'},"
    "'most':{'type':'Long','value':9223372036854775807},'yes':{'value':true},'broken':{'value':'a\\u0000b'},"
    "'list':{'value':[1,'two',{'k':3}]},'map':{'value':{'a':1,'b':[]}},"
    "'day':{'type':'Date','value':'2020-01-31T00:00:00.000+0100'},"
    "'file':{'type':'File','value':'/w==','valueInfo':{'filename':'a.txt'}},"
    "'price':{'type':'Object','value':'9.50',"
    "'valueInfo':{'objectTypeName':'java.math.BigDecimal','serializationDataFormat':'application/json'}},"
    "'doc':{'type':'Json','value':'{\\'id\\': 12345678901234567890, \\'nil\\': null, \\'lines\\': ["
    "{\\'sku\\': \\'a\\', \\'price\\': 1.10}, {\\'sku\\': \\'b\\', \\'price\\': 20, \\'gift\\': true}]}'},"
    "'xml':{'type':'Xml','value':'<o xmlns=\\'urn:o\\' id=\\'7\\'><l>a&amp;</l><l>b</l><c><d>e</d></c></o>'}}";

GArray *sample_variables(void)
{
    static GArray *variables;
    if (variables == NULL) {
        g_autofree char *json = g_strdelimit(g_strdup(VARIABLES), "'", '"');
        variables = variables_from_typed((Fragment){json, strlen(json)}, NULL);
    }
    return g_array_ref(variables);
}

static void check_json(GString *out, bool may_be_damaged)
{
    g_autoptr(Text) json = text_new(out->str, out->len);
    g_autoptr(GError) error = NULL;
    if (!may_be_damaged && !json_text_check(json, &error) && strstr(error->message, "depth") == NULL)
        g_error("%s: %s", error->message, g_strescape(out->str, NULL));
    g_string_truncate(out, 0);
}

void check_value(Value *value, bool may_be_damaged)
{
    if (value_size(value) > CHECKED_BYTES_MAX)
        return;
    g_autoptr(Text) stored = value_store(value);
    g_autoptr(Value) loaded = value_load(stored);
    g_assert(loaded != NULL && value_type(loaded) == value_type(value));
    g_autoptr(Text) again = value_store(loaded);
    g_assert(text_equal(again, stored));

    text_unref(value_to_text(loaded));
    value_items(loaded);
    value_members(loaded);
    g_autoptr(GString) out = g_string_new(NULL);
    value_write_json(out, loaded);
    check_json(out, may_be_damaged);
    value_write_plain(out, loaded);
    check_json(out, may_be_damaged);
    for (int deserializes = 0; deserializes < 2; deserializes++) {
        value_write_typed(g_string_append_c(out, '{'), loaded, deserializes);
        check_json(g_string_append_c(out, '}'), may_be_damaged);
    }
}

void check_result(Value *value, GError **error)
{
    if (check_outcome(value != NULL, error))
        check_value(value, false);
    g_clear_pointer(&value, value_unref);
}
