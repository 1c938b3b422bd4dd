/* The functions that model/pass_list.h names. */
#ifndef TES_PASS_ALL_H
#define TES_PASS_ALL_H

#include "pass/assign.h"
#include "pass/bodies.h"
#include "pass/buckets.h"
#include "pass/census.h"
#include "pass/claim.h"
#include "pass/cluster.h"
#include "pass/customs.h"
#include "pass/descent.h"
#include "pass/figures.h"
#include "pass/halo.h"
#include "pass/layers.h"
#include "pass/mesh.h"
#include "pass/migrate.h"
#include "pass/network.h"
#include "pass/observe.h"
#include "pass/order.h"
#include "pass/parameters.h"
#include "pass/plugins.h"
#include "pass/rigid.h"
#include "pass/roll.h"
#include "pass/sites.h"
#include "pass/solvent.h"
#include "pass/terms.h"
#include "pass/update.h"

#endif
