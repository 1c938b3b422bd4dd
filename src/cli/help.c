#include "cli/options.h"

typedef struct {
    tes_command command;
    const char *name, *summary, *examples;
} topic;

static const topic TOPICS[] = {
    {TES_ENERGY, "energy", "Evaluates the energy and forces once, at the positions as given.",
     "  tessera energy system.xml state.xml --json energy.json --forces forces.txt\n"},
    {TES_RUN, "run", "Runs dynamics; writes run.log, energy.csv, trajectory.dcd and final.xml.",
     "  mpirun -n 4 tessera run system.xml state.xml integrator.xml --time 10ns --out md\n"
     "  tessera run system.xml state.xml --integrator langevin-middle --dt 2fs --temperature "
     "300K\n"},
    {TES_BENCH, "bench", "Times the steps of run, and writes no simulation output.",
     "  tessera bench system.xml state.xml integrator.xml --replicate 2x2x2 --json speed.json\n"},
};

static const char FILES[] =
    "The files are an OpenMM System, a State and, for dynamics, an Integrator, as XmlSerializer\n"
    "writes them: in any order, plain or gzipped.\n";

static void print_overview(FILE *file)
{
    fprintf(file,
            "Tessera runs an OpenMM System on one or many GPUs.\n\n"
            "Usage: [mpirun -n N] tessera COMMAND FILE... [options]\n\n%s\nCommands:\n",
            FILES);
    for (int k = 0; k < TES_COUNT_OF(TOPICS); k++)
        fprintf(file, "  %-8s%s\n", TOPICS[k].name, TOPICS[k].summary);
    fputs("\nExamples:\n", file);
    for (int k = 0; k < TES_COUNT_OF(TOPICS); k++) fputs(TOPICS[k].examples, file);
    fputs("\ntessera COMMAND --help lists a command's options, and tessera --version the version.\n"
          "Exit status: 0 finished, 2 bad input, 3 I/O, 4 unstable, 5 device or network.\n",
          file);
}

static void print_topic(const topic *about, FILE *file)
{
    fprintf(file, "%s\n\nUsage: [mpirun -n N] tessera %s FILE... [options]\n\n%s\nOptions:\n",
            about->summary, about->name, FILES);
    for (const tes_option *option = TES_OPTIONS; option->name; option++) {
        if (!(option->commands & about->command)) continue;
        const int width =
            fprintf(file, "  --%s %s", option->name, option->value ? option->value : "");
        fprintf(file, "%*s%s\n", 39 - width, "", option->help);
    }
    fprintf(file, "\nExamples:\n%s", about->examples);
}

void tes_print_help(tes_command command, FILE *file)
{
    if (!command) print_overview(file);
    for (int k = 0; k < TES_COUNT_OF(TOPICS); k++)
        if (TOPICS[k].command == command) print_topic(&TOPICS[k], file);
}
