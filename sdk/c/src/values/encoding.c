#include "values/encoding.h"

#include "base/limits.h"
#include "errors.h"
#include "values/marks.h"
#include "values/sharing.h"

#include <float.h>

#define DEPTH_MAX JSON_PARSER_MAX_DEPTH
#define PLACE_PARTS_SHOWN 16
#define READING (JSON_DECODE_ANY | JSON_ALLOW_NUL)

/* What a walk through a value finds, before it is written. */
typedef struct {
    size_t least_size;
    /* Whether a real would read back changed at 15 and at 16 digits. Some, such as 2^149, do at 16 alone. */
    bool is_lossy[DBL_DECIMAL_DIG - DBL_DIG];
    bool has_large_integer;
    const char *fault;
    GString *place;
} Survey;

static bool is_large_integer(const json_t *value)
{
    json_int_t number = json_integer_value(value);
    return number > SAFE_INTEGER_MAX || number < -SAFE_INTEGER_MAX;
}

static void survey_real(Survey *survey, double number)
{
    static const char *const FORMATS[] = {"%.15g", "%.16g"};
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    for (size_t i = 0; i < G_N_ELEMENTS(FORMATS); i++)
        if (!survey->is_lossy[i])
            survey->is_lossy[i] =
                g_ascii_strtod(g_ascii_formatd(text, sizeof text, FORMATS[i], number), NULL) != number;
}

static size_t least_precision(const Survey *survey)
{
    size_t digits = DBL_DIG;
    while (digits < DBL_DECIMAL_DIG && survey->is_lossy[digits - DBL_DIG])
        digits++;
    return digits;
}

static bool is_text(const char *bytes, size_t size)
{
    const char *end = bytes + size;
    while (!g_utf8_validate_len(bytes, end - bytes, &bytes))
        if (*bytes++ != '\0')
            return false;
    return true;
}

static bool refuse(Survey *survey, const char *fault)
{
    survey->fault = fault;
    survey->place = g_string_new(NULL);
    return false;
}

/* The place is put together on the way out. */
G_GNUC_NO_INLINE static bool note_place(Survey *survey, int depth, const char *key, size_t index)
{
    if (depth <= PLACE_PARTS_SHOWN) {
        g_autofree char *part = key != NULL ? g_strdup_printf(".%.100s", key) : g_strdup_printf("[%zu]", index);
        g_string_prepend(survey->place, part);
    }
    return false;
}

static bool survey_value(Survey *survey, json_t *value, int depth)
{
    survey->least_size += 1 + json_string_length(value);
    if (survey->least_size > VALUE_BYTES_MAX)
        return refuse(survey, "makes it larger than the limit of 32 MiB");
    if (depth + is_large_integer(value) > DEPTH_MAX)
        return refuse(survey, "contains itself, or is nested more than " G_STRINGIFY(DEPTH_MAX) " deep");
    if (json_is_string(value) && !is_text(json_string_value(value), json_string_length(value)))
        return refuse(survey, "is not UTF-8. Use pawl_bytes()");
    if (json_is_null(value) && fault_marked_by(value) != NULL)
        return refuse(survey, fault_marked_by(value));
    if (json_is_real(value))
        survey_real(survey, json_real_value(value));
    survey->has_large_integer |= is_large_integer(value);
    for (size_t i = 0; i < json_array_size(value); i++)
        if (!survey_value(survey, json_array_get(value, i), depth + 1))
            return note_place(survey, depth, NULL, i);
    for (void *member = json_object_iter(value); member != NULL; member = json_object_iter_next(value, member)) {
        const char *key = json_object_iter_key(member);
        survey->least_size += json_object_iter_key_len(member);
        if (!g_utf8_validate_len(key, json_object_iter_key_len(member), NULL))
            return refuse(survey, "has a key that has a NUL or is not UTF-8");
        if (!survey_value(survey, json_object_iter_value(member), depth + 1))
            return note_place(survey, depth, key, 0);
    }
    return true;
}

