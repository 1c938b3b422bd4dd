/* The functions that kernels/pass_list.h names. */
#ifndef TES_KERNELS_PASS_ALL_H
#define TES_KERNELS_PASS_ALL_H

#include "kernels/pass/assign.h"
#include "kernels/pass/claim.h"
#include "kernels/pass/cluster.h"
#include "kernels/pass/coupled_constraints.h"
#include "kernels/pass/custom_forces.h"
#include "kernels/pass/ellipsoids.h"
#include "kernels/pass/gb.h"
#include "kernels/pass/global_atoms.h"
#include "kernels/pass/halo.h"
#include "kernels/pass/load_histogram.h"
#include "kernels/pass/mesh.h"
#include "kernels/pass/migrate.h"
#include "kernels/pass/minimizer.h"
#include "kernels/pass/multilevel/blocks.h"
#include "kernels/pass/multilevel/influence.h"
#include "kernels/pass/nb_sets.h"
#include "kernels/pass/nonperiodic.h"
#include "kernels/pass/observe.h"
#include "kernels/pass/order.h"
#include "kernels/pass/parameters.h"
#include "kernels/pass/plugins.h"
#include "kernels/pass/rehearsal.h"
#include "kernels/pass/rigid.h"
#include "kernels/pass/scaling_groups.h"
#include "kernels/pass/sites.h"
#include "kernels/pass/summed_table.h"
#include "kernels/pass/terms.h"
#include "kernels/pass/update.h"

#endif
