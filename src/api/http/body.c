#include "api/http/body.h"

#include "base/error.h"
#include "base/times.h"

#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    char *name;
    json_t *value; /* NULL until it is asked for. */
    Fragment text;
} Member;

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

static Member *find_any(const Body *body, const char *name)
{
    for (guint i = 0; *body->error == NULL && i < body->members->len; i++) {
        Member *member = &g_array_index(body->members, Member, i);
        if (strcmp(member->name, name) == 0)
            return member;
    }
    return NULL;
}

/* Each name must be known and there once, so no more than a few are ever looked at. */
static bool read_members(Body *body, const char *what, Fragment object, const char *names)
{
    for (FragmentWalk walk = fragment_walk(object); fragment_next(&walk);) {
        g_autofree char *name = fragment_text(walk.name, NULL);
        if (!is_listed(names, name, strlen(name))) {
            g_autofree char *excerpt = input_excerpt(name, strlen(name));
            return fail(body->error, PAWL_ERROR_INVALID, "%s has the unknown field \"%s\". It takes: %s", what, excerpt,
                        names != NULL ? names : "none");
        }
        if (find_any(body, name) != NULL)
            return fail(body->error, PAWL_ERROR_INVALID, "%s has the field \"%s\" twice", what, name);
        Member member = {.name = g_steal_pointer(&name), .text = walk.value};
        g_array_append_val(body->members, member);
    }
    return true;
}

static void member_clear(void *member)
{
    g_free(((Member *)member)->name);
    json_decref(((Member *)member)->value);
}

/* `text` is valid JSON, or absent. */
static bool open_object(Body *body, const char *what, Fragment text, const char *names, GError **error)
{
    *body = (Body){g_array_new(FALSE, FALSE, sizeof(Member)), error};
    g_array_set_clear_func(body->members, member_clear);
    if (text.size > 0 && text.text[0] != '{')
        return fail(error, PAWL_ERROR_INVALID, "%s must be a JSON object", what);
    return read_members(body, what, text, names);
}

Fragment body_without_mark(const char *bytes, size_t size)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    return size >= mark && memcmp(bytes, BYTE_ORDER_MARK, mark) == 0 ? (Fragment){bytes + mark, size - mark}
                                                                     : (Fragment){bytes, size};
}

bool body_parse(Body *body, const char *bytes, size_t size, const char *names, GError **error)
{
    Fragment text = body_without_mark(bytes, size);
    return (size == 0 || input_check_json("the body", text.text, text.size, error)) &&
           open_object(body, "the body", fragment_trim(text), names, error);
}

void body_clear(Body *body)
{
    g_clear_pointer(&body->members, g_array_unref);
}

static Member *find_given(const Body *body, const char *name)
{
    Member *member = find_any(body, name);
    return member == NULL || fragment_is_null(member->text) ? NULL : member;
}

static const Member *find(const Body *body, const char *name)
{
    Member *member = find_given(body, name);
    if (member != NULL && member->value == NULL)
        member->value = json_loadb(member->text.text, member->text.size, JSON_READ_FLAGS, NULL);
    return member;
}

const json_t *body_json(const Body *body, const char *name)
{
    const Member *member = find(body, name);
    return member == NULL ? NULL : member->value;
}

static void refuse(const Body *body, const char *name, const char *expectation)
{
    if (*body->error == NULL)
        fail(body->error, PAWL_ERROR_INVALID, "the field \"%s\" %s", name, expectation);
}

bool body_has(const Body *body, const char *name)
{
    return find_given(body, name) != NULL;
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
    if (member != NULL && json_is_number(member->value) &&
        strspn(member->text.text, "-0123456789") == member->text.size)
        return input_key("the key", member->text.text, member->text.size, body->error);
    return body_text(body, name, input_key);
}

Text *body_value(const Body *body, const char *name)
{
    const Member *member = find_any(body, name);
    return member != NULL && input_value_size(name, member->text.size, body->error)
               ? text_new(member->text.text, member->text.size)
               : NULL;
}

Text *body_attributes(const Body *body, const char *name)
{
    const Member *member = find_given(body, name);
    return member == NULL ? NULL : input_attributes(name, member->text.text, member->text.size, body->error);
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

int64_t body_time(const Body *body, const char *name)
{
    g_autoptr(Text) text = body_text(body, name, input_name);
    int64_t time = 0;
    if (text != NULL && !time_parse(text->data, &time))
        fail(body->error, PAWL_ERROR_INVALID,
             "the field \"%s\" is \"%s\", and must be a time with its zone, such as 2030-01-31T09:00:00Z", name,
             text->data);
    return text == NULL ? 0 : MAX(time, 1);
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
    const Member *member = find_given(body, name);
    open_object(nested, name, member == NULL ? (Fragment){0} : member->text, names, body->error);
}
