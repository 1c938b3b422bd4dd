#include "forces/modules/plugins.h"

#include <stdlib.h>

#include "setup/dialect.h"
#include "setup/plugins.h"

/* These fields change only with the atoms' order or the parameters. */
enum { STEADY_FIELDS = TES_FIELD_IDS | TES_FIELD_CHARGES | TES_FIELD_MASSES };

typedef struct {
    const tes_plugins *plugins;
    unsigned fields; /* That any of them asks for. */
    int first_force; /* The index of the first one that adds forces. */
    tes_plugin_pack_args packed;
    tes_plugin_unpack_args added;
    int64_t steps_begun; /* In this list interval. */
    tes_error failure;   /* This rank's first since the last check. */
} plugin_data;

tes_time_origin tes_time_origin_of(const tes_model *model, double dt)
{
    return (tes_time_origin){model->step, model->time, dt,
                             model->is_open ? 0 : 1 / tes_units_of(model->units).length};
}

tes_plugin_units tes_plugin_units_of(const tes_forces *forces)
{
    const tes_units units = tes_units_of(forces->model->units);
    tes_plugin_units own = {.origin = tes_coordinate_origin(forces->model),
                            .length = 1 / units.length,
                            .mass = 1 / units.mass,
                            .charge = tes_model_charge_scale(forces->model)};
    tes_broadcast(forces->local->comm, &own.origin, sizeof own.origin);
    return own;
}

int tes_force_of_plugin(const tes_model *model, const tes_plugins *plugins, int64_t number)
{
    int force = model->force_count;
    for (int64_t k = number; k < plugins->entries.count; k++)
        force -= tes_plugin_adds(plugins->entries.at[k].plugin);
    return force;
}

bool tes_plugin_takes_part(const tes_forces *forces, const tes_plugin *plugin)
{
    const uint32_t loaded = forces->model->groups | forces->model->separate_groups;
    return !tes_plugin_adds(plugin) ||
           (loaded >> plugin->group & 1 && tes_group_counts(forces, plugin->group));
}

static void *create(tes_forces *forces, const tes_force_setup *setup)
{
    const tes_plugins *plugins = setup->options->plugins;
    unsigned fields = 0;
    bool has_any = false;
    for (int64_t k = 0; k < tes_plugin_count(plugins); k++) {
        const tes_plugin *plugin = plugins->entries.at[k].plugin;
        if (plugin->calling == TES_CALL_ONCE) continue;
        has_any = true;
        fields |= plugin->fields | plugin->energy_fields;
        forces->plan->uses_graphs &= plugin->calling == TES_CALL_TO_RECORD;
    }
    if (!has_any) return NULL;
    const tes_plugin_units units = tes_plugin_units_of(forces);
    plugin_data *data = tes_allocate(1, sizeof *data);
    *data = (plugin_data){
        .plugins = plugins,
        .fields = fields,
        .first_force = tes_force_of_plugin(forces->model, plugins, 0),
        .packed = {.time_origin = tes_time_origin_of(forces->model, setup->dt), .units = units},
        .added.force_scale = units.length};
    return data;
}

static void pack(tes_forces *forces, const plugin_data *data, unsigned fields, int steps_begun_now)
{
    tes_plugin_pack_args args = data->packed;
    args.fields = fields;
    args.owned = forces->local->owned;
    args.steps_begun_now = steps_begun_now;
    args.extras = forces->local->extras;
    if (fields) tes_each(forces->local, TES_PASS_plugin_pack, &args, tes_max(args.owned, 1));
}

static void clear_added(tes_forces *forces, const plugin_data *data, unsigned fields)
{
    const tes_plugin_unpack_args *added = &data->added;
    const int64_t owned = forces->local->owned;
    if (fields & TES_FIELD_FORCES) TES_ZERO(forces->backend, added->force, owned);
    if (fields & TES_FIELD_TORQUES) TES_ZERO(forces->backend, added->torque, owned);
    if (fields & TES_FIELD_ENERGIES) TES_ZERO(forces->backend, added->energy, owned);
    if (fields & TES_FIELD_VIRIALS) TES_ZERO(forces->backend, added->virial, owned * TES_TENSOR);
}

