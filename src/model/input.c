#include "model/input.h"

#include <stdlib.h>

tes_input tes_input_empty(void)
{
    return (tes_input){
        .system.nonbonded.force = -1,
        .integrator = {.tolerance = 1e-5, .temperature = -1, .friction = 1, .groups = UINT32_MAX},
    };
}

void tes_input_free(tes_input *input)
{
    free(input->system.particles.at);
    free(input->system.charges.at);
    free(input->system.constraints.at);
    free(input->system.terms.at);
    free(input->system.forces.at);
    free(input->state.positions.at);
    free(input->state.velocities.at);
    *input = tes_input_empty();
}
