/* Parses the command line. */
#include <string.h>

#include "base/choice.h"
#include "cli/options.h"

/* Only the whole name counts, since a new option could make a prefix ambiguous. */
static const tes_option *find_option(const char *word)
{
    if (strcmp(word, "-h") == 0) word = "--help";
    const size_t length = strcspn(word, "=");
    for (const tes_option *option = TES_OPTIONS; option->name && word[1] == '-'; option++)
        if (strlen(option->name) + 2 == length && strncmp(word + 2, option->name, length - 2) == 0)
            return option->value || !word[length] ? option : NULL;
    return NULL;
}

static tes_status refuse(const tes_request *request, const char *word, const tes_option *option,
                         tes_error *err)
{
    const char *command = request->command == TES_CONTEXT ? NULL : request->words[1];
    if (option)
        tes_error_set(err, TES_EINPUT, "--%s is not an option of %s", option->name,
                      command ? command : "a context");
    else
        tes_error_set(err, TES_EINPUT, "the option %.200s is not known", word);
    tes_error_add(err, "; see tessera %s --help", command ? command : "run");
    return TES_EINPUT;
}

/* Moves on past a value that is a word of its own. */
static tes_status take_option(const char *const **at, tes_request *request, tes_error *err)
{
    const char *word = **at, *joint = strchr(word, '=');
    const tes_option *option = find_option(word);
    if (!option || !(option->commands & request->command))
        return refuse(request, word, option, err);
    const char *text = joint ? joint + 1 : option->value ? *++*at : "";
    if (!text) return TES_FAIL(err, TES_EINPUT, "%.200s needs a value", word);
    if (option->set(option, text, request)) return TES_OK;
    if (strcmp(option->name, "plugin-arguments") == 0)
        return TES_FAIL(err, TES_EINPUT,
                        "each --plugin-arguments must follow a --plugin of its own");
    return TES_FAIL(err, TES_EINPUT, "cannot read \"%.200s\" for --%s; write it as --%s %s", text,
                    option->name, option->name, option->value);
}

/* getopt keeps its state in globals, which belong to the program that hosts the library. */
static tes_status take_arguments(const char *const *words, tes_request *request, tes_error *err)
{
    size_t count = 0;
    while (words[count]) count++;
    request->files = tes_allocate(count, sizeof *request->files);
    bool takes_options = true;
    for (const char *const *at = words; *at; at++) {
        if (!takes_options || **at != '-' || strcmp(*at, "-") == 0)
            request->files[request->file_count++].name = *at;
        else if (strcmp(*at, "--") == 0)
            takes_options = false;
        else
            TES_TRY(take_option(&at, request, err));
    }
    return TES_OK;
}

static tes_request usual_request(const char *const *words)
{
    return (tes_request){.comm = MPI_COMM_NULL,
                         .words = words,
                         .tolerance = 2.5,
                         .steps = -1,
                         .run = {.records = {.report_every = -1, .trajectory_every = -1},
                                 .checkpoint_every = 900,
                                 .max_time = INFINITY},
                         .timeout = 120};
}

tes_status tes_parse_options(const char *const *words, tes_request *request, tes_error *err)
{
    *request = usual_request(words);
    request->command = TES_CONTEXT;
    TES_TRY(take_arguments(words, request, err));
    if (request->file_count == 0) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "%.200s is neither an option nor the value of one",
                    request->files[0].name);
}

tes_status tes_parse_request(const char *const *words, tes_request *request, tes_error *err)
{
    *request = usual_request(words);
    if (!words[0] || !words[1])
        return TES_FAIL(err, TES_EINPUT, "no command is given; see tessera --help");
    request->help = tes_find_word_in_any_case(words[1], "--help|-h|help") >= 0;
    request->version = tes_find_word_in_any_case(words[1], "--version") >= 0;
    request->command = tes_find_command(words[request->help && words[2] ? 2 : 1]);
    if (request->help || request->version) return TES_OK;
    if (!request->command)
        return TES_FAIL(
            err, TES_EINPUT,
            "the command %.200s is not known; use energy, run, minimize, bench, plan or links",
            words[1]);

    request->options.dynamics = request->command & (TES_RUN | TES_BENCH);
    request->options.minimizes = request->command == TES_MINIMIZE;
    request->out = request->command == TES_MINIMIZE ? "minimized.xml" : "out";
    request->options.mesh = request->command == TES_ENERGY ? TES_MESH_PME : TES_MESH_AUTO;
    TES_TRY(take_arguments(words + 2, request, err));
    if (request->steps >= 0 && request->run.time > 0)
        return TES_FAIL(err, TES_EINPUT, "give --steps or --time, not both");
    if (request->command == TES_LINKS && request->file_count > 0)
        return TES_FAIL(err, TES_EINPUT, "links takes no files, but %.200s is given",
                        request->files[0].name);
    if (request->command != TES_LINKS && request->file_count == 0 && !request->help)
        return TES_FAIL(err, TES_EINPUT, "no input files are given; see tessera %s --help",
                        words[1]);
    return TES_OK;
}
