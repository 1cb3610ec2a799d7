/* Spin's JSON nodes. They work on the document's text, so its numbers stay as they were written. */
#include "bpmn/formula/json_path.h"
#include "bpmn/formula/method.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"

typedef enum {
    IS_NULL = 1,
    IS_BOOLEAN = 2,
    IS_NUMBER = 4,
    IS_STRING = 8,
    IS_ARRAY = 16,
    IS_OBJECT = 32,
    IS_VALUE = IS_NULL | IS_BOOLEAN | IS_NUMBER | IS_STRING,
} Kind;

typedef enum {
    AT_END,
    AT_INDEX,
    AT_FIRST_MATCH,
    AFTER_FIRST_MATCH,
    AT_LAST_MATCH
} Place;

static Fragment json_of(const Call *call)
{
    return fragment_trim(fragment_of(value_content(call->self)));
}

static Kind kind_of(Fragment json)
{
    switch (fragment_kind(json)) {
    case 'n':
        return IS_NULL;
    case 't':
    case 'f':
        return IS_BOOLEAN;
    case '"':
        return IS_STRING;
    case '[':
        return IS_ARRAY;
    case '{':
        return IS_OBJECT;
    default:
        return IS_NUMBER;
    }
}

static bool require(const Call *call, unsigned kinds)
{
    static const char *const names[] = {"null", "a boolean", "a number", "a string", "an array", "an object"};
    Kind kind = kind_of(json_of(call));
    if (!(kind & kinds))
        call_fail(call, "the JSON node is %s", names[g_bit_nth_lsf(kind, -1)]);
    return kind & kinds;
}

static Value *node_of(Fragment json)
{
    g_autoptr(Text) text = text_new(json.text, json.size);
    return value_document(VALUE_JSON, text);
}

static Value *is_kind(const Call *call)
{
    return value_boolean(kind_of(json_of(call)) & call->variant);
}

static Value *read_scalar(const Call *call)
{
    return require(call, call->variant) ? value_from_plain(json_of(call)) : NULL;
}

static Value *refuse_property(const Call *call, const Text *name)
{
    return call_fail(call, "Unable to find '%s'", name->data);
}

/* The variant is true for hasProp. */
static Value *get_property(const Call *call)
{
    Fragment member = json_text_member(json_of(call), call->texts[0]->data);
    if (call->variant)
        return value_boolean(member.size > 0);
    return member.size > 0 ? node_of(member) : refuse_property(call, call->texts[0]);
}

/* The variant is the kind of node that it lists. */
static Value *list_parts(const Call *call)
{
    if (!require(call, call->variant))
        return NULL;
    GPtrArray *items = value_array_new();
    for (FragmentWalk walk = fragment_walk(json_of(call)); fragment_next(&walk);) {
        if (call->variant == IS_ARRAY)
            g_ptr_array_add(items, node_of(walk.value));
        else if (walk.name.size > 0)
            g_ptr_array_add(items, value_from_plain(walk.name));
    }
    return value_list(items);
}

/* A query is the node that it finds. */
static Value *query(const Call *call)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(Text) found = json_path_find(json_of(call), call->texts[0]->data, call->work, &problem);
    return found != NULL ? value_document(VALUE_JSON, found) : call_fail(call, "%s", problem->message);
}

static Value *map_to(const Call *call)
{
    if (kind_of(json_of(call)) & IS_VALUE)
        return value_from_plain(json_of(call));
    return value_object(value_content(call->self), call->texts[0], NULL);
}

static Value *format_name(G_GNUC_UNUSED const Call *call)
{
    return value_string(JSON_FORMAT);
}

/* Starts the next element or member of a container that is being written. */
static GString *next_in(GString *out)
{
    return out->len > 1 ? g_string_append_c(out, ',') : out;
}

static GString *append_fragment(GString *out, Fragment json)
{
    return g_string_append_len(out, json.text, (gssize)json.size);
}

static Value *close_node(GString *out)
{
    g_string_append_c(out, out->str[0] == '[' ? ']' : '}');
    return node_of((Fragment){out->str, out->len});
}

static Value *set_property(const Call *call)
{
    if (!require(call, IS_OBJECT))
        return NULL;
    Fragment old = json_text_member(json_of(call), call->texts[0]->data);
    g_autoptr(GString) out = g_string_new("{");
    for (FragmentWalk walk = fragment_walk(json_of(call)); fragment_next(&walk);) {
        g_string_append_c(append_fragment(next_in(out), walk.name), ':');
        if (walk.value.text == old.text)
            value_write_json(out, call->arguments[1]);
        else
            append_fragment(out, walk.value);
    }
    if (old.size == 0) {
        json_append_text(next_in(out), call->texts[0]);
        value_write_json(g_string_append_c(out, ':'), call->arguments[1]);
    }
    return close_node(out);
}

/* The argument is a name or a list of names. */
static Value *delete_properties(const Call *call)
{
    const GPtrArray *names = value_items(call->arguments[0]);
    g_autoptr(GHashTable) is_found = text_table_new(NULL);
    for (guint i = 0; i < (names != NULL ? names->len : 1); i++)
        g_hash_table_insert(is_found, coerce_to_text(names != NULL ? names->pdata[i] : call->arguments[0]), NULL);
    if (!require(call, IS_OBJECT))
        return NULL;
    g_autoptr(GString) out = g_string_new("{");
    for (FragmentWalk walk = fragment_walk(json_of(call)); fragment_next(&walk);) {
        g_autoptr(Text) name = json_text_decode(walk.name);
        if (g_hash_table_contains(is_found, name))
            g_hash_table_insert(is_found, text_ref(name), GINT_TO_POINTER(true));
        else
            append_fragment(g_string_append_c(append_fragment(next_in(out), walk.name), ':'), walk.value);
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, is_found);
    for (void *name, *found; g_hash_table_iter_next(&each, &name, &found);)
        if (found == NULL)
            return refuse_property(call, name);
    return close_node(out);
}

