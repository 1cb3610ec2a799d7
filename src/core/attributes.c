#include "core/attributes.h"

#include "base/fragment.h"
#include "core/hints.h"
#include "core/rules.h"

#include <jansson.h>
#include <math.h>

#define DEADLINE "\"deadline\""

Text *attribute_text_group(const Text *space, const Text *name)
{
    g_autoptr(Text) type = text_from("text");
    return GROUP(GROUP_ATTRIBUTES, space, name, type);
}

Text *attribute_number_group(const Text *space, const Text *name)
{
    g_autoptr(Text) type = text_from("number");
    return GROUP(GROUP_ATTRIBUTES, space, name, type);
}

int64_t attribute_text_order(const char *value, size_t size)
{
    return digest(value, size) / (2 * ATTRIBUTE_TIME_SPAN) * ATTRIBUTE_TIME_SPAN;
}

int64_t attribute_number_order(double value)
{
    int64_t magnitude;
    memcpy(&magnitude, &(double){fabs(value)}, sizeof magnitude);
    return value < 0 ? -magnitude : magnitude;
}

bool is_attribute_name(const char *name, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (!g_ascii_isalpha(name[i]) && name[i] != '_' && (i == 0 || !g_ascii_isdigit(name[i])))
            return false;
    }
    return size > 0 && size <= ATTRIBUTE_NAME_BYTES_MAX;
}

typedef struct {
    bool is_number;
    int64_t order;
    int64_t time; /* Of a date, and then positive. */
} Rank;

static bool rank_tagged(const json_t *value, Rank *rank)
{
    const char *tag = NULL;
    const char *text = NULL;
    const char *zone = NULL;
    if (json_unpack((json_t *)value, "{s:s,s:s,s?s!}", "$pawl", &tag, "value", &text, "zone", &zone) != 0)
        return false;
    g_autoptr(GDateTime) time = strcmp(tag, "Date") == 0 ? g_date_time_new_from_iso8601(text, NULL) : NULL;
    const char *digits = text + (*text == '-');
    if (time == NULL && (strcmp(tag, "BigInt") != 0 || *digits == '\0' || digits[strspn(digits, "0123456789")] != '\0'))
        return false;
    int64_t milliseconds =
        time == NULL ? 0 : g_date_time_to_unix(time) * SECOND + g_date_time_get_microsecond(time) / 1000;
    *rank = (Rank){true, attribute_number_order(time != NULL ? (double)milliseconds : g_ascii_strtod(text, NULL)),
                   time != NULL ? MAX(milliseconds, 1) : 0};
    return true;
}

/* False if it is no value for an attribute. */
static bool rank_value(Fragment text, Rank *rank)
{
    json_auto_t *value =
        text.size > ATTRIBUTE_VALUE_BYTES_MAX
            ? NULL
            : json_loadb(text.text, text.size, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
    if (json_is_string(value))
        *rank = (Rank){false, attribute_text_order(json_string_value(value), json_string_length(value)), 0};
    else if (json_is_boolean(value))
        *rank = (Rank){false, attribute_text_order(text.text, text.size), 0};
    else if (json_is_number(value))
        *rank = (Rank){true, attribute_number_order(json_number_value(value)), 0};
    else
        return rank_tagged(value, rank);
    return true;
}

bool is_attribute_value(const char *json, size_t size)
{
    return rank_value((Fragment){json, size}, &(Rank){0});
}

static FragmentWalk walk_object(const Text *object)
{
    return fragment_walk(object == NULL ? (Fragment){0} : fragment_trim((Fragment){object->data, object->size}));
}

static bool is_same(Fragment a, Fragment b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.text, b.text, a.size) == 0);
}

static Fragment find_member(const Text *object, Fragment name)
{
    for (FragmentWalk walk = walk_object(object); fragment_next(&walk);) {
        if (is_same(walk.name, name))
            return walk.value;
    }
    return (Fragment){0};
}

