#include "core/signature.h"

#include <string.h>

#define SIGNATURE_BYTES_MAX 200

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || (byte != '\0' && strchr("-_.@+", byte) != NULL);
}

/* A number, an address or an id. A random id may have no digit, but then it is hexadecimal or has many capitals. */
static bool is_particular(const char *word, size_t size)
{
    size_t hexadecimal = 0;
    size_t capitals = 0;
    size_t small = 0;
    for (size_t i = 0; i < size; i++) {
        if (g_ascii_isdigit(word[i]) || word[i] == '@')
            return true;
        hexadecimal += g_ascii_isxdigit(word[i]) != 0;
        capitals += g_ascii_isupper(word[i]) != 0;
        small += g_ascii_islower(word[i]) != 0;
    }
    return (hexadecimal >= 6 && hexadecimal == capitals + small) || (size >= 12 && small > 0 && capitals * 4 > size);
}

/* The size of the quotation that begins at `next`, or 0. */
static size_t measure_quotation(const char *next, const GString *before)
{
    bool is_apostrophe = before->len > 0 && g_ascii_isalnum(before->str[before->len - 1]);
    /* These are JavaScript's own, and the property that they quote is the cause. */
    bool names_property = g_str_has_suffix(before->str, "(reading ") || g_str_has_suffix(before->str, "(setting ");
    if (strchr("\"'`", *next) == NULL || is_apostrophe || names_property)
        return 0;
    size_t inside = strcspn(next + 1, (char[]){*next, '\n', '\0'});
    return next[1 + inside] == *next ? inside + 2 : 0;
}

/* The size of what begins at `next` and differs between instances, or 0. */
static size_t measure_particular(const char *next, size_t word, const GString *before, const Text *key)
{
    if (key != NULL && strncmp(next, key->data, key->size) == 0 && !g_ascii_isalnum(next[key->size]) &&
        key->size >= word)
        return key->size;
    if (word > 0)
        return is_particular(next, word) ? word : 0;
    /* The two slashes before a host begin no path. */
    if (*next == '/' && next[1] != '/' && !g_str_has_suffix(before->str, ":/"))
        return strcspn(next, " \n\"'");
    return measure_quotation(next, before);
}

Text *incident_signature(const Text *message, const Text *key)
{
    g_autoptr(GString) signature = g_string_new(NULL);
    for (const char *next = message != NULL ? message->data : "";
         *next != '\0' && signature->len < SIGNATURE_BYTES_MAX;) {
        /* A line that ends with a colon goes on in the next. */
        bool is_open = signature->len == 0 || signature->str[signature->len - 1] == ':';
        if (is_open && g_ascii_isspace(*next)) {
            next++;
            continue;
        }
        if (*next == '\n')
            break;
        size_t word = 0;
        while (is_word_byte(next[word]))
            word++;
        size_t particular = measure_particular(next, word, signature, key);
        size_t size = particular > 0 ? particular : word > 0 ? word : (size_t)(g_utf8_next_char(next) - next);
        if (particular > 0)
            g_string_append_c(signature, '#');
        else if (!g_ascii_iscntrl(*next))
            g_string_append_len(signature, next, (gssize)MIN(size, SIGNATURE_BYTES_MAX));
        next += size;
    }
    return text_new(signature->str, signature->len);
}
