/* Values into JavaScript and back. */
#include "base/limits.h"
#include "bpmn/formula/javascript/run.h"
#include "bpmn/value/forms.h"
#include "bpmn/value/json.h"

#include <math.h>

#define EXACT_MAX (INT64_C(1) << 53)
#define PART_TICKS 150
#define BYTE_TICKS 2

/* Properties that scripts cannot see. Each is an index into Run.held. */
#define HANDLE DUK_HIDDEN_SYMBOL("handle")
#define ORIGIN DUK_HIDDEN_SYMBOL("origin")

Value *keep(Value *value)
{
    g_ptr_array_add(current_run()->working, value);
    return value;
}

void push_shared(duk_context *ctx, const char *name)
{
    duk_push_heap_stash(ctx);
    duk_get_prop_literal_raw(ctx, -1, name, strlen(name));
    duk_remove(ctx, -2);
}

static void attach(duk_context *ctx, const char *property, Value *value)
{
    GPtrArray *held = current_run()->held;
    g_ptr_array_add(held, value_ref(value));
    duk_push_uint(ctx, held->len - 1);
    duk_put_prop_literal_raw(ctx, -2, property, strlen(property));
}

static Value **attached(duk_context *ctx, duk_idx_t index, const char *property)
{
    if (!duk_is_object(ctx, index))
        return NULL;
    duk_get_prop_literal_raw(ctx, index, property, strlen(property));
    duk_uint_t place = duk_get_uint_default(ctx, -1, DUK_UINT_MAX);
    duk_pop(ctx);
    GPtrArray *held = current_run()->held;
    return place < held->len ? (Value **)&held->pdata[place] : NULL;
}

Value **handle_at(duk_context *ctx, duk_idx_t index)
{
    return attached(ctx, index, HANDLE);
}

static void check_depth(duk_context *ctx, int depth)
{
    if (depth > SCRIPT_VALUE_DEPTH_MAX)
        (void)duk_range_error(ctx, "a value contains itself, or nests more than %d deep", SCRIPT_VALUE_DEPTH_MAX);
    duk_require_stack(ctx, 8);
}

/* ---- Strings. Duktape has a character past U+FFFF as two surrogates, of three bytes each. ---- */

static bool is_ascii(const char *bytes, size_t size)
{
    unsigned char all = 0;
    for (size_t i = 0; i < size; i++)
        all |= (unsigned char)bytes[i];
    return all < 0x80;
}

/* Takes one character or surrogate. A byte that starts neither gives U+FFFD. */
static gunichar take_character(const char **at, const char *end)
{
    const unsigned char *bytes = (const unsigned char *)*at;
    bool is_surrogate = end - *at >= 3 && bytes[0] == 0xed && (bytes[1] & 0xe0) == 0xa0;
    gunichar character = bytes[0] < 0x80 ? bytes[0]
                         : is_surrogate  ? 0xd000 | (bytes[1] & 0x3fU) << 6 | (bytes[2] & 0x3fU)
                                         : g_utf8_get_char_validated(*at, end - *at);
    *at += character > 0x10ffff ? 1 : g_unichar_to_utf8(character, NULL);
    return character > 0x10ffff ? 0xfffd : character;
}

void push_text(duk_context *ctx, const char *utf8, size_t size)
{
    if (is_ascii(utf8, size)) {
        duk_push_lstring(ctx, utf8, size);
        return;
    }
    sandbox_charge((int64_t)size * BYTE_TICKS);
    GString *out = g_string_truncate(current_run()->scratch, 0);
    for (const char *at = utf8; at < utf8 + size;) {
        gunichar character = take_character(&at, utf8 + size);
        if (character > 0xffff)
            g_string_append_unichar(out, 0xd800 + ((character - 0x10000) >> 10));
        g_string_append_unichar(out, character > 0xffff ? 0xdc00 + (character & 0x3ff) : character);
    }
    duk_push_lstring(ctx, out->str, out->len);
}

Value *read_string(duk_context *ctx, duk_idx_t index)
{
    size_t size;
    const char *bytes = duk_to_lstring(ctx, index, &size);
    sandbox_charge((int64_t)size * BYTE_TICKS);
    if (!is_ascii(bytes, size)) {
        sandbox_charge((int64_t)size * BYTE_TICKS);
        GString *out = g_string_truncate(current_run()->scratch, 0);
        for (const char *at = bytes, *end = bytes + size; at < end;) {
            gunichar character = take_character(&at, end);
            const char *after = at;
            gunichar low = (character & ~0x3ffU) == 0xd800 && at < end ? take_character(&after, end) : 0;
            if ((low & ~0x3ffU) == 0xdc00) {
                character = 0x10000 + ((character & 0x3ff) << 10 | (low & 0x3ff));
                at = after;
            }
            g_string_append_unichar(out, g_unichar_validate(character) ? character : 0xfffd);
        }
        bytes = out->str;
        size = out->len;
    }
    g_autoptr(Text) text = text_new(bytes, size);
    return keep(value_text(text));
}

