#include "cli/reference/reference.h"

#include <stdio.h>

/* Roff would turn these into typographic signs, which cannot be pasted into a shell. */
static void print_escaped(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (const char *at = text; *at != '\0'; at++) {
        const char *escape = *at == '-'    ? "\\-"
                             : *at == '\\' ? "\\e"
                             : *at == '\'' ? "\\(aq"
                             : *at == '`'  ? "\\(ga"
                                           : NULL;
        fputs(escape != NULL ? escape : (char[]){*at, '\0'}, stdout);
    }
    fputs(after, stdout);
}

static void print_options(const GOptionEntry *options)
{
    for (const GOptionEntry *option = options; option->long_name != NULL; option++) {
        puts(".TP");
        if (option->short_name != 0)
            printf("\\fB\\-%c\\fR, ", option->short_name);
        print_escaped("\\fB\\-\\-", option->long_name, "\\fR");
        if (option->arg_description != NULL)
            print_escaped(" \\fI", option->arg_description, "\\fR");
        print_escaped("\n\\&", option->description, "\n");
    }
}

void print_manual(const GArray *usages)
{
    puts(".SH COMMON OPTIONS\nEach command that calls a server takes these.");
    g_autofree GOptionEntry *common = invocation_entries(NULL);
    print_options(common);
    puts(".SH COMMANDS");
    FOR_EACH_USAGE (usage, usages) {
        g_autofree char *synopsis = g_strjoin(" ", "pawl", usage->name, usage->argument, NULL);
        print_escaped(".SS ", synopsis, "\n");
        print_escaped("\\&", usage->summary, ".\n");
        print_options(usage->options);
    }
}
