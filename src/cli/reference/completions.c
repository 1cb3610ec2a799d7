#include "cli/reference/reference.h"

#include <stdio.h>

static void offer(const char *typed, const char *word, const char *description)
{
    if (g_str_has_prefix(word, typed))
        printf("%s\t%s\n", word, description);
}

/* The words that can follow `first` in a command's name, or with NULL begin one. */
static void offer_commands(const GArray *usages, const char *first, const char *typed)
{
    g_autoptr(GHashTable) offered = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_USAGE (usage, usages) {
        g_auto(GStrv) name = g_strsplit(usage->name, " ", 2);
        const char *word = first == NULL ? name[0] : g_str_equal(first, name[0]) ? name[1] : NULL;
        if (word != NULL && g_hash_table_add(offered, g_strdup(word)))
            offer(typed, word, first != NULL || name[1] == NULL ? usage->summary : "");
    }
}

static void offer_options(const GOptionEntry *options, const char *typed)
{
    for (const GOptionEntry *option = options; option->long_name != NULL; option++) {
        g_autofree char *word = g_strconcat("--", option->long_name, NULL);
        offer(typed, word, option->description);
    }
}

/* False unless `previous` is one of `options` that takes a value. A placeholder such as "a|b" lists the values. */
static bool offer_values(const GOptionEntry *options, const char *previous, const char *typed)
{
    for (const GOptionEntry *option = options; option->long_name != NULL; option++) {
        if (option->arg_description == NULL || !g_str_has_prefix(previous, "--") ||
            !g_str_equal(previous + 2, option->long_name))
            continue;
        g_auto(GStrv) values = g_strsplit(option->arg_description, "|", -1);
        for (char **value = values; g_strv_length(values) > 1 && *value != NULL; value++)
            offer(typed, *value, "");
        return true;
    }
    return false;
}

static const Usage *find_usage(const GArray *usages, const char *name)
{
    FOR_EACH_USAGE (usage, usages) {
        if (g_str_equal(usage->name, name))
            return usage;
    }
    return NULL;
}

void print_completions(const GArray *usages, char **words)
{
    size_t count = g_strv_length(words);
    const char *typed = count > 0 ? words[count - 1] : "";
    if (count <= 2)
        offer_commands(usages, count == 2 ? words[0] : NULL, typed);
    if (count <= 1) {
        if (typed[0] == '-') {
            offer(typed, "--help", "List the commands");
            offer(typed, "--version", "Print the version");
        }
        return;
    }
    g_autofree char *two_words = g_strjoin(" ", words[0], words[1], NULL);
    const Usage *usage = count > 2 ? find_usage(usages, two_words) : NULL;
    usage = usage != NULL ? usage : find_usage(usages, words[0]);
    if (usage == NULL || offer_values(usage->options, words[count - 2], typed) || typed[0] != '-')
        return;
    offer_options(usage->options, typed);
    g_autofree GOptionEntry *common = invocation_entries(NULL);
    if (usage->has_common_options)
        offer_options(common, typed);
    offer(typed, "--help", "List the options");
}
