/* The motion of rigid ellipsoids. It is velocity Verlet with its two half kicks joined, and any
 * thermostat between two half drifts, as in model/advance.h. */
#ifndef TES_PASS_RIGID_H
#define TES_PASS_RIGID_H

#include "model/advance.h"
#include "pass/figures.h"
#include "pass/observe.h"

typedef struct {
    tes_ellipsoid_args all;
    tes_dvec *baggage;
    double kick; /**< For how long the forces and torques act first. */
} tes_rigid_args;

typedef struct {
    const double *row;
    double mass, inv_inertia[3];
    bool turns;
    tes_dvec velocity, spin;
    tes_quaternion q;
} tes_rigid_body;

TES_GENERIC tes_dvec tes_torque_on(const tes_view *view, const tes_ellipsoid_args *args, int atom)
{
    return tes_widen(tes_force_value(((const tes_force_sum *)args->torque)[view->slot[atom]]));
}

/** After its kick. */
TES_GENERIC tes_rigid_body tes_rigid_load(const tes_view *view, const tes_rigid_args *args,
                                          int atom)
{
    const tes_shape *shape = &view->topology.shape[tes_pattern_of(view, atom)->shape];
    tes_rigid_body body;
    body.row = tes_row_of(view, &args->all, atom);
    body.mass = shape->mass[0];
    body.turns = body.row[TES_ROW_TURNS] != 0;
    body.q = tes_orientation_of(args->baggage, atom);
    body.velocity = tes_add_scaled(view->velocity[atom], args->kick * shape->inv_mass[0],
                                   tes_widen(TES_AS_REAL(tes_force_on)(view, atom)));
    body.spin = tes_add_scaled(args->baggage[(int64_t)atom * TES_RIGID_BAGGAGE + TES_BAG_SPIN],
                               body.turns ? args->kick : 0,
                               TES_AS_REAL(tes_torque_on)(view, &args->all, atom));
    tes_ellipsoid_inertia(body.mass, body.row + TES_ROW_RADII, body.inv_inertia);
    TES_UNROLL
    for (int k = 0; k < 3; k++) body.inv_inertia[k] = body.turns ? 1 / body.inv_inertia[k] : 0;
    return body;
}

TES_INLINE void tes_rigid_store(const tes_view *view, const tes_rigid_args *args, int atom,
                                const tes_rigid_body *body)
{
    tes_dvec *own = args->baggage + (int64_t)atom * TES_RIGID_BAGGAGE;
    view->velocity[atom] = body->velocity;
    own[TES_BAG_AXIS] = body->q.v;
    own[TES_BAG_SCALAR].x = body->q.w;
    own[TES_BAG_SPIN] = body->spin;
}

typedef tes_rigid_args tes_kick_args;

/** For each owned atom, with the forces in place. */
TES_PASS(kick)
{
    const tes_rigid_body body = TES_AS_REAL(tes_rigid_load)(view, args, item);
    tes_rigid_store(view, args, item, &body);
}

/** An exact step of friction and noise for each component of the spin in the body's frame. */
TES_INLINE void tes_heat_spin(tes_rigid_body *body, double decay, double thermal_energy,
                              tes_dvec normal)
{
    tes_dvec axis[3];
    tes_quaternion_axes(body->q, axis);
    body->spin = tes_scale(decay, body->spin);
    TES_UNROLL
    for (int k = 0; k < 3; k++) {
        const double spread = sqrt((1 - decay * decay) * thermal_energy / body->inv_inertia[k]);
        body->spin = tes_add_scaled(body->spin, spread * tes_component(normal, k), axis[k]);
    }
}

typedef struct {
    tes_rigid_args rigid; /**< Its kick is the time step. */
    int64_t first_step;
    uint64_t seed;
} tes_tumble_args;

/** For each owned atom: takes a step, and readies its slot for the next. */
TES_PASS(tumble)
{
    tes_rigid_body body = TES_AS_REAL(tes_rigid_load)(view, &args->rigid, item);
    const double dt = args->rigid.kick, *row = body.row, *warmth = row + TES_ROW_WARMTH;
    const int64_t step = view->clock->step, id = view->atom[item].id;
    const double thermal_energy =
        warmth[0] + warmth[1] * fmin((double)(step - args->first_step) / warmth[2], 1.0);
    tes_dvec move = tes_scale(dt / 2, body.velocity);
    if (row[TES_ROW_FRICTION] != 0) {
        const double decay = exp(-dt * row[TES_ROW_FRICTION]);
        body.velocity = tes_add_scaled(
            tes_scale(decay, body.velocity), sqrt((1 - decay * decay) * thermal_energy / body.mass),
            TES_AS_REAL(tes_random_normal)(args->seed, step, id, 0, TES_RANDOM_THERMOSTAT));
    }
    move = tes_add_scaled(move, dt / 2, body.velocity);

    const bool heats = row[TES_ROW_SPIN_FRICTION] != 0;
    if (body.turns)
        body.q = tes_free_turn(body.q, body.inv_inertia, body.spin, heats ? dt / 2 : dt);
    if (heats) {
        tes_heat_spin(
            &body, exp(-dt * row[TES_ROW_SPIN_FRICTION]), thermal_energy,
            TES_AS_REAL(tes_random_normal)(args->seed, step, id, 1, TES_RANDOM_THERMOSTAT));
        body.q = tes_free_turn(body.q, body.inv_inertia, body.spin, dt / 2);
    }
    tes_rigid_store(view, &args->rigid, item, &body);
    TES_AS_REAL(tes_move_atom)(view, item, tes_add(view->position[item], move));
    const int slot = view->slot[item];
    tes_force_clear((tes_force_sum *)args->rigid.all.torque + slot);
    if (body.turns) TES_AS_REAL(tes_pose_as)(&args->rigid.all, slot, body.q);
}

typedef tes_rigid_args tes_rotation_args;

/** For each owned atom, with the forces in place: tallies the energy of its rotation. */
TES_PASS(rotation)
{
    const tes_rigid_body body = TES_AS_REAL(tes_rigid_load)(view, args, item);
    tally[0] += tes_dot(body.spin, tes_angular_velocity(body.q, body.inv_inertia, body.spin)) / 2;
}

typedef struct {
    tes_rigid_args rigid;
    tes_field field;
    tes_dvec *value;
} tes_portray_args;

/** For each owned atom: finds a field that only ellipsoids have. */
TES_PASS(portray)
{
    const tes_ellipsoid_args *all = &args->rigid.all;
    tes_dvec *value = args->value + item;
    if (args->field == TES_TORQUES) {
        *value = TES_AS_REAL(tes_torque_on)(view, all, item);
    } else if (args->field >= TES_NORMAL_VIRIALS) {
        *value = ((const tes_dvec *)(all->share + (int64_t)view->slot[item] *
                                                      TES_SHARE))[args->field - TES_NORMAL_VIRIALS];
    } else if (args->field >= TES_QUATERNION_AXES) {
        *value =
            args->rigid
                .baggage[(int64_t)item * TES_RIGID_BAGGAGE + args->field - TES_QUATERNION_AXES];
    } else {
        const tes_rigid_body body = TES_AS_REAL(tes_rigid_load)(view, &args->rigid, item);
        *value = args->field == TES_PRESENT_SPINS ? body.spin : body.velocity;
    }
}

#endif