static void repartition(tes_forces *forces, void *self)
{
    plugin_data *data = self;
    tes_plugin_pack_args *packed = &data->packed;
    tes_plugin_unpack_args *added = &data->added;
    const unsigned fields = data->fields;
    const int64_t owned = forces->local->owned;
#define PROVIDE(field, array, count) \
    if (fields & (field)) TES_RESERVE(forces->backend, array, count)
    PROVIDE(TES_FIELD_INSTANT, packed->instant, 1);
    PROVIDE(TES_FIELD_IDS, packed->id, owned);
    PROVIDE(TES_FIELD_POSITIONS, packed->position, owned);
    PROVIDE(TES_FIELD_VELOCITIES, packed->velocity, owned);
    PROVIDE(TES_FIELD_CHARGES, packed->charge, owned);
    PROVIDE(TES_FIELD_MASSES, packed->mass, owned);
    PROVIDE(TES_FIELD_ORIENTATIONS, packed->orientation, owned);
    PROVIDE(TES_FIELD_FORCES, added->force, owned);
    PROVIDE(TES_FIELD_TORQUES, added->torque, owned);
    PROVIDE(TES_FIELD_ENERGIES, added->energy, owned);
    PROVIDE(TES_FIELD_VIRIALS, added->virial, owned * TES_TENSOR);
    clear_added(forces, data, fields);
    pack(forces, data, fields & STEADY_FIELDS, 0);
}

/* The fields that a plug-in gets in an evaluation with these outputs. */
static unsigned fields_of(const tes_plugin *plugin, unsigned outputs)
{
    unsigned fields = plugin->fields;
    if (!(outputs & TES_ENERGIES)) fields &= ~(unsigned)TES_FIELD_ENERGIES;
    if (!(outputs & TES_VIRIALS)) fields &= ~(unsigned)TES_FIELD_VIRIALS;
    return fields & (TES_FIELD_ENERGIES | TES_FIELD_VIRIALS) ? fields | plugin->energy_fields
                                                             : fields;
}

static tes_particles particles_for(const tes_forces *forces, const plugin_data *data,
                                   unsigned fields)
{
    const tes_plugin_pack_args *packed = &data->packed;
    const tes_plugin_unpack_args *added = &data->added;
#define IF_ASKED(field, array) (fields & (field) ? (void *)(array) : NULL)
    return (tes_particles){.count = forces->local->owned,
                           .instant = IF_ASKED(TES_FIELD_INSTANT, packed->instant),
                           .ids = IF_ASKED(TES_FIELD_IDS, packed->id),
                           .positions = IF_ASKED(TES_FIELD_POSITIONS, packed->position),
                           .velocities = IF_ASKED(TES_FIELD_VELOCITIES, packed->velocity),
                           .charges = IF_ASKED(TES_FIELD_CHARGES, packed->charge),
                           .masses = IF_ASKED(TES_FIELD_MASSES, packed->mass),
                           .orientations = IF_ASKED(TES_FIELD_ORIENTATIONS, packed->orientation),
                           .forces = IF_ASKED(TES_FIELD_FORCES, added->force),
                           .torques = IF_ASKED(TES_FIELD_TORQUES, added->torque),
                           .energies = IF_ASKED(TES_FIELD_ENERGIES, added->energy),
                           .virials = IF_ASKED(TES_FIELD_VIRIALS, added->virial)};
}

typedef struct {
    const tes_plugin *plugin;
    tes_particles particles;
    tes_error *failure;
} plugin_call;

static void apply(void *context, void *stream)
{
    plugin_call *call = context;
    tes_error reported;
    reported.message[0] = '\0';
    call->particles.stream = stream;
    tes_note_failure(call->plugin->name,
                     call->plugin->apply(call->plugin->data, &call->particles, &reported),
                     &reported, call->failure);
}

/* Calls a plug-in with copies of its arrays in the host's memory. */
static void apply_on_host(tes_forces *forces, const plugin_call *call)
{
    plugin_call copied = *call;
    tes_particles *own = &copied.particles;
    const size_t reals = (size_t)own->count * sizeof(double);
#define ARRAY(name, bytes, is_added)                            \
    {                                                           \
        (void **)&own->name, (void *)own->name, bytes, is_added \
    }
    const struct {
        void **host, *device;
        size_t bytes;
        bool is_added;
    } arrays[] = {ARRAY(instant, sizeof *own->instant, false),
                  ARRAY(ids, (size_t)own->count * sizeof *own->ids, false),
                  ARRAY(positions, 3 * reals, false),
                  ARRAY(velocities, 3 * reals, false),
                  ARRAY(charges, reals, false),
                  ARRAY(masses, reals, false),
                  ARRAY(orientations, 4 * reals, false),
                  ARRAY(forces, 3 * reals, true),
                  ARRAY(torques, 3 * reals, true),
                  ARRAY(energies, reals, true),
                  ARRAY(virials, TES_TENSOR * reals, true)};
    tes_backend *backend = forces->backend;
    for (int k = 0; k < TES_COUNT_OF(arrays); k++) {
        if (!arrays[k].device) continue;
        *arrays[k].host = tes_allocate(arrays[k].bytes, 1);
        if (!arrays[k].is_added)
            backend->ops->copy(backend, *arrays[k].host, arrays[k].device, arrays[k].bytes);
    }
    apply(&copied, NULL);
    for (int k = 0; k < TES_COUNT_OF(arrays); k++) {
        if (arrays[k].device && arrays[k].is_added)
            backend->ops->copy(backend, arrays[k].device, *arrays[k].host, arrays[k].bytes);
        free(*arrays[k].host);
    }
}

