/* What implicit solvent needs besides its stages. */
#ifndef TES_PASS_SOLVENT_H
#define TES_PASS_SOLVENT_H

#include "model/solvent.h"
#include "pass/pass.h"

typedef tes_solvent_args tes_steep_args;

/** For each atom and ghost, in the solvent's layer: fills in its parameters. */
TES_PASS(steep)
{
    const double *row = args->sweep.numbers.wide + tes_pattern_of(view, item)->role.row;
    tes_real *traits = (tes_real *)args->traits + (int64_t)view->slot[item] * args->form.width;
    for (int k = 0; k < args->form.parameters; k++)
        traits[TES_FIRST_PARAMETER + k] = (tes_real)row[k];
}

#endif
