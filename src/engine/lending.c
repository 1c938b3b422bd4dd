/* Lending the owned atoms to the plug-ins, and taking in what those add. */
#include "engine/plugins.h"
#include "engine/state.h"
#include "model/lammps_notes.h"

/* These change only with the atoms' order or the parameters. */
enum { STEADY_FIELDS = TES_FIELD_IDS | TES_FIELD_CHARGES | TES_FIELD_MASSES };

static tes_calendar calendar_of(const tes_simulation *sim)
{
    const tes_model *model = &sim->model;
    return (tes_calendar){model->step, model->time, sim->integrator.dt,
                          model->is_open ? 0 : 1 / tes_units_of(model->units).length};
}

tes_instant tes_simulation_instant(const tes_simulation *sim)
{
    const tes_calendar calendar = calendar_of(sim);
    const tes_box reduced = tes_box_reduced(sim->model.box);
    return tes_instant_of(&calendar, tes_simulation_step(sim), &reduced);
}

tes_status tes_start_lending(tes_simulation *sim, tes_plugins *plugins, tes_error *err)
{
    tes_lending *lending = &sim->lending;
    if (tes_plugin_count(plugins) == 0) return TES_OK;
    const tes_model *model = &sim->model;
    const tes_units units = tes_units_of(model->units);
    *lending =
        (tes_lending){.plugins = plugins,
                      .first_force = model->force_count,
                      .lent = {.calendar = calendar_of(sim),
                               .origin = model->lammps ? model->lammps->origin : (tes_dvec){0},
                               .length_scale = 1 / units.length,
                               .mass_scale = 1 / units.mass},
                      .added.force_scale = 1 / units.length};
    tes_broadcast(sim->comm, &lending->lent.origin, sizeof lending->lent.origin);
    for (int64_t k = 0; k < plugins->entries.count; k++) {
        const tes_plugin *plugin = plugins->entries.at[k].plugin;
        lending->fields |= plugin->fields | plugin->energy_fields;
        lending->first_force -= tes_plugin_adds(plugin);
        sim->layout.records &= plugin->calling == TES_CALL_TO_RECORD;
    }
    return tes_plugins_start(plugins, model->atoms, sim->backend->device, err);
}

static void lend(tes_simulation *sim, unsigned fields, int ticks)
{
    tes_lend_args args = sim->lending.lent;
    args.fields = fields;
    args.owned = sim->local.owned;
    args.ticks = ticks;
    args.baggage = sim->local.baggage.at;
    if (fields) tes_each(&sim->local, TES_PASS_lend, &args, tes_max(args.owned, 1));
}

static void clear_added(tes_simulation *sim, unsigned fields)
{
    const tes_repay_args *added = &sim->lending.added;
    const int64_t owned = sim->local.owned;
    if (fields & TES_FIELD_FORCES) TES_ZERO(sim->backend, added->force, owned);
    if (fields & TES_FIELD_TORQUES) TES_ZERO(sim->backend, added->torque, owned);
    if (fields & TES_FIELD_ENERGIES) TES_ZERO(sim->backend, added->energy, owned);
    if (fields & TES_FIELD_VIRIALS) TES_ZERO(sim->backend, added->virial, owned * TES_TENSOR);
}

void tes_seat_plugins(tes_simulation *sim)
{
    tes_lend_args *lent = &sim->lending.lent;
    tes_repay_args *added = &sim->lending.added;
    const unsigned fields = sim->lending.fields;
    const int64_t owned = sim->local.owned;
#define PROVIDE(field, array, count) \
    if (fields & (field)) TES_RESERVE(sim->backend, array, count)
    PROVIDE(TES_FIELD_INSTANT, lent->instant, 1);
    PROVIDE(TES_FIELD_IDS, lent->id, owned);
    PROVIDE(TES_FIELD_POSITIONS, lent->position, owned);
    PROVIDE(TES_FIELD_VELOCITIES, lent->velocity, owned);
    PROVIDE(TES_FIELD_CHARGES, lent->charge, owned);
    PROVIDE(TES_FIELD_MASSES, lent->mass, owned);
    PROVIDE(TES_FIELD_ORIENTATIONS, lent->orientation, owned);
    PROVIDE(TES_FIELD_FORCES, added->force, owned);
    PROVIDE(TES_FIELD_TORQUES, added->torque, owned);
    PROVIDE(TES_FIELD_ENERGIES, added->energy, owned);
    PROVIDE(TES_FIELD_VIRIALS, added->virial, owned * TES_TENSOR);
    clear_added(sim, fields);
    lend(sim, fields & STEADY_FIELDS, 0);
}

/* In this evaluation. */
static unsigned fields_of(const tes_plugin *plugin, unsigned yields)
{
    unsigned fields = plugin->fields;
    if (!(yields & TES_ENERGIES)) fields &= ~(unsigned)TES_FIELD_ENERGIES;
    if (!(yields & TES_VIRIALS)) fields &= ~(unsigned)TES_FIELD_VIRIALS;
    return fields & (TES_FIELD_ENERGIES | TES_FIELD_VIRIALS) ? fields | plugin->energy_fields
                                                             : fields;
}

