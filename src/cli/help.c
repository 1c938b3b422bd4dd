/* The commands' names, and their help. */
#include <strings.h>

#include "cli/commands.h"
#include "options/table.h"

typedef struct {
    tes_command_id command;
    const char *name, *summary, *examples;
} topic;

static const topic TOPICS[] = {
    {TES_ENERGY, "energy", "Evaluates the energy and forces once, at the positions as given.",
     "  tessera energy system.xml state.xml --json energy.json --forces forces.txt\n"},
    {TES_RUN, "run", "Runs dynamics in a folder. The same command goes on from its checkpoint.",
     "  mpirun -n 4 tessera run system.xml state.xml integrator.xml --time 10ns --out md\n"
     "  tessera run system.xml state.xml --integrator langevin-middle --dt 2fs --temperature "
     "300K\n"
     "  tessera run topol.top conf.gro npt.mdp index.ndx --restraint-positions ref.gro\n"
     "  tessera run in.lammps --out rods\n"},
    {TES_MINIMIZE, "minimize",
     "Relaxes a structure, keeping its constraints, and writes it as a State.",
     "  tessera minimize system.xml state.xml --out relaxed.xml\n"},
    {TES_BENCH, "bench", "Times the steps of run, and writes no simulation output.",
     "  tessera bench system.xml state.xml integrator.xml --replicate 2x2x2 --json speed.json\n"},
    {TES_PLAN, "plan",
     "Shows what a run on many ranks would hold, send and take, without running it.",
     "  tessera plan system.xml state.xml integrator.xml --ranks 64 --ranks-per-node 4\n"},
    {TES_LINKS, "links",
     "Measures the links between the ranks, and prints them as options for plan.",
     "  mpirun -n 16 tessera links\n"},
};

static const char FILES[] =
    "The files are an OpenMM System, a State and, for dynamics, an Integrator, as XmlSerializer\n"
    "writes them: in any order, plain or gzipped. Or GROMACS's .top, .gro and .mdp files, and\n"
    "perhaps an .ndx file. Or one LAMMPS script of rigid ellipsoids, which names its data file.\n";

tes_command_id tes_find_command(const char *name)
{
    for (int k = 0; k < TES_COUNT_OF(TOPICS); k++)
        if (strcasecmp(TOPICS[k].name, name) == 0) return TOPICS[k].command;
    return TES_NO_COMMAND;
}

static void print_overview(FILE *file)
{
    fprintf(file,
            "Tessera runs OpenMM's and GROMACS's systems, and LAMMPS's ellipsoids, on one or many "
            "GPUs.\n\n"
            "Usage: [mpirun -n N] tessera COMMAND FILE... [options]\n\n%s\nCommands:\n",
            FILES);
    for (int k = 0; k < TES_COUNT_OF(TOPICS); k++)
        fprintf(file, "  %-10s%s\n", TOPICS[k].name, TOPICS[k].summary);
    fputs("\nExamples:\n", file);
    for (int k = 0; k < TES_COUNT_OF(TOPICS); k++) fputs(TOPICS[k].examples, file);
    fputs("\ntessera COMMAND --help lists a command's options, and tessera --version the version.\n"
          "Exit status: 0 finished, 2 bad input, 3 I/O, 4 unstable, 5 device or network,\n"
          "75 stopped early with a checkpoint.\n",
          file);
}

static void print_topic(const topic *about, FILE *file)
{
    const bool reads = about->command != TES_LINKS;
    fprintf(file, "%s\n\nUsage: [mpirun -n N] tessera %s%s [options]\n\n%s%sOptions:\n",
            about->summary, about->name, reads ? " FILE..." : "", reads ? FILES : "",
            reads ? "\n" : "");
    for (const tes_option *option = TES_OPTIONS; option->name; option++) {
        if (!(option->commands & about->command)) continue;
        const int width =
            fprintf(file, "  --%s %s", option->name, option->value ? option->value : "");
        fprintf(file, "%*s%s\n", tes_max(41 - width, 2), "", option->help);
    }
    fprintf(file, "\nExamples:\n%s", about->examples);
}

void tes_print_help(tes_command_id command, FILE *file)
{
    if (!command) print_overview(file);
    for (int k = 0; k < TES_COUNT_OF(TOPICS); k++)
        if (TOPICS[k].command == command) print_topic(&TOPICS[k], file);
}