/* A copy, with BigInt forms for the integers that need them. */
static json_t *with_forms(json_t *value)
{
    if (is_large_integer(value))
        return json_pack("{ss so}", "$pawl", "BigInt", "value",
                         json_sprintf("%" JSON_INTEGER_FORMAT, json_integer_value(value)));
    json_t *copy = json_copy(value);
    for (size_t i = 0; i < json_array_size(copy); i++)
        json_array_set_new(copy, i, with_forms(json_array_get(copy, i)));
    for (void *member = json_object_iter(copy); member != NULL; member = json_object_iter_next(copy, member))
        json_object_iter_set_new(copy, member, with_forms(json_object_iter_value(member)));
    return copy;
}

static int append(const char *bytes, size_t size, void *out)
{
    g_string_append_len(out, bytes, (gssize)size);
    return ((GString *)out)->len > VALUE_BYTES_MAX ? -1 : 0;
}

bool encode(json_t *value, Subject subject, Text **text, pawl_error **error)
{
    json_auto_t *given = value != NULL ? value : marked(MARK_NULL_POINTER);
    *text = NULL;
    if (given == pawl_none())
        return true;
    Survey survey = {0};
    if (!survey_value(&survey, given, 1)) {
        g_autoptr(GString) place = survey.place;
        return invalid(error, "Cannot store %s of %s: %s %s", subject.part, subject.owner,
                       place->len == 0 ? "the value" : place->str + (place->str[0] == '.'), survey.fault);
    }
    json_auto_t *copy = survey.has_large_integer ? with_forms(given) : NULL;
    g_autoptr(GString) out = g_string_new(NULL);
    size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(least_precision(&survey));
    if (json_dump_callback(copy != NULL ? copy : given, append, out, flags) != 0)
        return invalid(error, "Cannot store %s of %s: it is larger than the limit of 32 MiB", subject.part,
                       subject.owner);
    *text = text_new(out->str, out->len);
    return true;
}

static gboolean wrap_if_huge(const GMatchInfo *match, GString *out, G_GNUC_UNUSED void *data)
{
    g_autofree char *token = g_match_info_fetch(match, 0);
    if (g_ascii_string_to_signed(token, 10, INT64_MIN, INT64_MAX, NULL, NULL))
        g_string_append(out, token);
    else
        g_string_append_printf(out, "{\"$pawl\":\"BigInt\",\"value\":\"%s\"}", token);
    return FALSE;
}

/* Jansson refuses an integer past 64 bits, so such literals become BigInt forms first. */
static json_t *load_with_huge_integers(const Text *text, json_error_t *fault)
{
    g_autoptr(GRegex) integer = g_regex_new(
        "\"(?:[^\"\\\\]++|\\\\.)*+\"(*SKIP)(*FAIL)|(?<![\\d.eE+-])-?\\d{19,}+(?![.eE])", G_REGEX_RAW, 0, NULL);
    g_autofree char *wrapped = g_regex_replace_eval(integer, text->data, text->size, 0, 0, wrap_if_huge, NULL, NULL);
    return wrapped == NULL ? NULL : json_loads(wrapped, READING, fault);
}

json_t *decode(const Text *text, Subject subject, pawl_error **error)
{
    if (text == NULL)
        return json_null();
    json_error_t fault;
    json_t *value = json_loadb(text->data, text->size, READING, &fault);
    if (value == NULL && json_error_code(&fault) == json_error_numeric_overflow)
        value = load_with_huge_integers(text, &fault);
    if (value == NULL)
        invalid(error, "Cannot read %s of %s: %s, at byte %d", subject.part, subject.owner, fault.text, fault.position);
    return value != NULL && strstr(text->data, "\"shared\"") != NULL ? resolve_sharing(value) : value;
}

json_t *decode_input(const Text *text, const char *job, pawl_error **error)
{
    json_t *input = decode(text, (Subject){"the input", job}, error);
    const char *keyword = json_object_iter_key(json_object_iter(json_object_get(input, "keywords")));
    if (keyword == NULL || g_strcmp0(json_string_value(json_object_get(input, "$pawl")), "call") != 0)
        return input;
    invalid(error, "Cannot read the input of %s: %s is a keyword argument, which C lacks", job, keyword);
    json_decref(input);
    return NULL;
}