bool attributes_check(const Text *changes, GError **error)
{
    if (*fragment_trim((Fragment){changes->data, changes->size}).text != '{')
        return fail(error, PAWL_ERROR_INVALID, "the attributes must be an object");
    size_t count = 0;
    for (FragmentWalk walk = walk_object(changes); fragment_next(&walk);) {
        int size = (int)walk.name.size;
        if (++count > ATTRIBUTES_MAX)
            return fail(error, PAWL_ERROR_INVALID, "an instance has at most %d attributes", ATTRIBUTES_MAX);
        if (!is_attribute_name(walk.name.text + 1, walk.name.size - 2))
            return fail(
                error, PAWL_ERROR_INVALID,
                "the name of attribute %zu must be 1 to %d ASCII letters, digits and underscores, with no digit first",
                count, ATTRIBUTE_NAME_BYTES_MAX);
        if (find_member(changes, walk.name).text != walk.value.text)
            return fail(error, PAWL_ERROR_INVALID, "the attribute %.*s is there twice", size, walk.name.text);
        Rank rank = {0};
        if (fragment_is_null(walk.value))
            continue;
        if (!rank_value(walk.value, &rank))
            return fail(
                error, PAWL_ERROR_INVALID,
                "the attribute %.*s must be a string, a number, a boolean or a date, of at most %d bytes as JSON", size,
                walk.name.text, ATTRIBUTE_VALUE_BYTES_MAX);
        if (fragment_is_text(walk.name, "deadline") && rank.time == 0)
            return fail(error, PAWL_ERROR_INVALID,
                        "the attribute \"deadline\" must be a date, which in JSON is "
                        "{\"$pawl\":\"Date\",\"value\":\"2030-01-31T08:00:00Z\"}");
    }
    return true;
}

static void add_member(GString *out, size_t *count, Fragment name, Fragment value)
{
    if (fragment_is_null(value))
        return;
    g_string_append_c(out, (*count)++ == 0 ? '{' : ',');
    g_string_append_c(g_string_append_len(out, name.text, (gssize)name.size), ':');
    g_string_append_len(out, value.text, (gssize)value.size);
}

/* NULL if none is left. */
static Text *merge(const Text *present, const Text *changes, size_t *count)
{
    g_autoptr(GString) out = g_string_new(NULL);
    *count = 0;
    for (FragmentWalk walk = walk_object(present); fragment_next(&walk);) {
        Fragment changed = find_member(changes, walk.name);
        add_member(out, count, walk.name, changed.size > 0 ? changed : walk.value);
    }
    for (FragmentWalk walk = walk_object(changes); fragment_next(&walk);) {
        if (find_member(present, walk.name).size == 0)
            add_member(out, count, walk.name, walk.value);
    }
    g_string_append_c(out, '}');
    return *count == 0 ? NULL : text_new(out->str, out->len);
}

/* Of the attributes that `others` does not have with the same value. */
static void change_hints(const Record *record, const Text *attributes, const Text *others, Write *write, bool added)
{
    for (FragmentWalk walk = walk_object(attributes); fragment_next(&walk);) {
        Rank rank;
        if (is_same(walk.value, find_member(others, walk.name)) || !rank_value(walk.value, &rank))
            continue;
        g_autoptr(Text) name = text_new(walk.name.text + 1, walk.name.size - 2);
        g_autoptr(Text) group =
            rank.is_number ? attribute_number_group(record->space, name) : attribute_text_group(record->space, name);
        int64_t order = rank.order + (rank.is_number ? 0 : record->run.started_at % ATTRIBUTE_TIME_SPAN);
        write_change_hint(write, &(Hint){group, {order, record->write.address, record->run.ordinal}}, added);
    }
}

void record_change_attribute_hints(const Record *record, Write *write, bool added)
{
    change_hints(record, record->run.attributes, NULL, write, added);
}

bool attributes_fit(const Record *record, const Text *changes, GError **error)
{
    size_t count = 0;
    if (changes != NULL)
        text_unref(merge(record->run.attributes, changes, &count));
    return count <= ATTRIBUTES_MAX ||
           fail(error, PAWL_ERROR_INVALID, "an instance has at most %d attributes, and this one would have %zu",
                ATTRIBUTES_MAX, count);
}

void set_attributes(Stepping *stepping, const Text *changes)
{
    if (changes == NULL)
        return;
    Record *record = stepping->record;
    g_autoptr(Text) merged = merge(record->run.attributes, changes, &(size_t){0});
    if (text_equal(merged, record->run.attributes))
        return;
    change_hints(record, record->run.attributes, merged, &record->write, false);
    change_hints(record, merged, record->run.attributes, &record->write, true);
    Fragment deadline = find_member(merged, (Fragment){DEADLINE, strlen(DEADLINE)});
    Rank rank = {0};
    if (deadline.size > 0)
        rank_value(deadline, &rank);
    EMIT(stepping, ENTRY_ATTRIBUTES_SET, .value = merged, .until = rank.time);
}
