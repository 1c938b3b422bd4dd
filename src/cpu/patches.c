#include <stdlib.h>

#include "cpu/ops.h"
#include "kernels/patch_solver.h"

void tes_solve_patches_cpu(TES_UNUSED tes_backend *backend, const tes_view *view,
                           const tes_patch_round *round)
{
    const tes_patch_rows *rows = &round->loaded.rows;
    void *work = tes_allocate(tes_patch_work_bytes(rows->patches), 1);
    const tes_patch_team team = tes_patch_team_in(work, rows->patches, 0, 1);
    for (int row = 0; row < rows->held.count; row++) {
        const double residual = tes_solve_patch(view, round, row, &team);
        if (round->residual) *round->residual = fmax(*round->residual, residual);
    }
    free(work);
}
