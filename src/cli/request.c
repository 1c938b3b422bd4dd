/* Parses the command line. */
#include <getopt.h>
#include <string.h>

#include "cli/options.h"
#include "cli/values.h"

enum { FILE_ARGUMENT = 1, FIRST_OPTION = 256, MOST_OPTIONS = 128 };

static tes_status take_option(const tes_option *option, const char *text, tes_request *request,
                              tes_error *err)
{
    const char *command = request->words[1];
    if (!(option->commands & request->command))
        return TES_FAIL(err, TES_EINPUT, "--%s is not an option of %s; see tessera %s --help",
                        option->name, command, command);
    if (!option->set(option, text, request))
        return TES_FAIL(err, TES_EINPUT, "cannot read \"%.200s\" for --%s; write it as --%s %s",
                        text, option->name, option->name, option->value);
    return TES_OK;
}

/* getopt_long would take any unambiguous prefix, which a new option could later break. */
static bool is_spelt_out(const char *word, const tes_option *option)
{
    return strncmp(word + 2, option->name, strlen(option->name)) == 0;
}

static tes_status take_arguments(int argc, char **argv, tes_request *request, tes_error *err)
{
    struct option known[MOST_OPTIONS] = {{0}};
    for (int k = 0; TES_OPTIONS[k].name; k++)
        known[k] = (struct option){TES_OPTIONS[k].name,
                                   TES_OPTIONS[k].value ? required_argument : no_argument, NULL,
                                   FIRST_OPTION + k};
    optind = 1;
    for (;;) {
        const char *word = argv[optind];
        const int found = getopt_long(argc, argv, "-:h", known, NULL);
        if (found == -1) break;
        if (found == FILE_ARGUMENT)
            request->files[request->file_count++] = optarg;
        else if (found == 'h')
            request->help = true;
        else if (found == ':')
            return TES_FAIL(err, TES_EINPUT, "%.200s needs a value", word);
        else if (found < FIRST_OPTION || !is_spelt_out(word, &TES_OPTIONS[found - FIRST_OPTION]))
            return TES_FAIL(err, TES_EINPUT,
                            "the option %.200s is not known; see tessera %s --help", word, argv[0]);
        else
            TES_TRY(take_option(&TES_OPTIONS[found - FIRST_OPTION], optarg, request, err));
    }
    while (optind < argc) request->files[request->file_count++] = argv[optind++];
    return TES_OK;
}

tes_status tes_parse_request(int argc, char **argv, tes_request *request, tes_error *err)
{
    *request = (tes_request){.words = argv,
                             .files = tes_allocate((size_t)argc, sizeof(char *)),
                             .tolerance = 2.5,
                             .steps = -1,
                             .run = {.records = {.report_every = -1, .trajectory_every = -1},
                                     .checkpoint_every = 900,
                                     .max_time = INFINITY},
                             .timeout = 120};
    if (argc < 2) return TES_FAIL(err, TES_EINPUT, "no command is given; see tessera --help");
    int choice;
    request->help = tes_parse_choice(argv[1], "--help|-h|help", &choice);
    request->version = tes_parse_choice(argv[1], "--version", &choice);
    if (request->help || request->version) return TES_OK;
    if (!tes_parse_choice(argv[1], "energy|run|bench|plan|links|minimize", &choice))
        return TES_FAIL(
            err, TES_EINPUT,
            "the command %.200s is not known; use energy, run, minimize, bench, plan or links",
            argv[1]);

    request->command = (tes_command)(1 << choice);
    request->options.dynamics = request->command & (TES_RUN | TES_BENCH);
    request->options.minimizes = request->command == TES_MINIMIZE;
    request->out = request->command == TES_MINIMIZE ? "minimized.xml" : "out";
    request->options.mesh = request->command == TES_ENERGY ? TES_MESH_PME : TES_MESH_AUTO;
    TES_TRY(take_arguments(argc - 1, argv + 1, request, err));
    if (request->steps >= 0 && request->run.time > 0)
        return TES_FAIL(err, TES_EINPUT, "give --steps or --time, not both");
    if (request->command == TES_LINKS && request->file_count > 0)
        return TES_FAIL(err, TES_EINPUT, "links takes no files, but %.200s is given",
                        request->files[0]);
    if (request->command != TES_LINKS && request->file_count == 0 && !request->help)
        return TES_FAIL(err, TES_EINPUT, "no input files are given; see tessera %s --help",
                        argv[1]);
    return TES_OK;
}