static tes_particles particles_for(const tes_simulation *sim, unsigned fields)
{
    const tes_lend_args *lent = &sim->lending.lent;
    const tes_repay_args *added = &sim->lending.added;
#define IF_ASKED(field, array) (fields & (field) ? (void *)(array) : NULL)
    return (tes_particles){.count = sim->local.owned,
                           .instant = IF_ASKED(TES_FIELD_INSTANT, lent->instant),
                           .ids = IF_ASKED(TES_FIELD_IDS, lent->id),
                           .positions = IF_ASKED(TES_FIELD_POSITIONS, lent->position),
                           .velocities = IF_ASKED(TES_FIELD_VELOCITIES, lent->velocity),
                           .charges = IF_ASKED(TES_FIELD_CHARGES, lent->charge),
                           .masses = IF_ASKED(TES_FIELD_MASSES, lent->mass),
                           .orientations = IF_ASKED(TES_FIELD_ORIENTATIONS, lent->orientation),
                           .forces = IF_ASKED(TES_FIELD_FORCES, added->force),
                           .torques = IF_ASKED(TES_FIELD_TORQUES, added->torque),
                           .energies = IF_ASKED(TES_FIELD_ENERGIES, added->energy),
                           .virials = IF_ASKED(TES_FIELD_VIRIALS, added->virial)};
}

typedef struct {
    const tes_plugin *plugin;
    tes_particles particles;
    tes_error *failure;
} visit;

static void apply(void *context, void *stream)
{
    visit *v = context;
    tes_error said;
    said.message[0] = '\0';
    v->particles.stream = stream;
    tes_note_failure(v->plugin->name, v->plugin->apply(v->plugin->data, &v->particles, &said),
                     &said, v->failure);
}

static void repay(tes_simulation *sim, const tes_particles *particles, int force)
{
    TES_EACH(&sim->local, repay, sim->local.owned, (tes_dvec *)particles->forces,
             (tes_dvec *)particles->torques, particles->energies, particles->virials,
             sim->ellipsoids.torque, tes_account_of(force, false), sim->lending.added.force_scale);
}

static bool takes_part(const tes_simulation *sim, const tes_plugin *plugin)
{
    return !tes_plugin_adds(plugin) || sim->model.groups >> plugin->group & 1;
}

void tes_queue_plugins(tes_simulation *sim, tes_extras extras)
{
    static const tes_instant UNKNOWN = {
        -1, NAN, {{NAN, NAN, NAN}, {NAN, NAN, NAN}, {NAN, NAN, NAN}}};
    tes_lending *lending = &sim->lending;
    const tes_plugin_entry *first = lending->plugins->entries.at,
                           *end = first + lending->plugins->entries.count;
    const int ticks = extras.tick || extras.ticked;
    unsigned needed = 0;
    for (const tes_plugin_entry *entry = first; entry < end; entry++)
        needed |= fields_of(entry->plugin, extras.yields);
    lend(sim, needed & TES_FIELDS_READ & ~(unsigned)STEADY_FIELDS, ticks);

    lending->steps_begun += extras.tick;
    const int64_t step = tes_simulation_step(sim) + (ticks ? lending->steps_begun - 1 : 0);
    const tes_instant now = tes_instant_of(&lending->lent.calendar, step, &sim->model.box);
    int force = lending->first_force;
    for (const tes_plugin_entry *entry = first; entry < end;
         force += tes_plugin_adds(entry++->plugin)) {
        const tes_plugin *plugin = entry->plugin;
        if (!takes_part(sim, plugin)) continue;
        const unsigned fields = fields_of(plugin, extras.yields);
        visit v = {plugin, particles_for(sim, fields), &lending->failure};
        v.particles.is_step = extras.tick;
        v.particles.now = plugin->calling == TES_CALL_TO_RECORD ? UNKNOWN : now;
        sim->backend->ops->share(sim->backend, plugin->calling == TES_CALL_ON_DEFAULT_STREAM, apply,
                                 &v);
        if (fields & TES_FIELDS_ADDED) repay(sim, &v.particles, force);
        clear_added(sim, fields);
    }
    tes_profile_mark(&sim->profile, TES_PHASE_TERMS);
}

tes_status tes_check_plugins(tes_simulation *sim, tes_error *err)
{
    tes_lending *lending = &sim->lending;
    if (!lending->plugins) return TES_OK;
    lending->steps_begun = 0;
    if (lending->failure.status != TES_OK) *err = lending->failure;
    const tes_status status = tes_agree(sim->comm, lending->failure.status, err);
    lending->failure.status = TES_OK;
    sim->backend->moves += status != TES_OK; /* A recording may lack the plug-in's work. */
    return status;
}
