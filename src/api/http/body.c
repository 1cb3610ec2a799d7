#include "api/http/body.h"

#include "base/error.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    json_t *name;
    json_t *value;
    const char *bytes;
    size_t size;
} Member;

typedef struct {
    const char *next;
    const char *end;
} Cursor;

bool is_listed(const char *names, const char *name, size_t size)
{
    while (names != NULL && *names != '\0') {
        size_t length = strcspn(names, " ");
        if (length == size && memcmp(names, name, size) == 0)
            return true;
        names += length + (names[length] == ' ');
    }
    return false;
}

static void skip_space(Cursor *cursor)
{
    while (cursor->next < cursor->end && *cursor->next != '\0' && strchr(" \t\r\n", *cursor->next) != NULL)
        cursor->next++;
}

static bool take_mark(Cursor *cursor, char mark)
{
    skip_space(cursor);
    bool is_there = cursor->next < cursor->end && *cursor->next == mark;
    cursor->next += is_there;
    skip_space(cursor);
    return is_there;
}

static json_t *take_value(Cursor *cursor)
{
    json_error_t end;
    json_t *value =
        json_loadb(cursor->next, (size_t)(cursor->end - cursor->next), JSON_READ_FLAGS | JSON_DISABLE_EOF_CHECK, &end);
    cursor->next += value == NULL ? 0 : end.position;
    return value;
}

/* Jansson reads each name and value; this only steps over the marks between them, to learn where the values lie. */
static bool split_members(Cursor cursor, GArray *members)
{
    if (!take_mark(&cursor, '{'))
        return false;
    for (bool is_first = true; !take_mark(&cursor, '}'); is_first = false) {
        if (!is_first && !take_mark(&cursor, ','))
            return false;
        Member member = {.name = take_value(&cursor)};
        if (json_is_string(member.name) && take_mark(&cursor, ':')) {
            member.bytes = cursor.next;
            member.value = take_value(&cursor);
            member.size = (size_t)(cursor.next - member.bytes);
        }
        g_array_append_val(members, member);
        if (member.value == NULL)
            return false;
    }
    return cursor.next == cursor.end;
}

static void member_clear(void *data)
{
    json_decref(((Member *)data)->name);
    json_decref(((Member *)data)->value);
}

static bool explain_malformed(const char *what, const char *bytes, size_t size, GError **error)
{
    json_error_t problem;
    json_t *whole = json_loadb(bytes, size, JSON_READ_FLAGS, &problem);
    if (whole == NULL)
        return input_fail_json(what, &problem, error);
    json_decref(whole);
    return fail(error, PAWL_ERROR_INVALID, "%s must be a JSON object", what);
}

static bool check_names(const Body *body, const char *what, const char *names)
{
    for (guint i = 0; i < body->members->len; i++) {
        const json_t *name = g_array_index(body->members, Member, i).name;
        if (!is_listed(names, json_string_value(name), json_string_length(name))) {
            g_autofree char *excerpt = input_excerpt(json_string_value(name), json_string_length(name));
            return fail(body->error, PAWL_ERROR_INVALID, "%s has the unknown field \"%s\". It takes: %s", what, excerpt,
                        names != NULL ? names : "none");
        }
        for (guint earlier = 0; earlier < i; earlier++) {
            if (json_equal(g_array_index(body->members, Member, earlier).name, name))
                return fail(body->error, PAWL_ERROR_INVALID, "%s has the field \"%s\" twice", what,
                            json_string_value(name));
        }
    }
    return true;
}

