#include "system/repeats.h"

#include <stdlib.h>

const tes_repeat *tes_block_of(const tes_repeats *repeats, int64_t id)
{
    const tes_repeat *low = repeats->blocks.at, *high = low + repeats->blocks.count - 1;
    while (low < high) {
        const tes_repeat *middle = low + (high - low + 1) / 2;
        if (middle->first_id <= id)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

int64_t tes_molecule_start(const tes_repeats *repeats, int64_t id)
{
    const int64_t within = id % tes_end_of_block(&repeats->blocks.at[repeats->blocks.count - 1]);
    const tes_repeat *block = tes_block_of(repeats, within);
    return id - (within - block->first_id) % block->particles.count;
}

/* Stores the edges that bring a difference to its shortest image, and says whether there are any.
 */
static bool find_nearest(const tes_box *box, tes_dvec difference, int edges[3])
{
    const double width = tes_box_width(box);
    if (4 * tes_dot(difference, difference) < width * width) return false;
    tes_box_nearest(box, difference, edges);
    return edges[0] || edges[1] || edges[2];
}

bool tes_is_nearest_image(const tes_box *box, tes_dvec difference)
{
    return !find_nearest(box, difference, (int[3]){0});
}

static void place_site(const tes_site_record *site, const tes_box *box, tes_dvec *x)
{
    const tes_site_record *first = site - site->inputs;
    const tes_dvec origin = x[first->place];
    tes_dvec sum[3] = {{0, 0, 0}};
    for (const tes_site_record *parent = first; parent < site; parent++)
        for (int k = 0; k < 3; k++)
            sum[k] = tes_add_scaled(sum[k], tes_component(parent->value, k),
                                    tes_subtract(x[parent->place], origin));
    x[site->place] = tes_add(origin, tes_site_position(site, box, sum));
}

void tes_make_instance_whole(const tes_repeats *repeats, const tes_repeat *block,
                             const tes_box *box, tes_dvec *x)
{
    for (int32_t k = 0; k < block->links.count; k++) {
        const tes_atom_pair link = repeats->links.at[block->links.first + k];
        int edges[3] = {0};
        if (find_nearest(box, tes_subtract(x[link.atom], x[link.other]), edges))
            x[link.atom] = tes_add(x[link.atom], tes_box_point(box, edges[0], edges[1], edges[2]));
    }
    for (int32_t k = 0; k < block->sites.count; k++) {
        const tes_site_record *record = &repeats->sites.at[block->sites.first + k];
        if (tes_is_site(record)) place_site(record, box, x);
    }
}

tes_repeats tes_repeats_copy(const tes_repeats *repeats)
{
    tes_repeats copy = *repeats;
#define OWN(member) \
    copy.member.at = TES_DUPLICATE(copy.member), copy.member.capacity = copy.member.count;
    TES_REPEATS_ARRAYS(OWN)
    return copy;
}

void tes_repeats_free(tes_repeats *repeats)
{
#define FREE(member) free(repeats->member.at);
    TES_REPEATS_ARRAYS(FREE)
    *repeats = (tes_repeats){0};
}

void tes_survey_free(tes_survey *survey)
{
    free(survey->atoms.at);
    for (int axis = 0; axis < 3; axis++) free(survey->slices[axis].at);
    *survey = (tes_survey){0};
}