/* ---- Into JavaScript ---- */

static void push_at_depth(duk_context *ctx, Value *value, int depth);

static void push_object_of(duk_context *ctx, const char *prototype)
{
    duk_push_object(ctx);
    push_shared(ctx, prototype);
    duk_set_prototype(ctx, -2);
}

void push_handle(duk_context *ctx, Value *value)
{
    push_object_of(ctx, "handle");
    attach(ctx, HANDLE, value);
}

/* A whole number that a double would round. */
static void push_big_integer(duk_context *ctx, Value *value)
{
    GString *digits = g_string_truncate(current_run()->scratch, 0);
    value_write_json(digits, value);
    push_shared(ctx, "bigInteger");
    duk_push_lstring(ctx, digits->str, digits->len);
    duk_call(ctx, 1);
    attach(ctx, HANDLE, value);
}

static void push_list(duk_context *ctx, const GPtrArray *items, int depth)
{
    duk_push_array(ctx);
    for (guint i = 0; i < items->len; i++) {
        push_at_depth(ctx, items->pdata[i], depth + 1);
        duk_put_prop_index(ctx, -2, i);
    }
}

static void push_map(duk_context *ctx, const GArray *members, int depth)
{
    for (char **name = g_steal_pointer(&current_run()->accessors); name != NULL && *name != NULL; name++) {
        push_shared(ctx, "defineAccessor");
        duk_push_string(ctx, *name);
        duk_call(ctx, 1);
        duk_pop(ctx);
    }
    push_object_of(ctx, "map");
    for (guint i = 0; i < members->len; i++) {
        const NamedValue *member = &g_array_index(members, NamedValue, i);
        push_text(ctx, member->name->data, member->name->size);
        push_at_depth(ctx, member->value, depth + 1);
        duk_def_prop(ctx, -3, DUK_DEFPROP_HAVE_VALUE | DUK_DEFPROP_SET_WEC);
    }
}

static void push_object(duk_context *ctx, Value *value, int depth)
{
    Fragment boxed = value_boxed_json(value);
    if (boxed.size > 0) {
        Value *inner = keep(value_from_plain(boxed));
        if (value_type(inner) == VALUE_OBJECT)
            push_big_integer(ctx, value);
        else
            push_at_depth(ctx, inner, depth);
    } else if (value_items(value) != NULL) {
        push_list(ctx, value_items(value), depth);
        attach(ctx, ORIGIN, value);
    } else if (value_members(value) != NULL) {
        push_map(ctx, value_members(value), depth);
        attach(ctx, ORIGIN, value);
    } else {
        push_handle(ctx, value);
    }
}

static void push_at_depth(duk_context *ctx, Value *value, int depth)
{
    check_depth(ctx, depth);
    sandbox_charge(PART_TICKS + (int64_t)MIN(value_size(value), SCRIPT_TICKS_MAX) * BYTE_TICKS);
    switch (value_is_null(value) ? VALUE_NULL : value_type(value)) {
    case VALUE_NULL:
        duk_push_null(ctx);
        break;
    case VALUE_BOOLEAN:
        duk_push_boolean(ctx, value_as_boolean(value));
        break;
    case VALUE_LONG:
        if (value_as_whole(value) > EXACT_MAX || value_as_whole(value) < -EXACT_MAX) {
            push_big_integer(ctx, value);
            break;
        }
        G_GNUC_FALLTHROUGH;
    case VALUE_SHORT:
    case VALUE_INTEGER:
    case VALUE_DOUBLE:
        duk_push_number(ctx, value_as_double(value));
        break;
    case VALUE_STRING:
        push_text(ctx, value_content(value)->data, value_content(value)->size);
        break;
    case VALUE_DATE:
        push_shared(ctx, "Date");
        duk_push_number(ctx, (double)value_as_whole(value));
        duk_new(ctx, 1);
        break;
    case VALUE_OBJECT:
        push_object(ctx, value, depth);
        break;
    default:
        push_handle(ctx, value);
    }
}

void push_value(duk_context *ctx, Value *value)
{
    push_at_depth(ctx, value, 0);
}

/* ---- Out of JavaScript. Each of these leaves one value on the working stack. ---- */

static Value *read_top(duk_context *ctx, int depth);

static Value *number_value(double number)
{
    if (number != floor(number) || fabs(number) > (double)EXACT_MAX)
        return value_double(number);
    return value_whole(number >= INT32_MIN && number <= INT32_MAX ? VALUE_INTEGER : VALUE_LONG, (int64_t)number);
}

/* Puts `value` in the place of all that the working stack has from `mark` on. */
static Value *replace_working(guint mark, Value *value)
{
    g_ptr_array_set_size(current_run()->working, (gint)mark);
    return keep(value);
}

