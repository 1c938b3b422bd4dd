#include "options/table.h"

#include <string.h>

#include "base/choice.h"
#include "options/values.h"
#include "plan/projection.h"

#define SETTER(name)                                                                   \
    static bool name(TES_UNUSED const tes_option *option, TES_UNUSED const char *text, \
                     tes_request *request)

#define FLAG_SETTER(name, member) \
    SETTER(name)                  \
    {                             \
        request->member = true;   \
        return true;              \
    }

#define TEXT_SETTER(name, member) \
    SETTER(name)                  \
    {                             \
        request->member = text;   \
        return *text;             \
    }

#define PARSING_SETTER(name, parse, target) \
    SETTER(name)                            \
    {                                       \
        return parse(text, target);         \
    }

/* Sets an enum: the choices that the help shows stand for `first` and the values after it. */
#define CHOICE_SETTER(name, member, type, first)                           \
    SETTER(name)                                                           \
    {                                                                      \
        const int choice = tes_find_word_in_any_case(text, option->value); \
        if (choice >= 0) request->member = (type)((first) + choice);       \
        return choice >= 0;                                                \
    }

/* Options for a trajectory belong to the last --trajectory before them, or else to the default. */
#define TRAJECTORY run.records.trajectory[request->run.records.named]

FLAG_SETTER(set_help, help)
FLAG_SETTER(set_timeline, timeline)
FLAG_SETTER(set_rehearse, options.rehearses)
FLAG_SETTER(set_loopback, options.loopback)
FLAG_SETTER(set_deterministic, options.deterministic)
FLAG_SETTER(set_draw_velocities, options.draws_velocities)
FLAG_SETTER(set_by_force, run.records.by_force)
FLAG_SETTER(set_unwrapped, TRAJECTORY.unwrapped)
FLAG_SETTER(set_write_velocities, TRAJECTORY.velocities)
FLAG_SETTER(set_write_forces, TRAJECTORY.forces)
TEXT_SETTER(set_out, out)
TEXT_SETTER(set_json, json)
TEXT_SETTER(set_forces, forces)
TEXT_SETTER(set_charge_derivatives, charge_derivatives)
TEXT_SETTER(set_per_particle, per_particle)
TEXT_SETTER(set_states, options.states)
TEXT_SETTER(set_restraint_positions, options.restraint_positions)
TEXT_SETTER(set_select, TRAJECTORY.select)
TEXT_SETTER(set_index, TRAJECTORY.index)
TEXT_SETTER(set_index_group, TRAJECTORY.index_group)
TEXT_SETTER(set_topology, run.topology)
PARSING_SETTER(set_checkpoint_every, tes_parse_wall_time, &request->run.checkpoint_every)
PARSING_SETTER(set_max_time, tes_parse_wall_time, &request->run.max_time)
PARSING_SETTER(set_copies, tes_parse_triple, request->options.copies)
PARSING_SETTER(set_bricks, tes_parse_triple, request->options.bricks)
PARSING_SETTER(set_node_link, tes_parse_link, &request->options.link[TES_WITHIN_NODE])
PARSING_SETTER(set_network_link, tes_parse_link, &request->options.link[TES_BETWEEN_NODES])
PARSING_SETTER(set_dt, tes_parse_time, &request->options.dt)
PARSING_SETTER(set_barostat_time, tes_parse_time, &request->options.barostat_time)
PARSING_SETTER(set_time, tes_parse_time, &request->run.time)
PARSING_SETTER(set_groups, tes_parse_groups, &request->options.groups)
PARSING_SETTER(set_report_every, tes_parse_count, &request->run.records.report_every)
PARSING_SETTER(set_trajectory_every, tes_parse_count, &request->TRAJECTORY.every)
CHOICE_SETTER(set_xtc, TRAJECTORY.xtc, bool, false)
CHOICE_SETTER(set_final_format, run.records.ends_with_checkpoint, bool, false)
CHOICE_SETTER(set_device, options.device, tes_device, TES_DEVICE_AUTO)
CHOICE_SETTER(set_precision, options.precision, tes_precision, TES_PRECISION_MIXED)
CHOICE_SETTER(set_lists, options.lists, tes_list_policy, TES_LISTS_AUTO)
CHOICE_SETTER(set_mesh_kind, options.mesh, tes_mesh_kind, TES_MESH_AUTO)
CHOICE_SETTER(set_integrator, options.integrator, tes_integrator_kind, TES_VERLET)
CHOICE_SETTER(set_barostat, options.barostat, tes_barostat_choice, TES_MONTE_CARLO)
CHOICE_SETTER(set_strategy, options.strategy, tes_strategy, TES_STRATEGY_AUTO)
CHOICE_SETTER(set_mesh_levels, options.mesh_levels, int, 2)
CHOICE_SETTER(set_transport, options.transport, tes_transport_kind, TES_TRANSPORT_AUTO)
CHOICE_SETTER(set_balance, options.no_balance, bool, false)
CHOICE_SETTER(set_graphs, options.no_graphs, bool, false)
CHOICE_SETTER(set_exchange_kind, replicas.exchanges_among_all, bool, false)
CHOICE_SETTER(set_work, options.no_work, bool, false)
CHOICE_SETTER(set_overlap, options.no_overlap, bool, false)