static void unpack(tes_forces *forces, const plugin_data *data, const tes_particles *particles,
                   int force)
{
    TES_EACH(forces->local, plugin_unpack, forces->local->owned, (tes_dvec *)particles->forces,
             (tes_dvec *)particles->torques, particles->energies, particles->virials,
             forces->torque, tes_energy_index(force, false), data->added.force_scale);
}

/* One that is a collective variable is called only for that, whatever its own group. */
static bool is_called(const tes_forces *forces, const tes_plugin *plugin, int64_t number)
{
    const tes_model *model = forces->model;
    if (forces->inner_force)
        return model->forces[forces->inner_force].plugin == number + 1 &&
               tes_force_counts(forces, forces->inner_force);
    for (int k = 0; k < model->inner_forces; k++)
        if (model->forces[model->first_inner_force + k].plugin == number + 1) return false;
    return plugin->calling != TES_CALL_ONCE && tes_plugin_takes_part(forces, plugin);
}

/* Plug-ins come last in an evaluation, since one may make the host wait. */
static void enqueue(tes_forces *forces, void *self, tes_force_stage stage,
                    const tes_force_request *request)
{
    static const tes_instant UNKNOWN = {
        -1, NAN, {{NAN, NAN, NAN}, {NAN, NAN, NAN}, {NAN, NAN, NAN}}};
    if (stage != TES_STAGE_AFTER_RETURN || request->outputs & TES_POTENTIALS) return;
    plugin_data *data = self;
    const bool begins_step = request->begin_step != NULL;
    const tes_plugin_entry *first = data->plugins->entries.at,
                           *end = first + data->plugins->entries.count;
    const int steps_begun_now = begins_step || request->step_has_begun;
    unsigned needed = 0;
    for (const tes_plugin_entry *entry = first; entry < end; entry++)
        if (entry->plugin->calling != TES_CALL_ONCE)
            needed |= fields_of(entry->plugin, request->outputs);
    pack(forces, data, needed & TES_FIELDS_READ & ~(unsigned)STEADY_FIELDS, steps_begun_now);

    const int64_t step =
        tes_partition_step(forces->partition) + data->steps_begun + begins_step - steps_begun_now;
    data->steps_begun += begins_step && !forces->inner_force;
    const tes_instant now = tes_instant_of(&data->packed.time_origin, step, &forces->model->box);
    int force = data->first_force;
    for (const tes_plugin_entry *entry = first; entry < end;
         force += tes_plugin_adds(entry++->plugin)) {
        const tes_plugin *plugin = entry->plugin;
        if (!is_called(forces, plugin, entry - first)) continue;
        const unsigned fields = fields_of(plugin, request->outputs);
        plugin_call call = {plugin, particles_for(forces, data, fields), &data->failure};
        call.particles.is_step = begins_step;
        call.particles.now = plugin->calling == TES_CALL_TO_RECORD ? UNKNOWN : now;
        if (plugin->calling == TES_CALL_ON_HOST)
            apply_on_host(forces, &call);
        else
            forces->backend->ops->run_foreign(
                forces->backend, plugin->calling == TES_CALL_ON_DEFAULT_STREAM, apply, &call);
        if (fields & TES_FIELDS_ADDED)
            unpack(forces, data, &call.particles,
                   forces->inner_force ? forces->inner_force : force);
        clear_added(forces, data, fields);
    }
    tes_profile_mark(forces->profile, TES_PHASE_TERMS);
}

static tes_status check(tes_forces *forces, void *self, tes_error *err)
{
    plugin_data *data = self;
    data->steps_begun = 0;
    if (data->failure.status != TES_OK) *err = data->failure;
    const tes_status status = tes_agree(forces->local->comm, data->failure.status, err);
    data->failure.status = TES_OK;
    if (status != TES_OK)
        tes_invalidate_graphs(forces->backend); /* One may lack the plug-in's work. */
    return status;
}

static void changed(tes_forces *forces, void *self, tes_force_change what)
{
    if (what == TES_CHANGED_NB_PARAMS) repartition(forces, self); /* For the packed charges. */
    if (what != TES_CHANGED_CLOCK) return;
    ((plugin_data *)self)->packed.time_origin =
        tes_time_origin_of(forces->model, forces->plan->list_tuning.dt);
}

const tes_force_module TES_PLUGIN_MODULE = {.create = create,
                                            .repartition = repartition,
                                            .changed = changed,
                                            .enqueue = enqueue,
                                            .check = check,
                                            .reads_step_state = true};
