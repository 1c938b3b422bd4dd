#include "cli/options.h"

#include "cli/values.h"

#define SETTER(name)                                                                   \
    static bool name(TES_UNUSED const tes_option *option, TES_UNUSED const char *text, \
                     tes_request *request)

SETTER(set_device)
{
    int choice;
    const bool valid = tes_parse_choice(text, option->value, &choice);
    request->options.device = (tes_device)choice;
    return valid;
}

SETTER(set_precision)
{
    int choice;
    const bool valid = tes_parse_choice(text, option->value, &choice);
    request->options.precision = choice ? TES_PRECISION_DOUBLE : TES_PRECISION_MIXED;
    return valid;
}

SETTER(set_mesh)
{
    int choice;
    const bool valid = tes_parse_choice(text, option->value, &choice);
    request->options.mesh = (tes_mesh_kind)choice;
    return valid;
}

SETTER(set_integrator)
{
    int choice;
    const bool valid = tes_parse_choice(text, option->value, &choice);
    request->options.integrator = choice ? TES_LANGEVIN_MIDDLE : TES_VERLET;
    return valid;
}

SETTER(set_copies)
{
    return tes_parse_triple(text, request->options.copies);
}

SETTER(set_bricks)
{
    return tes_parse_triple(text, request->options.bricks);
}

SETTER(set_dt)
{
    return tes_parse_time(text, &request->options.dt);
}

SETTER(set_temperature)
{
    request->options.has_temperature = true;
    return tes_parse_temperature(text, &request->options.temperature);
}

SETTER(set_seed)
{
    int64_t seed = 0;
    const bool valid = tes_parse_count(text, &seed);
    request->options.has_seed = true;
    request->options.seed = (uint64_t)seed;
    return valid;
}

SETTER(set_steps)
{
    return tes_parse_count(text, &request->steps) && request->steps < INT64_MAX / 4;
}

SETTER(set_time)
{
    return tes_parse_time(text, &request->time);
}

SETTER(set_report_every)
{
    return tes_parse_count(text, &request->report_every);
}

SETTER(set_trajectory_every)
{
    return tes_parse_count(text, &request->trajectory_every);
}

SETTER(set_json)
{
    request->json = text;
    return *text;
}

SETTER(set_forces)
{
    request->forces = text;
    return *text;
}

SETTER(set_out)
{
    request->out = text;
    return *text;
}

SETTER(set_help)
{
    request->help = true;
    return true;
}

enum { ALL = TES_ENERGY | TES_RUN | TES_BENCH };

const tes_option TES_OPTIONS[] = {
    {"out", "DIR", TES_RUN, "the folder to write (default: out)", set_out},
    {"steps", "N", TES_RUN | TES_BENCH, "how many steps to take", set_steps},
    {"time", "10ns", TES_RUN, "how long to run, in fs, ps, ns or us (default: 1ns)", set_time},
    {"report-every", "N", TES_RUN, "steps between rows of energy.csv (default: 5000)",
     set_report_every},
    {"trajectory-every", "N", TES_RUN, "steps between frames, or 0 for none (default: 5000)",
     set_trajectory_every},
    {"seed", "N", TES_RUN | TES_BENCH, "replaces the input's random seed; 0 picks one", set_seed},
    {"json", "PATH", TES_ENERGY | TES_BENCH, "also write the results as JSON", set_json},
    {"forces", "PATH", TES_ENERGY, "write the forces, a line for each particle", set_forces},
    {"device", "auto|cpu|gpu", ALL, "auto takes the GPU if every rank has one", set_device},
    {"precision", "mixed|double", ALL, "on the GPU (default: mixed)", set_precision},
    {"mesh", "auto|pme|esp", ALL, "the Ewald method (default: pme for energy, else auto)",
     set_mesh},
    {"replicate", "AxBxC", ALL, "tile the periodic system", set_copies},
    {"rank-grid", "AxBxC", ALL, "bricks along each box edge (default: the least halo)", set_bricks},
    {"integrator", "verlet|langevin-middle", ALL, "in place of an Integrator file's",
     set_integrator},
    {"dt", "2fs", ALL, "the time step, likewise", set_dt},
    {"temperature", "300K", ALL, "of the thermostat and of drawn velocities, likewise",
     set_temperature},
    {"help", NULL, ALL, "show this text", set_help},
    {0},
};
