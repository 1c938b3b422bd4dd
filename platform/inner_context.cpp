/* The Context that OpenMM makes for the collective variables of a CustomCVForce.
 *
 * The outer Context's simulation evaluates them all, so this one usually only asks that for their
 * values. It loads a simulation of its own for anything else, such as their forces. */
#include <algorithm>

#include <openmm/CustomCVForce.h>
#include <openmm/OpenMMException.h>
#include <openmm/System.h>
#include <openmm/internal/ContextImpl.h>

#include "engine.hpp"

using namespace OpenMM;

namespace tessera
{

void Engine::serve(const CustomCVForce &force)
{
    outer_force = &force;
    follow_outer();
}

void Engine::follow_outer()
{
    follows_outer = true;
    time = outer->time;
    step_count = outer->step_count;
    for (const auto &[name, value] : context.getParameters()) {
        const auto given = outer->context.getParameters().find(name);
        if (given != outer->context.getParameters().end() && given->second != value)
            context.setParameter(name, given->second);
    }
    for (Engine *host = outer; host; host = host->outer) host->are_host_forces_current = false;
}

void Engine::copy_outer_state()
{
    if (!follows_outer) return;
    if (!has_positions || held_positions.values != outer->positions())
        held_positions = {outer->positions(), Holder::host};
    if (held_velocities.values != outer->velocities())
        held_velocities = {outer->velocities(), Holder::host};
    is_box_new = is_box_new || edges != outer->box();
    edges = outer->box();
}

void Engine::stop_following()
{
    copy_outer_state();
    follows_outer = false;
}

/* `host` is this Engine or one further out. */
size_t Engine::index_in(const Engine &host, const Force &force) const
{
    if (&host == this) return index_of(force);
    const System &system = context.getSystem();
    for (int k = 0; k < system.getNumForces(); k++)
        if (&system.getForce(k) == &force)
            return host.input.forces[outer->index_in(host, *outer_force)].cvs.at(
                static_cast<size_t>(k));
    throw OpenMMException("This Force is not present in the Context");
}

/* The Engine whose state this one has, or nullptr if it has positions or parameters of its own. */
Engine *Engine::leader() const
{
    if (!follows_outer) return nullptr;
    Engine *host = outer;
    while (host->follows_outer) host = host->outer;
    const auto &own = context.getParameters();
    const bool agree = std::all_of(own.begin(), own.end(), [&](const auto &parameter) {
        return host->context.getParameter(parameter.first) == parameter.second;
    });
    return agree ? host : nullptr;
}

double Engine::sum_of_cvs(Engine &host) const
{
    host.prepare_evaluation();
    const tes_summary &known = host.summary();
    const auto first = static_cast<size_t>(known.first_cv_force);
    std::vector<double> values(static_cast<size_t>(known.cvs));
    host.run(call_of(TES_RELAY_GET_CVS), values.data());
    double sum = 0;
    const System &system = context.getSystem();
    for (int k = 0; k < system.getNumForces(); k++)
        if (groups >> system.getForce(k).getForceGroup() & 1)
            sum += values.at(index_in(host, system.getForce(k)) - first);
    return sum;
}

} // namespace tessera