SETTER(set_mesh)
{
    request->has_mesh = true;
    return set_mesh_kind(option, text, request);
}

SETTER(set_format)
{
    request->TRAJECTORY.has_format = true;
    return set_xtc(option, text, request);
}

SETTER(set_trajectory)
{
    if (request->run.records.named + 1 == TES_MOST_TRAJECTORIES) return false;
    request->run.records.named++;
    request->TRAJECTORY = (tes_trajectory_options){.name = text, .every = -1};
    return *text;
}

SETTER(set_coulomb_cutoff)
{
    double *cutoff = &request->options.coulomb_cutoff;
    return tes_parse_amount(text, "nm", cutoff) && *cutoff > 0;
}

SETTER(set_ranks)
{
    return tes_parse_positive(text, TES_MOST_PLANNED_RANKS, &request->ranks);
}

SETTER(set_ranks_per_node)
{
    return tes_parse_positive(text, INT32_MAX, &request->options.ranks_per_node);
}

SETTER(set_mesh_every)
{
    return tes_parse_positive(text, INT32_MAX, &request->options.mesh_every);
}

SETTER(set_slabs)
{
    return tes_parse_positive(text, INT32_MAX, &request->options.slabs);
}

SETTER(set_timeout)
{
    request->has_timeout = true;
    return tes_parse_wall_time(text, &request->timeout) && request->timeout >= 1;
}

SETTER(set_temperature)
{
    request->options.has_temperature = true;
    return tes_parse_amount(text, "K", &request->options.temperature);
}

SETTER(set_friction)
{
    request->options.has_friction = true;
    return tes_parse_amount(text, "/ps", &request->options.friction);
}

SETTER(set_drude_temperature)
{
    request->options.has_drude_temperature = true;
    return tes_parse_amount(text, "K", &request->options.drude_temperature);
}

SETTER(set_drude_friction)
{
    request->options.has_drude_friction = true;
    return tes_parse_amount(text, "/ps", &request->options.drude_friction);
}

SETTER(set_drude_wall)
{
    request->options.has_drude_wall = true;
    return tes_parse_amount(text, "nm", &request->options.drude_wall);
}

SETTER(set_pressure)
{
    request->options.has_pressure = true;
    return tes_parse_pressure(text, &request->options.pressure);
}

SETTER(set_parameter)
{
    tes_parameter parameter;
    if (!tes_parse_parameter(text, &parameter)) return false;
    TES_APPEND(request->options.parameters, parameter);
    return true;
}

SETTER(set_schedule)
{
    tes_ramp ramp;
    if (!tes_parse_ramp(text, &ramp)) return false;
    TES_APPEND(request->options.schedules, ramp);
    return true;
}

