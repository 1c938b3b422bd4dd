/* Keeps the library in step with a Context. */
#include "engine.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstring>
#include <utility>

#include <openmm/CompoundIntegrator.h>
#include <openmm/LocalEnergyMinimizer.h>
#include <openmm/NonbondedForce.h>
#include <openmm/OpenMMException.h>
#include <openmm/System.h>
#include <openmm/internal/ContextImpl.h>

using namespace OpenMM;

namespace tessera
{
namespace
{

/* The script counts so many steps in less time than the device takes for those that are queued. */
constexpr int64_t MOST_PUT_OFF = 100;

static_assert(sizeof(Vec3) == 3 * sizeof(double), "The library takes arrays of Vec3 as doubles");

const double *doubles(const Vec3 *vectors)
{
    return reinterpret_cast<const double *>(vectors);
}

Box box_of(const tes_instant &now)
{
    Box box;
    for (size_t k = 0; k < 3; k++) box[k] = Vec3(now.box[k][0], now.box[k][1], now.box[k][2]);
    return box;
}

double largest_constraint_error(const System &system, const Vectors &positions)
{
    double largest = 0;
    for (int k = 0; k < system.getNumConstraints(); k++) {
        int first = 0, second = 0;
        double length = 0;
        system.getConstraintParameters(k, first, second, length);
        const Vec3 gap =
            positions.at(static_cast<size_t>(first)) - positions.at(static_cast<size_t>(second));
        largest = std::max(largest, std::abs(std::sqrt(gap.dot(gap)) / length - 1));
    }
    return largest;
}

} // namespace

Engine::Engine(ContextImpl &owner, Input given, Properties chosen)
    : properties(std::move(chosen)), context(owner), input(std::move(given))
{
    held_positions.values.resize(static_cast<size_t>(context.getSystem().getNumParticles()));
    held_velocities = held_positions;
    is_deterministic = input.options.find("--deterministic") != std::string::npos;
    if (is_deterministic) most_put_off = MOST_PUT_OFF;
    for (const HostForce &force : input.host_forces) callbacks.push_back({this, &force});
}

/* Steps that are still put off are dropped, since nothing can read their result. */
Engine::~Engine()
{
    if (!handle) return;
    tes_relay_call call = call_of(TES_RELAY_DESTROY);
    call.handle = handle;
    tes_error err;
    relay(call, err);
}

Engine &Engine::of(const ContextImpl &context)
{
    return *static_cast<Engine *>(const_cast<void *>(context.getPlatformData()));
}

void Engine::refuse_in_callback() const
{
    if (is_in_callback)
        throw OpenMMException("Tessera: a force's function or a minimiser's reporter can read only "
                              "the positions, box, time and parameters of its Context");
}

void Engine::run(tes_relay_call call, void *out)
{
    refuse_in_callback();
    call.handle = handle;
    call.out = out;
    tes_error err;
    const tes_status status = relay(call, err);
    if (status != TES_OK && are_steps_queued) count_only_good_steps();
    if (callback_failure) std::rethrow_exception(std::exchange(callback_failure, nullptr));
    if (status != TES_OK) throw OpenMMException(std::string("Tessera: ") + err.message);
}

const tes_summary &Engine::summary()
{
    const tes_summary *found = nullptr;
    tes_relay_call call = call_of(TES_RELAY_SUMMARY);
    call.handle = handle;
    call.out = static_cast<void *>(&found);
    tes_error err;
    if (relay(call, err) != TES_OK || !found)
        throw OpenMMException(std::string("Tessera: ") + err.message);
    return *found;
}

/* After a failure the library stays at its last good step, and so must the Context's clock. */
void Engine::count_only_good_steps()
{
    const int64_t lost = library_step - summary().now.step + std::exchange(steps_put_off, 0);
    library_step = summary().now.step;
    step_count -= lost;
    time -= static_cast<double>(lost) * given_settings[TES_SETTING_STEP_SIZE];
}

/* Steps */

void Engine::step(bool needs_positions)
{
    refuse_in_callback();
    stop_following();
    if (!needs_positions && !handle) load();
    prepare();
    if (settings[TES_SETTING_STEP_SIZE] == 0 && !members[member].is_program)
        throw OpenMMException("Tessera: steps need a step size above 0");
    held_positions.holder = held_velocities.holder = Holder::library;
    steps_put_off++;
    step_count++;
    time += settings[TES_SETTING_STEP_SIZE];
    /* A host force may depend on anything that the script does between two steps. */
    if (!callbacks.empty()) return finish_steps();
    if (steps_put_off < most_put_off) return;
    if (is_deterministic) return queue_steps();

    /* Clocks and Ctrl-C should not lag by more than this. */
    static const double MOST_SECONDS = 0.1;
    const auto begin = std::chrono::steady_clock::now();
    queue_steps();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - begin;
    const double growth = std::min(2.0, MOST_SECONDS / taken.count());
    most_put_off = std::clamp<int64_t>(std::llround(growth * static_cast<double>(most_put_off)), 1,
                                       MOST_PUT_OFF);
}

void Engine::hand_over_steps(tes_relay_function how)
{
    const int64_t steps = std::exchange(steps_put_off, 0);
    library_step += steps;
    are_steps_queued = true;
    run(call_of(how, steps));
}

void Engine::queue_steps()
{
    if (steps_put_off > 0) hand_over_steps(TES_RELAY_QUEUE_STEPS);
}

void Engine::finish_steps()
{
    if (is_in_callback || (steps_put_off == 0 && !are_steps_queued)) return;
    const auto take_box = [&] {
        are_steps_queued = false;
        if (has_library_box) edges = box_of(summary().now);
    };
    try {
        hand_over_steps(TES_RELAY_STEP);
    } catch (...) {
        take_box();
        throw;
    }
    take_box();
}

/* The State */

const Vectors &Engine::fetch(Mirror &mirror, uint32_t field)
{
    finish_steps();
    if (mirror.holder == Holder::library && !(is_in_callback && field == TES_FIELD_POSITIONS)) {
        run(call_of(TES_RELAY_GET, field), mirror.values.data());
        mirror.holder = Holder::both;
    }
    return mirror.values;
}

const Vectors &Engine::positions()
{
    return follows_outer ? outer->positions() : fetch(held_positions, TES_FIELD_POSITIONS);
}

const Vectors &Engine::velocities()
{
    return follows_outer ? outer->velocities() : fetch(held_velocities, TES_FIELD_VELOCITIES);
}

const Box &Engine::box()
{
    finish_steps();
    return follows_outer ? outer->box() : edges;
}

void Engine::set_positions(const Vectors &values)
{
    refuse_in_callback();
    finish_steps();
    stop_following();
    held_positions.values = values;
    held_positions.holder = Holder::host;
    has_positions = true;
}

void Engine::set_velocities(const Vectors &values)
{
    refuse_in_callback();
    finish_steps();
    stop_following();
    held_velocities.values = values;
    held_velocities.holder = Holder::host;
}

void Engine::set_box(const Box &given)
{
    refuse_in_callback();
    stop_following();
    is_box_new = given != box() || is_box_new;
    edges = given;
}

/* Giving the library what has changed. It still has the old values while it takes the steps that
 * were put off under them. */

void Engine::prepare()
{
    copy_outer_state();
    if (!handle && !has_positions) throw OpenMMException("Particle positions have not been set");
    if (!handle) load();
    if (member != given_member) give_member();
    if (member < members.size() && members[member].read) members[member].read(settings);
    if (!new_parameters.empty() || !new_particles.empty()) give_updates();
    if (context.getParameters() != given_parameters) give_parameters();
    if (settings != given_settings) give_settings();
    if (held_positions.holder == Holder::host || held_velocities.holder == Holder::host ||
        is_box_new)
        give_state();
    if (!new_globals.empty() || !new_per_dof.empty()) give_variables();
    if (new_integrator_state || new_chain) give_integrator_state();
    if (read_baths) give_baths();
}

void Engine::load()
{
    if (make_input) input = std::exchange(make_input, nullptr)();
    const tes_file files[] = {{"<System>", input.system.data(), input.system.size()},
                              {"<Integrator>", input.integrator.data(), input.integrator.size()}};
    std::vector<tes_host_force> host_forces;
    host_forces.reserve(callbacks.size());
    for (Callback &callback : callbacks)
        host_forces.push_back({callback.force->group, &callback, compute_host_force});
    tes_relay_call call = call_of(TES_RELAY_CREATE, static_cast<int64_t>(host_forces.size()));
    call.files = files;
    call.shared = input.options.data();
    call.shared_bytes = input.options.size();
    call.state = {0, doubles(held_positions.values.data()), doubles(held_velocities.values.data()),
                  doubles(edges.data())};
    call.host_forces = host_forces.data();
    run(call, &handle);

    std::string().swap(input.system);
    held_positions.holder = held_velocities.holder = Holder::both;
    is_box_new = false;
    has_library_box = summary().now.box[0][0] != 0;
    library_step = summary().now.step;
}

void Engine::give_state()
{
    const auto if_new = [](const Mirror &mirror) {
        return mirror.holder == Holder::host ? doubles(mirror.values.data()) : nullptr;
    };
    tes_relay_call call = call_of(TES_RELAY_SET_STATE);
    call.state = {0, if_new(held_positions), if_new(held_velocities),
                  is_box_new && has_library_box ? doubles(edges.data()) : nullptr};
    if (call.state.positions || call.state.velocities || call.state.box) run(call);
    if (call.state.positions) held_positions.holder = Holder::both;
    if (call.state.velocities) held_velocities.holder = Holder::both;
    is_box_new = false;
}

void Engine::give_updates()
{
    Updates updates;
    for (const auto &[index, parameters] : new_parameters)
        updates.add(static_cast<int>(index), input.forces[index].parameters, parameters);
    for (const auto &[index, rows] : new_particles) updates.add(static_cast<int>(index), 0, rows);
    if (updates.count > 0) {
        finish_steps();
        tes_relay_call call = call_of(TES_RELAY_UPDATE, updates.count);
        call.shared = updates.bytes.data();
        call.shared_bytes = updates.bytes.size();
        run(call);
    }
    for (auto &[index, parameters] : new_parameters)
        input.forces[index].parameters = std::move(parameters);
    for (const auto &[index, rows] : new_particles) overwrite(input.forces[index].parameters, rows);
    new_parameters.clear();
    new_particles.clear();
}

/* A parameter that the library lacks is a host force's. */
void Engine::give_parameters()
{
    queue_steps();
    const tes_summary &known = summary();
    std::map<std::string, double> held;
    for (int k = 0; k < known.parameters; k++)
        held[known.parameter_names[k]] = known.parameter_values[k];
    for (const auto &[name, value] : context.getParameters()) {
        const auto found = held.find(name);
        if (found == held.end() || found->second == value) continue;
        tes_relay_call call = call_of(TES_RELAY_SET_PARAMETER, 0, value);
        call.shared = name.c_str();
        call.shared_bytes = name.size() + 1;
        given_parameters.clear(); /* If this fails, the library has some of the new values. */
        run(call);
    }
    given_parameters = context.getParameters();
    /* New positions make the library drop the host forces that it has kept. */
    if (!callbacks.empty()) set_positions(positions());
}

void Engine::give_settings()
{
    for (size_t k = 0; k < settings.size(); k++) {
        if (settings[k] == given_settings[k]) continue;
        /* The library keeps its last step size, which step() and kinetic_energy() allow for. */
        if (k == TES_SETTING_STEP_SIZE && settings[k] == 0 && !members[member].is_program) {
            finish_steps();
        } else {
            queue_steps();
            run(call_of(TES_RELAY_SET_SETTING, static_cast<int64_t>(k), settings[k]));
        }
        given_settings[k] = settings[k];
    }
}

size_t Engine::index_of(const Force &force) const
{
    for (size_t k = 0; k < input.forces.size(); k++)
        if (input.forces[k].owner == &force) return k;
    throw OpenMMException("This Force is not present in the Context");
}

/* The updates of several forces wait for each other, since one rebuild can then serve them all. */
void Engine::update(const Force &force)
{
    const Parameters parameters = parameters_of(force);
    for (Engine *host = this; host; host = host->outer) {
        if (host->make_input) continue;
        const size_t index = index_in(*host, force);
        check_same_shape(host->input.forces[index].parameters, parameters);
        host->new_parameters[index] = parameters;
        host->new_particles.erase(index);
    }
}

/* Reading a whole NonbondedForce takes longer than the library does for the update. */
void Engine::update_particles(const NonbondedForce &force, int first, int last)
{
    if (outer || make_input) return update(force);
    const size_t index = index_of(force);
    if (new_parameters.count(index) || !read_few_particles(force, input.forces[index].parameters,
                                                           first, last, new_particles[index]))
        update(force);
}

/* Evaluations */

void Engine::select_groups(int mask)
{
    groups = static_cast<uint32_t>(mask);
    are_host_forces_current = false;
}

void Engine::prepare_evaluation()
{
    finish_steps();
    /* The library would keep its last result, but a host force can depend on anything. */
    if (!callbacks.empty() && !are_host_forces_current && !is_in_callback)
        set_positions(positions());
    prepare();
    are_host_forces_current = true;
}

double Engine::potential_energy()
{
    if (given_energy) return *given_energy;
    if (Engine *host = leader()) return sum_of_cvs(*host);
    prepare_evaluation();
    const tes_group_energy *found = nullptr;
    run(call_of(TES_RELAY_EVALUATE, groups), static_cast<void *>(&found));
    return found->potential_energy;
}

tes_transfer_energies Engine::transfer_energies()
{
    prepare_evaluation();
    tes_transfer_energies found{};
    run(call_of(TES_RELAY_GET_TRANSFER_ENERGIES), &found);
    return found;
}

Vectors Engine::forces()
{
    prepare_evaluation();
    Vectors found(held_positions.values.size());
    run(call_of(TES_RELAY_EVALUATE_FORCES, groups), found.data());
    return found;
}

std::map<std::string, double> Engine::parameter_derivatives()
{
    prepare_evaluation();
    const tes_group_energy *found = nullptr;
    run(call_of(TES_RELAY_EVALUATE, groups), static_cast<void *>(&found));
    std::map<std::string, double> derivatives;
    const tes_summary &known = summary();
    for (int k = 0; k < known.parameters; k++) {
        const double value = found->parameter_derivatives[k];
        derivatives[known.parameter_names[k]] = std::isnan(value) ? 0 : value;
    }
    return derivatives;
}

double Engine::kinetic_energy()
{
    if (follows_outer) return outer->kinetic_energy();
    finish_steps();
    prepare();
    if (settings[TES_SETTING_STEP_SIZE] == 0 && !members[member].is_program) {
        double sum = 0;
        int particle = 0;
        for (const Vec3 &velocity : velocities())
            sum += context.getSystem().getParticleMass(particle++) * velocity.dot(velocity) / 2;
        return sum;
    }
    double found = 0;
    run(call_of(TES_RELAY_GET_KINETIC_ENERGY), &found);
    return found;
}

/* OpenMM answers before there are positions. Those then are a lattice, which has no overlaps. */
tes_grid_in_use Engine::grid(const Force &force, bool of_dispersion)
{
    if (!handle && !has_positions) {
        Engine trial(context, input, properties);
        Vectors lattice(held_positions.values.size());
        const auto side = static_cast<size_t>(std::cbrt(static_cast<double>(lattice.size()))) + 1;
        for (size_t k = 0; k < lattice.size(); k++)
            for (size_t axis = 0, rest = k; axis < 3; axis++, rest /= side)
                lattice[k] +=
                    edges[axis] * (static_cast<double>(rest % side) / static_cast<double>(side));
        trial.set_box(edges);
        trial.set_positions(lattice);
        trial.load();
        return trial.grid(force, of_dispersion);
    }
    finish_steps();
    copy_outer_state();
    if (!handle) load();
    tes_grid_in_use found{};
    run(call_of(TES_RELAY_GET_GRID, static_cast<int64_t>(index_of(force)), of_dispersion), &found);
    return found;
}

/* Changes that the library makes */

void Engine::constrain(uint32_t field, double tolerance)
{
    finish_steps();
    prepare();
    /* The next prepare() goes back to the integrator's tolerance. */
    if (tolerance > 0 && tolerance < settings[TES_SETTING_CONSTRAINT_TOLERANCE]) {
        settings[TES_SETTING_CONSTRAINT_TOLERANCE] = tolerance;
        give_settings();
    }
    run(call_of(TES_RELAY_CONSTRAIN, field));
    (field == TES_FIELD_POSITIONS ? held_positions : held_velocities).holder = Holder::library;
}

void Engine::place_sites()
{
    if (!has_positions) return;
    finish_steps();
    prepare();
    run(call_of(TES_RELAY_PLACE_SITES));
    held_positions.holder = Holder::library;
}

void Engine::minimize(double tolerance, int most_iterations, MinimizationReporter *reporter)
{
    struct Reporting {
        Engine &engine;
        MinimizationReporter *reporter;
    } reporting{*this, reporter};
    const auto report = [](void *data, int64_t iteration, double energy, const double *x,
                           const double *gradient) {
        const Reporting &own = *static_cast<Reporting *>(data);
        return own.engine.call_back(x, [&](const Vectors &at) {
            std::map<std::string, double> values = {
                {"system energy", energy},
                {"restraint energy", 0},
                {"restraint strength", 0},
                {"max constraint error",
                 largest_constraint_error(own.engine.context.getSystem(), at)}};
            const size_t count = 3 * at.size();
            return own.reporter->report(static_cast<int>(iteration), {x, x + count},
                                        {gradient, gradient + count}, values);
        });
    };
    if (const auto *compound = dynamic_cast<const CompoundIntegrator *>(&context.getIntegrator()))
        member = static_cast<size_t>(compound->getCurrentIntegrator());
    are_host_forces_current = false;
    prepare_evaluation();
    tes_relay_call call = call_of(TES_RELAY_MINIMIZE, std::max(most_iterations, 0), tolerance);
    if (reporter) call.report = report;
    call.data = &reporting;
    held_positions.holder = Holder::library;
    run(call);
}

/* Calls from the library. An exception must not pass through C, so run() throws it later. */

template <class Work> int Engine::call_back(const double *x, Work work) noexcept
{
    if (callback_failure) return 1;
    int result = 1;
    Vectors outer;
    try {
        const Vec3 *first = reinterpret_cast<const Vec3 *>(x);
        outer =
            std::exchange(held_positions.values, {first, first + held_velocities.values.size()});
        is_in_callback = true;
        result = work(held_positions.values);
    } catch (...) {
        callback_failure = std::current_exception();
    }
    if (is_in_callback) held_positions.values = std::move(outer);
    is_in_callback = false;
    return result;
}

int Engine::compute_host_force(void *data, const tes_instant *now, const double *x, double *forces,
                               double *energy)
{
    const Callback &callback = *static_cast<Callback *>(data);
    Engine &engine = *callback.engine;
    /* The function sees the library's instant, which may be a barostat's trial. */
    const int64_t ahead = engine.are_steps_queued ? engine.library_step - now->step : 0;
    const double time = engine.time;
    const Box edges = engine.edges;
    engine.step_count -= ahead;
    engine.time -= static_cast<double>(ahead) * engine.given_settings[TES_SETTING_STEP_SIZE];
    if (now->box[0][0] != 0) engine.edges = box_of(*now);
    const int result = engine.call_back(x, [&](const Vectors &at) {
        Vectors found(at.size());
        *energy = callback.force->compute(at, found);
        std::memcpy(forces, found.data(), at.size() * sizeof(Vec3));
        return 0;
    });
    engine.step_count += ahead;
    engine.time = time;
    engine.edges = edges;
    return result;
}

} // namespace tessera