static int64_t find_element(const Call *call, bool backward)
{
    g_autoptr(GString) json = g_string_new(NULL);
    value_write_json(json, call->arguments[0]);
    g_autoptr(Value) wanted = value_from_plain((Fragment){json->str, json->len});
    int64_t found = -1;
    int64_t index = 0;
    for (FragmentWalk walk = fragment_walk(json_of(call)); (backward || found < 0) && fragment_next(&walk); index++) {
        g_autoptr(Value) element = value_from_plain(walk.value);
        if (value_equal(element, wanted))
            found = index;
    }
    return found;
}

/* The index that the variant, a Place, stands for, or -1 with an error. `room` is 1 if the end is a place too. */
static int64_t find_place(const Call *call, int room)
{
    if (!require(call, IS_ARRAY))
        return -1;
    int64_t count = 0;
    for (FragmentWalk walk = fragment_walk(json_of(call)); fragment_next(&walk);)
        count++;
    if (call->variant == AT_END)
        return count;
    if (call->variant == AT_INDEX) {
        int64_t index = call->numbers[0] < 0 ? count + call->numbers[0] : call->numbers[0];
        if (index >= 0 && index < count + room)
            return index;
        call_fail(call, "Index %" PRId64 " out of bounds for length %" PRId64, call->numbers[0], count);
        return -1;
    }
    int64_t index = find_element(call, call->variant == AT_LAST_MATCH);
    if (index >= 0)
        return index + (call->variant == AFTER_FIRST_MATCH);
    g_autoptr(Text) wanted = coerce_to_text(call->arguments[0]);
    refuse_property(call, wanted);
    return -1;
}

static Value *contains(const Call *call)
{
    return require(call, IS_ARRAY) ? value_boolean(find_element(call, false) >= 0) : NULL;
}

static Value *index_of(const Call *call)
{
    int64_t index = find_place(call, 0);
    return index < 0 ? NULL : integer_of(index);
}

/* Puts `added` at the call's place, or with NULL removes what is there. */
static Value *splice(const Call *call, const Value *added)
{
    int64_t place = find_place(call, added != NULL);
    if (place < 0)
        return NULL;
    g_autoptr(GString) out = g_string_new("[");
    FragmentWalk walk = fragment_walk(json_of(call));
    for (int64_t index = 0;; index++) {
        if (index == place && added != NULL)
            value_write_json(next_in(out), added);
        if (!fragment_next(&walk))
            return close_node(out);
        if (index != place || added != NULL)
            append_fragment(next_in(out), walk.value);
    }
}

static Value *insert(const Call *call)
{
    return splice(call, call->arguments[call->count - 1]);
}

static Value *remove_element(const Call *call)
{
    return splice(call, NULL);
}

const Method JSON_METHODS[] = {
    {"prop", "s", get_property, .variant = false},
    {"hasProp", "s", get_property, .variant = true},
    {"stringValue", "", read_scalar, .variant = IS_STRING},
    {"numberValue", "", read_scalar, .variant = IS_NUMBER},
    {"boolValue", "", read_scalar, .variant = IS_BOOLEAN},
    {"value", "", read_scalar, .variant = IS_VALUE},
    {"isNull", "", is_kind, IS_NULL, METHOD_GLANCES},
    {"isBoolean", "", is_kind, IS_BOOLEAN, METHOD_GLANCES},
    {"isNumber", "", is_kind, IS_NUMBER, METHOD_GLANCES},
    {"isString", "", is_kind, IS_STRING, METHOD_GLANCES},
    {"isArray", "", is_kind, IS_ARRAY, METHOD_GLANCES},
    {"isObject", "", is_kind, IS_OBJECT, METHOD_GLANCES},
    {"isValue", "", is_kind, IS_VALUE, METHOD_GLANCES},
    {"elements", "", list_parts, .variant = IS_ARRAY},
    {"fieldNames", "", list_parts, .variant = IS_ARRAY | IS_OBJECT},
    {"contains", "v", .run = contains},
    {"indexOf", "v", index_of, .variant = AT_FIRST_MATCH},
    {"lastIndexOf", "v", index_of, .variant = AT_LAST_MATCH},
    {"jsonPath", "s", .run = query},
    {"element", "", itself, .effect = METHOD_GLANCES},
    {"elementList", "", list_parts, .variant = IS_ARRAY},
    {"mapTo", "s", map_to, .effect = METHOD_GLANCES},
    {"getDataFormatName", "", format_name, .effect = METHOD_GLANCES},
    {"prop", "sv", set_property, .effect = METHOD_CHANGES},
    {"deleteProp", "v", delete_properties, .effect = METHOD_CHANGES},
    {"append", "v", insert, AT_END, METHOD_CHANGES},
    {"insertAt", "nv", insert, AT_INDEX, METHOD_CHANGES},
    {"insertBefore", "vv", insert, AT_FIRST_MATCH, METHOD_CHANGES},
    {"insertAfter", "vv", insert, AFTER_FIRST_MATCH, METHOD_CHANGES},
    {"remove", "v", remove_element, AT_FIRST_MATCH, METHOD_CHANGES},
    {"removeLast", "v", remove_element, AT_LAST_MATCH, METHOD_CHANGES},
    {"removeAt", "n", remove_element, AT_INDEX, METHOD_CHANGES},
    {0},
};