static Value *read_list(duk_context *ctx, int depth)
{
    GPtrArray *working = current_run()->working;
    guint mark = working->len;
    size_t count = duk_get_length(ctx, -1);
    for (duk_uarridx_t i = 0; i < count; i++) {
        duk_get_prop_index(ctx, -1, i);
        read_top(ctx, depth + 1);
        duk_pop(ctx);
    }
    GPtrArray *items = value_array_new();
    for (guint i = mark; i < working->len; i++)
        g_ptr_array_add(items, g_steal_pointer(&working->pdata[i]));
    return replace_working(mark, value_list(items));
}

/* Like JSON, it leaves out functions and undefined. */
static Value *read_map(duk_context *ctx, int depth)
{
    GPtrArray *working = current_run()->working;
    guint mark = working->len;
    duk_enum(ctx, -1, DUK_ENUM_OWN_PROPERTIES_ONLY);
    for (; duk_next(ctx, -1, true); duk_pop_2(ctx)) {
        if (!duk_is_undefined(ctx, -1) && !duk_is_function(ctx, -1)) {
            read_string(ctx, -2);
            read_top(ctx, depth + 1);
        }
    }
    duk_pop(ctx);
    GArray *members = variables_new();
    for (guint i = mark; i < working->len; i += 2)
        variables_add(members, value_content(working->pdata[i]), g_steal_pointer(&working->pdata[i + 1]));
    return replace_working(mark, value_map(members));
}

/* A list or map that came from a value is that very value until it is changed, and after that keeps its class's name.
 */
static Value *read_container(duk_context *ctx, int depth)
{
    guint mark = current_run()->working->len;
    Value **place = attached(ctx, -1, ORIGIN);
    Value *origin = place == NULL ? NULL : *place;
    Value *built = duk_is_array(ctx, -1) ? read_list(ctx, depth) : read_map(ctx, depth);
    if (origin == NULL)
        return built;
    sandbox_charge((int64_t)MIN(value_size(built), SCRIPT_TICKS_MAX) * BYTE_TICKS);
    if (value_equal(built, origin))
        return replace_working(mark, value_with_transience(origin, false));
    const char *type_name = value_detail(origin, DETAIL_TYPE_NAME);
    if (g_strcmp0(type_name, value_detail(built, DETAIL_TYPE_NAME)) == 0)
        return built;
    g_autoptr(Text) name = text_from(type_name);
    return replace_working(mark, value_object(value_content(built), name, NULL));
}

static Value *read_object(duk_context *ctx, int depth)
{
    Value **handle = handle_at(ctx, -1);
    if (handle != NULL)
        return keep(value_with_transience(*handle, false));
    if (duk_is_array(ctx, -1))
        return read_container(ctx, depth);
    /* It gives nothing for an ordinary object, and otherwise [isDate, primitive]. */
    push_shared(ctx, "unwrap");
    duk_dup(ctx, -2);
    duk_call(ctx, 1);
    if (duk_is_undefined(ctx, -1)) {
        duk_pop(ctx);
        return read_container(ctx, depth);
    }
    duk_get_prop_index(ctx, -1, 0);
    duk_get_prop_index(ctx, -2, 1);
    bool is_date = duk_get_boolean(ctx, -2);
    double time = duk_get_number(ctx, -1);
    if (is_date && !(time >= (double)TIME_MIN && time <= (double)TIME_MAX))
        (void)duk_range_error(ctx, "a date is invalid, or outside the years 1 to 9999");
    Value *value = is_date ? keep(value_whole(VALUE_DATE, (int64_t)time)) : read_top(ctx, depth + 1);
    duk_pop_3(ctx);
    return value;
}

static Value *read_top(duk_context *ctx, int depth)
{
    check_depth(ctx, depth);
    sandbox_charge(PART_TICKS);
    if (duk_is_boolean(ctx, -1))
        return keep(value_boolean(duk_get_boolean(ctx, -1)));
    if (duk_is_number(ctx, -1))
        return keep(number_value(duk_get_number(ctx, -1)));
    if (duk_is_string(ctx, -1))
        return read_string(ctx, -1);
    if (duk_is_function(ctx, -1))
        (void)duk_type_error(ctx, "a function cannot be a value of the process");
    return duk_is_object(ctx, -1) ? read_object(ctx, depth) : keep(value_null());
}

Value *read_value(duk_context *ctx, duk_idx_t index)
{
    duk_dup(ctx, index);
    Value *value = read_top(ctx, 0);
    duk_pop(ctx);
    if (value_size(value) > VALUE_BYTES_MAX)
        (void)duk_range_error(ctx, "a value is larger than %d MiB", (int)(VALUE_BYTES_MAX / MIB));
    return value;
}
