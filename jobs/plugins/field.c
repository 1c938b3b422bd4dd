/* A plug-in for a uniform electric field, in kJ/mol/nm/e, of which 96.485 are 1 V/nm:
 *
 *     tessera run ... --plugin libfield.so --plugin-arguments 0,0,50 */
#include "field.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    field own;
    tes_plugin plugin;
} instance;

static tes_status fail(tes_error *err, tes_status status, const char *message)
{
    snprintf(err->message, sizeof err->message, "%s", message);
    return status;
}

static tes_status start(void *data, const tes_host *host, tes_error *err)
{
    ((field *)data)->on_gpu = host->gpu >= 0;
    return host->gpu >= 0 && !WITH_CUDA ? fail(err, TES_EDEVICE, "it was built without CUDA")
                                        : TES_OK;
}

static tes_status apply(void *data, const tes_particles *particles, tes_error *err)
{
    const field *own = data;
    const char *fault = NULL;
#if WITH_CUDA
    if (own->on_gpu) fault = launch_push(own, particles);
#endif
    for (int64_t i = 0; i < particles->count && !own->on_gpu; i++)
        push(own, particles, i, particles->forces + 3 * i);
    return fault ? fail(err, TES_EDEVICE, fault) : TES_OK;
}

tes_status tes_plugin_open(const char *arguments, const tes_plugin **out, tes_error *err)
{
    field own = {0};
    for (int axis = 0; axis < 3; axis++) {
        char *end;
        own.strength[axis] = strtod(arguments, &end);
        if (end == arguments || *end != (axis < 2 ? ',' : '\0') || !isfinite(own.strength[axis]))
            return fail(err, TES_EINPUT, "give the field as --plugin-arguments X,Y,Z");
        arguments = end + 1;
    }
    instance *made = malloc(sizeof *made);
    if (!made) return fail(err, TES_EDEVICE, "out of memory");
    made->own = own;
    made->plugin = (tes_plugin){.version = TES_PLUGIN_VERSION,
                                .name = "ElectricField",
                                .data = made,
                                .fields = TES_FIELD_CHARGES | TES_FIELD_FORCES |
                                          TES_FIELD_ENERGIES | TES_FIELD_VIRIALS,
                                .energy_fields = TES_FIELD_POSITIONS,
                                .calling = TES_CALL_TO_RECORD,
                                .start = start,
                                .apply = apply,
                                .close = free};
    *out = &made->plugin;
    return TES_OK;
}
