/* Parses the options of a command or a context. */
#include <string.h>

#include "base/choice.h"
#include "options/table.h"

/* Only an option's whole name counts, since a new option could make a prefix ambiguous. */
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

/* Takes the option at `*at`, and moves that on if the value is a word of its own. */
static tes_status take_option(const char *const **at, tes_request *request, tes_error *err)
{
    const char *word = **at, *equals = strchr(word, '=');
    const tes_option *option = find_option(word);
    if (!option || !(option->commands & request->command))
        return refuse(request, word, option, err);
    const char *text = equals ? equals + 1 : option->value ? *++*at : "";
    if (!text) return TES_FAIL(err, TES_EINPUT, "%.200s needs a value", word);
    if (option->set(option, text, request)) return TES_OK;
    if (strcmp(option->name, "trajectory") == 0 && *text)
        return TES_FAIL(err, TES_EINPUT, "the trajectories are past the limit of %d",
                        TES_MOST_TRAJECTORIES - 1);
    if (strcmp(option->name, "plumed") == 0 && *text)
        return TES_FAIL(err, TES_EINPUT, "--plumed is given twice; its file can INCLUDE others");
    if (strcmp(option->name, "plugin-arguments") == 0)
        return TES_FAIL(err, TES_EINPUT,
                        "each --plugin-arguments must follow a --plugin of its own");
    return TES_FAIL(err, TES_EINPUT, "cannot read \"%.200s\" for --%s; write it as --%s %s", text,
                    option->name, option->name, option->value);
}

/* getopt is not used, since it keeps its state in globals, which belong to the host program. */
tes_status tes_parse_arguments(const char *const *arguments, tes_request *request, tes_error *err)
{
    size_t count = 0;
    while (arguments[count]) count++;
    request->files = tes_allocate(count, sizeof *request->files);
    bool takes_options = true;
    for (const char *const *at = arguments; *at; at++) {
        if (!takes_options || **at != '-' || strcmp(*at, "-") == 0)
            request->files[request->file_count++].name = *at;
        else if (strcmp(*at, "--") == 0)
            takes_options = false;
        else
            TES_TRY(take_option(&at, request, err));
    }
    return TES_OK;
}

tes_request tes_default_request(const char *const *words)
{
    return (tes_request){.comm = MPI_COMM_NULL,
                         .words = words,
                         .tolerance = 2.5,
                         .steps = -1,
                         .run = {.records = {.report_every = -1, .trajectory = {{.every = -1}}},
                                 .checkpoint_every = 900,
                                 .max_time = INFINITY},
                         .timeout = 120};
}

tes_status tes_parse_context_options(const char *const *words, tes_request *request, tes_error *err)
{
    *request = tes_default_request(words);
    request->command = TES_CONTEXT;
    TES_TRY(tes_parse_arguments(words, request, err));
    if (request->file_count == 0) return TES_OK;
    return TES_FAIL(err, TES_EINPUT, "%.200s is neither an option nor the value of one",
                    request->files[0].name);
}

void tes_default_mesh(tes_request *request, bool is_single_point)
{
    tes_options *options = &request->options;
    const bool is_openmm_sum = is_single_point && options->strategy != TES_STRATEGY_MULTILEVEL;
    if (!request->has_mesh) options->mesh = is_openmm_sum ? TES_MESH_PME : TES_MESH_AUTO;
}
