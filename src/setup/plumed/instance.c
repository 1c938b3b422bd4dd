#include "setup/plumed/instance.h"

#include <stdlib.h>

#include "base/units.h"

/* An entry of the journal. It is followed by any box, and by the wanted atoms' positions if it
 * calculates. */
typedef struct {
    int64_t step;
    int32_t atoms;
    uint32_t flags;
} journal_entry;

enum { CALCULATES = 1, UPDATES = 2, HAS_BOX = 4 };

static tes_status check_outputs(const tes_plumed_outputs *outputs, tes_error *err)
{
    for (int64_t k = 0; k < outputs->count; k++) {
        const char *path = outputs->at[k].path, *ending = strrchr(path, '.');
        if (ending && strcmp(ending, ".gz") == 0)
            return TES_FAIL(err, TES_EINPUT,
                            "%.900s is compressed, so it could not be cut back to a checkpoint; "
                            "name it without .gz",
                            path);
    }
    return TES_OK;
}

tes_status tes_plumed_begin(tes_plumed_instance *own, bool restarts, tes_plumed_outputs *outputs,
                            tes_error *err)
{
    tes_plumed_kernel *kernel = &own->kernel;
    const double thermal_energy = TES_BOLTZMANN * own->host.temperature;
    own->prepared = -1;
    own->has_updated = false;
    own->stops = 0;
    memset(own->journal_box, 0, sizeof own->journal_box);
    tes_plumed_outputs before = tes_find_open_outputs(NULL);
    tes_plumed_create(kernel);
    tes_plumed_send(kernel, "setRealPrecision", &(int){sizeof(double)});
    tes_plumed_send(kernel, "setMDEngine", "Tessera");
    tes_plumed_send(kernel, "setLog", kernel->log);
    tes_plumed_send(kernel, "setNatoms", &(int){(int)own->host.particles});
    tes_plumed_send(kernel, "setTimestep", &own->host.step_size);
    if (thermal_energy > 0) tes_plumed_send(kernel, "setKbT", &thermal_energy);
    tes_plumed_send(kernel, "setRestart", &(int){restarts});
    tes_plumed_send(kernel, "init", NULL);
    tes_plumed_send(kernel, "readInputLines", own->input);
    *outputs = tes_find_open_outputs(&before);
    free(before.at);
    TES_TRY(tes_plumed_status(kernel, err));
    return check_outputs(outputs, err);
}

static void clear_forces(tes_plumed_instance *own)
{
    for (int64_t k = 0; k < own->wanted.count; k++)
        memset(own->force + 3 * own->wanted.at[k], 0, 3 * sizeof(double));
    memset(own->virial, 0, sizeof own->virial);
    own->bias = 0;
}

/* A step is prepared only once, since PLUMED's neighbour lists count on that. */
tes_status tes_plumed_prepare(tes_plumed_instance *own, int64_t step, tes_error *err)
{
    if (step == own->prepared) return TES_OK;
    tes_plumed_kernel *kernel = &own->kernel;
    int count = 0, needs_energy = 0;
    const int *list = NULL;
    clear_forces(own);
    tes_plumed_send(kernel, "setStepLong", &(long){step});
    tes_plumed_send(kernel, "prepareDependencies", NULL);
    tes_plumed_send(kernel, "isEnergyNeeded", &needs_energy);
    tes_plumed_send(kernel, "createFullList", &count);
    tes_plumed_send(kernel, "getFullList", (const void *)&list);
    TES_TRY(tes_plumed_status(kernel, err));
    if (needs_energy)
        return TES_FAIL(err, TES_EINPUT, "the collective variable ENERGY is not supported");
    own->wanted.count = 0;
    for (int k = 0; k < count; k++) TES_APPEND(own->wanted, list[k]);
    own->prepared = step;
    own->is_calculated = false;
    return TES_OK;
}

static void add_to_journal(tes_plumed_instance *own, bool updates)
{
    const bool has_box = memcmp(own->box, own->journal_box, sizeof own->box) != 0; // NOLINT
    const journal_entry entry = {own->prepared, (int32_t)own->wanted.count,
                                 (own->is_calculated ? 0U : CALCULATES) | (updates ? UPDATES : 0U) |
                                     (has_box ? HAS_BOX : 0U)};
    tes_put_bytes(&own->journal, &entry, sizeof entry);
    if (has_box) tes_put_bytes(&own->journal, own->box, sizeof own->box);
    for (int64_t k = 0; k < own->wanted.count && !own->is_calculated; k++)
        tes_put_bytes(&own->journal, own->position + 3 * own->wanted.at[k], 3 * sizeof(double));
}

static tes_status calculate(tes_plumed_instance *own, bool updates, tes_error *err)
{
    tes_plumed_kernel *kernel = &own->kernel;
    memcpy(own->journal_box, own->box, sizeof own->box);
    if (!own->is_calculated) {
        clear_forces(own);
        tes_plumed_send(kernel, "setStepLong", &(long){own->prepared});
        tes_plumed_send(kernel, "setPositions", own->position);
        tes_plumed_send(kernel, "setMasses", own->mass);
        tes_plumed_send(kernel, "setCharges", own->charge);
        tes_plumed_send(kernel, "setBox", own->box);
        tes_plumed_send(kernel, "setForces", own->force);
        tes_plumed_send(kernel, "setVirial", own->virial);
        tes_plumed_send(kernel, "setStopFlag", &own->stops);
        tes_plumed_send(kernel, "shareData", NULL);
        tes_plumed_send(kernel, "performCalcNoUpdate", NULL);
        /* On a step without actions, PLUMED would give an earlier bias. */
        if (own->wanted.count > 0) tes_plumed_send(kernel, "getBias", &own->bias);
    }
    if (updates) tes_plumed_send(kernel, "update", NULL);
    own->has_updated |= updates;
    own->is_calculated = kernel->failure.status == TES_OK;
    return tes_plumed_status(kernel, err);
}

tes_status tes_plumed_calculate(tes_plumed_instance *own, bool updates, tes_error *err)
{
    if (own->keeps_journal && (updates || !own->is_calculated)) add_to_journal(own, updates);
    return calculate(own, updates, err);
}

tes_status tes_plumed_replay(tes_plumed_instance *own, FILE *journal, int64_t end, tes_error *err)
{
    memset(own->box, 0, sizeof own->box);
    for (int64_t left = end - ftello(journal); left > 0;) {
        journal_entry entry;
        bool is_whole = fread(&entry, sizeof entry, 1, journal) == 1;
        if (is_whole) TES_TRY(tes_plumed_prepare(own, entry.step, err));
        is_whole = is_whole && entry.atoms == own->wanted.count &&
                   (!(entry.flags & HAS_BOX) || fread(own->box, sizeof own->box, 1, journal) == 1);
        const int64_t atoms = is_whole && entry.flags & CALCULATES ? entry.atoms : 0;
        for (int64_t k = 0; k < atoms && is_whole; k++)
            is_whole =
                fread(own->position + 3 * own->wanted.at[k], sizeof(double), 3, journal) == 3;
        if (!is_whole)
            return TES_FAIL(err, TES_EINPUT,
                            "its journal is damaged, or PLUMED no longer asks for the same atoms");
        left -= (int64_t)(sizeof entry + (entry.flags & HAS_BOX ? sizeof own->box : 0)) +
                atoms * 3 * (int64_t)sizeof(double);
        own->is_calculated = !(entry.flags & CALCULATES);
        TES_TRY(calculate(own, entry.flags & UPDATES, err));
    }
    own->stops = 0;
    return TES_OK;
}