bool body_parse(Body *body, const char *what, const char *bytes, size_t size, const char *names, GError **error)
{
    *body = (Body){g_array_new(FALSE, FALSE, sizeof(Member)), error};
    g_array_set_clear_func(body->members, member_clear);
    Cursor cursor = {bytes, bytes + size};
    if (size >= strlen(BYTE_ORDER_MARK) && memcmp(bytes, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        cursor.next += strlen(BYTE_ORDER_MARK);
    if (size > 0 && !split_members(cursor, body->members))
        return explain_malformed(what, cursor.next, (size_t)(cursor.end - cursor.next), error);
    return check_names(body, what, names);
}

void body_clear(Body *body)
{
    g_clear_pointer(&body->members, g_array_unref);
}

static const Member *find_any(const Body *body, const char *name)
{
    for (guint i = 0; *body->error == NULL && i < body->members->len; i++) {
        const Member *member = &g_array_index(body->members, Member, i);
        if (strcmp(json_string_value(member->name), name) == 0)
            return member;
    }
    return NULL;
}

static const Member *find(const Body *body, const char *name)
{
    const Member *member = find_any(body, name);
    return member == NULL || json_is_null(member->value) ? NULL : member;
}

static void refuse(const Body *body, const char *name, const char *expectation)
{
    if (*body->error == NULL)
        fail(body->error, PAWL_ERROR_INVALID, "the field \"%s\" %s", name, expectation);
}

bool body_has(const Body *body, const char *name)
{
    return find(body, name) != NULL;
}

void body_require(const Body *body, const char *name)
{
    if (!body_has(body, name))
        refuse(body, name, "is required");
}

static Text *check_string(const Body *body, const char *name, const json_t *value, InputCheck check)
{
    if (!json_is_string(value)) {
        refuse(body, name, "must be a string");
        return NULL;
    }
    char what[64];
    g_snprintf(what, sizeof what, "the field \"%s\"", name);
    return check(what, json_string_value(value), json_string_length(value), body->error);
}

Text *body_text(const Body *body, const char *name, InputCheck check)
{
    const Member *member = find(body, name);
    return member == NULL ? NULL : check_string(body, name, member->value, check);
}

Text *body_key(const Body *body, const char *name)
{
    const Member *member = find(body, name);
    if (member != NULL && json_is_number(member->value) && strspn(member->bytes, "-0123456789") == member->size)
        return input_key("the key", member->bytes, member->size, body->error);
    return body_text(body, name, input_key);
}

Text *body_value(const Body *body, const char *name)
{
    const Member *member = find_any(body, name);
    return member != NULL && input_value_size(name, member->size, body->error) ? text_new(member->bytes, member->size)
                                                                               : NULL;
}

double body_number(const Body *body, const char *name, double least, double most, double otherwise)
{
    const Member *member = find(body, name);
    if (member == NULL)
        return otherwise;
    double number = json_number_value(member->value);
    if (json_is_number(member->value) && number >= least && number <= most)
        return number;
    g_autofree char *expectation = g_strdup_printf("must be a number from %.15g to %.15g", least, most);
    refuse(body, name, expectation);
    return otherwise;
}

int64_t body_integer(const Body *body, const char *name, int64_t least, int64_t most, int64_t otherwise)
{
    if (!body_has(body, name))
        return otherwise;
    double number = body_number(body, name, (double)least, (double)most, (double)least);
    if ((double)(int64_t)number != number)
        refuse(body, name, "must be an integer");
    return (int64_t)number;
}

bool body_flag(const Body *body, const char *name)
{
    const Member *member = find(body, name);
    if (member != NULL && !json_is_boolean(member->value))
        refuse(body, name, "must be true or false");
    return member != NULL && json_is_true(member->value);
}

GPtrArray *body_names(const Body *body, const char *name)
{
    const Member *member = find(body, name);
    GPtrArray *names = g_ptr_array_new_with_free_func((GDestroyNotify)text_unref);
    size_t count = member == NULL ? 0 : json_array_size(member->value);
    if (count == 0 || count > 1000)
        refuse(body, name, "must be an array of 1 to 1,000 names");
    for (size_t i = 0; i < count && *body->error == NULL; i++)
        g_ptr_array_add(names, check_string(body, name, json_array_get(member->value, i), input_name));
    return names;
}

void body_nested(const Body *body, const char *name, const char *names, Body *nested)
{
    const Member *member = find(body, name);
    body_parse(nested, name, member == NULL ? "" : member->bytes, member == NULL ? 0 : member->size, names,
               body->error);
}