SETTER(set_tolerance)
{
    request->has_tolerance = true;
    return tes_parse_amount(text, "kJ/mol/nm", &request->tolerance);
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

/* What is written like a number is never taken for a table's name. */
SETTER(set_replicas)
{
    tes_replica_options *replicas = &request->replicas;
    const bool is_count = text[strspn(text, "0123456789+-.")] == '\0';
    replicas->table = is_count ? NULL : text;
    replicas->count = 0;
    return !is_count || tes_parse_positive(text, TES_MOST_REPLICAS, &replicas->count);
}

SETTER(set_contexts_per_gpu)
{
    return tes_parse_positive(text, TES_MOST_REPLICAS, &request->options.simulations_per_gpu);
}

SETTER(set_exchange_every)
{
    int64_t *every = &request->replicas.exchange_every;
    return tes_parse_count(text, every) && *every < INT64_MAX / 4;
}

SETTER(set_exchange)
{
    request->replicas.has_exchange_kind = true;
    return set_exchange_kind(option, text, request);
}

SETTER(set_plugin)
{
    TES_APPEND(request->plugins.entries, (tes_plugin_entry){.path = text});
    return *text;
}

SETTER(set_plugin_arguments)
{
    const int64_t count = request->plugins.entries.count;
    if (count == 0 || !request->plugins.entries.at[count - 1].path ||
        request->plugins.entries.at[count - 1].arguments)
        return false;
    request->plugins.entries.at[count - 1].arguments = text;
    return true;
}

SETTER(set_plumed)
{
    const bool is_first = !request->plugins.plumed.input;
    request->plugins.plumed.input = text;
    TES_APPEND(request->plugins.entries, (tes_plugin_entry){.is_plumed = true});
    return *text && is_first;
}

SETTER(set_plumed_log)
{
    request->plugins.plumed.log = text;
    return *text;
}

enum {
    TAKE_STEPS = TES_RUN | TES_BENCH | TES_CONTEXT,
    TAKE_OR_PLAN_STEPS = TAKE_STEPS | TES_PLAN,
    SIMULATE = TAKE_STEPS | TES_ENERGY | TES_MINIMIZE,
    READ_INPUT = SIMULATE | TES_PLAN,
    ALL = READ_INPUT | TES_LINKS
};

const tes_option TES_OPTIONS[] = {
    {"out", "PATH", TES_RUN | TES_MINIMIZE,
     "run's folder (default: out), or minimize's file (minimized.xml or .gro)", set_out},
    {"steps", "N", TES_RUN | TES_BENCH | TES_MINIMIZE,
     "how many steps to take; for minimize, at most", set_steps},
    {"tolerance", "2.5", TES_MINIMIZE,
     "the RMS force at which to stop, in kJ/mol/nm (default: 2.5, or emtol)", set_tolerance},
    {"time", "10ns", TES_RUN, "how long to run, in fs, ps, ns or us (default: the input's, or 1ns)",
     set_time},
    {"report-every", "N", TES_RUN,
     "steps between rows of energy.csv (default: the input's, or 5000)", set_report_every},
    {"trajectory-every", "N", TES_RUN,
     "steps between frames, or 0 for none (default: the input's, or 5000)", set_trajectory_every},
    {"report-by-force", NULL, TES_RUN, "give energy.csv a column for each force", set_by_force},
    {"trajectory", "NAME.xtc", TES_RUN,
     "one more, as DCD, XTC or TRR; the options for frames that follow are its own",
     set_trajectory},
    {"trajectory-format", "dcd|xtc", TES_RUN, "of the frames (default: dcd)", set_format},
    {"unwrapped", NULL, TES_RUN, "let molecules leave the box in the frames", set_unwrapped},
    {"write-velocities", NULL, TES_RUN,
     "also write frames with velocities, to trajectory.trr or .dump", set_write_velocities},
    {"write-forces", NULL, TES_RUN, "also write frames with forces", set_write_forces},
    {"select", "TEXT", TES_RUN,
     "the frames' particles, such as 0-99,250 or 'not water' (default: all)", set_select},
    {"index", "PATH", TES_RUN, "a list of the frames' particles, or a GROMACS index file",
     set_index},
    {"index-group", "NAME", TES_RUN, "which of that file's groups", set_index_group},
    {"topology", "PATH", TES_RUN,
     "a PDB, gro or mmCIF file: gives names, and is cut to the selections", set_topology},
    {"final-format", "text|checkpoint", TES_RUN, "of the State at the end (default: text)",
     set_final_format},
    {"checkpoint-every", "15min", TES_RUN,
     "wall time between checkpoints, in s, min or h (default: 15min)", set_checkpoint_every},
    {"max-time", "24h", TES_RUN, "stop at a checkpoint within this wall time", set_max_time},
    {"seed", "N", TAKE_STEPS, "replaces the input's random seeds; 0 picks one", set_seed},
    {"draw-velocities", NULL, TAKE_STEPS,
     "draw them anew at the temperature, in place of the State's", set_draw_velocities},
    {"mesh-every", "N", TAKE_OR_PLAN_STEPS,
     "apply the mesh's forces as an impulse on every Nth step (default: 1)", set_mesh_every},
    {"timeline", NULL, TES_BENCH, "also show one step's phases as they overlap", set_timeline},
    {"rehearse", NULL, TES_BENCH, "time one rank of the job of --replicate and --rank-grid",
     set_rehearse},
    {"ranks", "N", TES_PLAN, "how many ranks to plan for, up to 16384", set_ranks},
    {"json", "PATH", ALL & ~(TES_RUN | TES_CONTEXT), "also write the results as JSON", set_json},
    {"forces", "PATH", TES_ENERGY, "write the forces and any torques, a line for each particle",
     set_forces},
    {"charge-derivatives", "PATH", TES_ENERGY,
     "write the energy's derivative by each charge, a line for each", set_charge_derivatives},
    {"per-particle", "PATH", TES_ENERGY,
     "write each ellipsoid's energy and virial, a line for each", set_per_particle},
    {"restraint-positions", "ref.gro", READ_INPUT,
     "for a topology's position restraints (default: its .gro file)", set_restraint_positions},
    {"set", "name=value", READ_INPUT, "set a global parameter; may be repeated", set_parameter},
    {"schedule", "name=from,to,100ps", TAKE_STEPS,
     "move one, or temperature or pressure; up to 255 legs of ,to,time", set_schedule},
    {"work", "on|off", TAKE_STEPS, "sum the schedules' work at every step (default: on)", set_work},
    {"states", "PATH", TES_ENERGY | TES_RUN,
     "also give the energy at each set of parameters in this table", set_states},
    {"replicas", "N|TABLE", TES_RUN | TES_BENCH | TES_PLAN,
     "N copies with their own seeds, up to 10000, or one for each row of a table", set_replicas},
    {"exchange-every", "N", TES_RUN | TES_BENCH,
     "steps between exchanges of the replicas' states (default: 0, for none)", set_exchange_every},
    {"exchange", "neighbours|all", TES_RUN | TES_BENCH,
     "which states can be exchanged (default: neighbours)", set_exchange},
    {"groups", "0,2", READ_INPUT, "the force groups that count (default: all, or the Integrator's)",
     set_groups},
    {"plugin", "LIB.so", SIMULATE, "load a plug-in; may be repeated", set_plugin},
    {"plugin-arguments", "TEXT", SIMULATE, "for the --plugin before it", set_plugin_arguments},
    {"plumed", "PATH", SIMULATE, "a PLUMED input file", set_plumed},
    {"plumed-log", "PATH", SIMULATE, "for PLUMED's log (default: in run's folder, or else none)",
     set_plumed_log},
    {"device", "auto|cpu|gpu", ALL, "auto takes the GPU if every rank has one", set_device},
    {"precision", "mixed|double", READ_INPUT, "on the GPU (default: mixed)", set_precision},
    {"pair-lists", "auto|exact|estimated", TAKE_OR_PLAN_STEPS,
     "auto is estimated in mixed precision, and exact in double", set_lists},
    {"deterministic", NULL, READ_INPUT,
     "the same bits for the same input, seed, ranks and hardware", set_deterministic},
    {"mesh", "auto|pme|esp", READ_INPUT, "the Ewald method (default: pme for energy, else auto)",
     set_mesh},
    {"coulomb-cutoff", "0.7nm", READ_INPUT,
     "where ESP's pairs end (default: by cost with --mesh auto)", set_coulomb_cutoff},
    {"replicate", "AxBxC", READ_INPUT, "tile the periodic system", set_copies},
    {"integrator", TES_INTEGRATOR_CHOICES, READ_INPUT, "in place of an Integrator file's",
     set_integrator},
    {"dt", "2fs", READ_INPUT, "the time step (default: the Integrator's)", set_dt},
    {"temperature", "300K", READ_INPUT,
     "of the thermostat, the barostat and drawn velocities (default: the input's)",
     set_temperature},
    {"friction", "1/ps", TAKE_OR_PLAN_STEPS,
     "the thermostat's rate (default: the Integrator's, or 1/ps)", set_friction},
    {"drude-temperature", "1K", TAKE_OR_PLAN_STEPS,
     "within Drude pairs (default: the Integrator's, or 1K)", set_drude_temperature},
    {"drude-friction", "20/ps", TAKE_OR_PLAN_STEPS,
     "within Drude pairs (default: the Integrator's, or 20/ps)", set_drude_friction},
    {"drude-wall", "0.02nm", TAKE_OR_PLAN_STEPS,
     "the longest Drude pair, or 0 (default: the Integrator's, or 0.02nm)", set_drude_wall},
    {"pressure", "1bar", TAKE_OR_PLAN_STEPS, "of the System's barostat, or of an isotropic one",
     set_pressure},
    {"barostat", "monte-carlo|rescale|off", TAKE_OR_PLAN_STEPS,
     "how the box changes (default: as in the System)", set_barostat},
    {"barostat-time", "5ps", TAKE_OR_PLAN_STEPS,
     "over which rescale relaxes the volume (default: 5ps)", set_barostat_time},
    {"rank-grid", "AxBxC", READ_INPUT, "bricks along each box edge (default: the least halo)",
     set_bricks},
    {"ranks-per-node", "N", ALL, "ranks that share fast links (default: as found, or 8)",
     set_ranks_per_node},
    {"balance", "on|off", READ_INPUT,
     "move the domain boundaries to even out the work (default: on)", set_balance},
    {"mesh-strategy", "auto|replicated|slabs|multilevel", READ_INPUT,
     "how the ranks share the mesh", set_strategy},
    {"slabs", "N", READ_INPUT, "how many ranks hold slabs of it (default: by cost)", set_slabs},
    {"mesh-levels", "2|3", READ_INPUT, "of a multilevel mesh (default: by its size)",
     set_mesh_levels},
    {"node-link", "10us,0.5us,300GB/s", READ_INPUT,
     "to plan or rehearse: latency, each message, rate", set_node_link},
    {"network-link", "20us,1us,40GB/s", READ_INPUT,
     "as --node-link, between nodes; see tessera links", set_network_link},
    {"transport", "auto|nccl|direct", SIMULATE,
     "within a node; auto takes direct if it wins a trial", set_transport},
    {"graphs", "on|off", TAKE_STEPS, "replay steps as CUDA graphs (default: on)", set_graphs},
    {"overlap", "on|off", READ_INPUT, "run a GPU's phases side by side (default: on)", set_overlap},
    {"contexts-per-gpu", "N", TES_CONTEXT,
     "how many contexts work at once on a GPU, each on a thread (default: 1)",
     set_contexts_per_gpu},
    {"loopback", NULL, READ_INPUT, "exchange halos and slabs even with oneself, to time that",
     set_loopback},
    {"timeout", "2min", SIMULATE | TES_LINKS,
     "how long a rank may be silent: 1s or more (default: 2min)", set_timeout},
    {"help", NULL, ALL & ~TES_CONTEXT, "show this text", set_help},
    {0},
};
