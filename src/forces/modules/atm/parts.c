#include "forces/modules/atm/parts.h"

#include "forces/sums.h"

bool tes_is_atm_set(const tes_model *model, int nb_set)
{
    return model->forces[model->nb_set[nb_set].settings.force].atm;
}

double *tes_atm_accumulator(const tes_forces *forces, const tes_atm_data *data, int row)
{
    return data->accumulator + (int64_t)row * tes_sum_count(forces->model) * TES_BINS;
}

void tes_go_on_after(tes_forces *forces, tes_stream_id stream_id, tes_stream_id other)
{
    forces->backend->stream_id = stream_id;
    if (stream_id == other) return;
    forces->backend->ops->order(forces->backend, stream_id, other);
    tes_profile_mark(forces->profile, TES_NO_PHASE);
}
