/* The typed values of process variables, expressions and decisions. A value is immutable and shared. */
#pragma once

#include "base/text.h"

/* Camunda's types. They are stored: add at the end. */
typedef enum {
    VALUE_NULL,
    VALUE_BOOLEAN,
    VALUE_SHORT,
    VALUE_INTEGER,
    VALUE_LONG,
    VALUE_DOUBLE,
    VALUE_STRING,
    VALUE_DATE,
    VALUE_BYTES,
    VALUE_FILE,
    VALUE_JSON,
    VALUE_XML,
    VALUE_OBJECT, /* Lists and maps too. */
} ValueType;

#define JSON_FORMAT "application/json"

typedef struct Value Value;

Value *value_ref(Value *value);
void value_unref(Value *value);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Value, value_unref)

Value *value_null(void);
Value *value_boolean(bool truth);
/* `type` is VALUE_SHORT, VALUE_INTEGER, VALUE_LONG or VALUE_DATE (milliseconds since 1970). */
Value *value_whole(ValueType type, int64_t number);
Value *value_double(double number);
/* These two give null for NULL. */
Value *value_string(const char *string);
Value *value_text(Text *text);
/* An Object that is a java.util.ArrayList. Takes an array from value_array_new. */
Value *value_list(GPtrArray *items);
/* An Object that is a java.util.LinkedHashMap. Takes an array from variables_new. */
Value *value_map(GArray *members);
GPtrArray *value_array_new(void);
/* A null that has a type. */
Value *value_null_of(ValueType type);
/* A Date that expressions see as Joda's DateTime: as text, it is ISO 8601. */
Value *value_date_time(int64_t time);
/* `type` is VALUE_BYTES, VALUE_XML or VALUE_JSON. JSON must be well formed, or else see value_parse_json. These three
 * take references of their own, and give a null of the type for a NULL `content`. */
Value *value_document(ValueType type, Text *content);
Value *value_file(Text *content, Text *name, Text *mime_type, Text *encoding);
/* A NULL `format` is application/json, for which the content must be well formed. */
Value *value_object(Text *content, Text *type_name, Text *format);
/* The same value, to live only for one request or not. */
Value *value_with_transience(Value *value, bool transient);

ValueType value_type(const Value *value);
/* As Camunda writes it: "String", "Json". */
const char *value_type_name(ValueType type);
/* A value of any type may be null. */
bool value_is_null(const Value *value);
/* Whether it is to live only for the request that brought it. */
bool value_is_transient(const Value *value);
bool value_is_number(const Value *value);
/* A Short, Integer or Long that is not null. */
bool value_is_whole(const Value *value);
bool value_is_date_time(const Value *value);
/* About how many bytes it takes when stored. It costs nothing, so check it before storing a list of shared lists. */
size_t value_size(const Value *value);

typedef enum {
    DETAIL_FILE_NAME,
    DETAIL_MIME_TYPE,
    DETAIL_ENCODING,
    DETAIL_TYPE_NAME,
    DETAIL_FORMAT,
} ValueDetail;
/* Borrowed: what Camunda's valueInfo says of a File or an Object, or NULL. */
const char *value_detail(const Value *value, ValueDetail detail);

/* Each of these three is for a value of a fitting type that is not null. Any number reads as a double. */
bool value_as_boolean(const Value *value);
int64_t value_as_whole(const Value *value);
double value_as_double(const Value *value);
/* Borrowed: a string's text, the content of Bytes or a File, the document of Json, Xml or an Object. Else NULL. */
Text *value_content(const Value *value);
/* As JUEL turns it into a string. NULL for null. */
Text *value_to_text(const Value *value);
/* Borrowed: the elements of a list or a Json array, or NULL. They are worked out once for each value.
 * A document's strings, numbers and booleans are just that, and its arrays and objects have its own type. */
const GPtrArray *value_items(const Value *value);
/* The same for a map or a Json object, as an array of NamedValue. */
const GArray *value_members(const Value *value);

/* As Camunda's variable filters and correlation keys compare: numbers of all types by their value. */
bool value_equal(const Value *a, const Value *b);
/* False if the two have no order. */
bool value_compare(const Value *a, const Value *b, int *order);

typedef struct {
    Text *name;
    Value *value;
} NamedValue;

/* An array of NamedValue that owns them. Wherever one is only read, NULL counts as empty. */
GArray *variables_new(void);
/* Takes a reference of its own to `name`, and takes over `value`. It does not look for an earlier one of that name. */
void variables_add(GArray *variables, Text *name, Value *value);
void variables_append(GArray *variables, const GArray *more);
/* The sum of value_size. */
size_t variables_size(const GArray *variables);
/* Borrowed: the last of that name, or NULL. */
Value *variables_find(const GArray *variables, const char *name);
