/* One Context's use of the library. Changes wait on the host until the library needs them, and
 * steps are counted until something depends on them. */
#ifndef TES_PLATFORM_ENGINE_HPP
#define TES_PLATFORM_ENGINE_HPP

#include <array>
#include <exception>
#include <iosfwd>
#include <optional>
#include <set>

#include "input.hpp"
#include "library.hpp"

namespace OpenMM
{
class CustomCVForce;
class CustomIntegrator;
class MinimizationReporter;
} // namespace OpenMM

namespace tessera
{

using Box = std::array<OpenMM::Vec3, 3>;
using Properties = std::map<std::string, std::string>;

/** By tes_setting_id. One that the Context lacks stays at 0. */
using Settings = std::array<double, TES_SETTING_FORCE_GROUPS + 1>;

/** A Nose-Hoover chain. */
struct Chain {
    std::vector<double> positions, velocities;
};

/** The settings of an integrator's baths (see tes_baths). */
struct Baths {
    double wall = 0;
    std::vector<std::pair<double, double>> each; /**< The temperature and the friction. */
};

class Engine
{
  public:
    Engine(OpenMM::ContextImpl &owner, Input given, Properties chosen);
    Engine(const Engine &) = delete;
    Engine &operator=(const Engine &) = delete;
    ~Engine();

    static Engine &of(const OpenMM::ContextImpl &context);

    const Properties properties;

    /* These include the steps that are put off. The library keeps a count of its own, which
     * setStepCount() leaves alone so that the noise never repeats. */
    double time = 0;
    long long step_count = 0;

    /** The integrator, or one of a CompoundIntegrator's. */
    struct Member {
        /** OpenMM tells a platform of no new setting, so they are read before each use. */
        std::function<void(Settings &)> read;
        bool is_program = false;
        Settings given{}; /**< What the library has for it, while another is current. */
        int first_variable = 0, first_per_dof = 0, end_variable = 0;
    };
    std::vector<Member> members;
    size_t member = 0; /**< The one that is wanted. */
    Settings settings{};

    /** Returns its index. Its present settings must be those that the XML has. */
    size_t add_member(std::function<void(Settings &)> read,
                      const OpenMM::CustomIntegrator *program);

    std::vector<double> global_variables(size_t of);
    void set_global_variables(size_t of, const std::vector<double> &values);
    Vectors per_dof_variable(size_t of, int variable);
    void set_per_dof_variable(size_t of, int variable, const Vectors &values);

    /** Gives OpenMM the step size, and the parameters of these names, that the last step has set.
     */
    void follow_program(OpenMM::CustomIntegrator &program, const std::set<std::string> &names);

    const Vectors &positions();
    const Vectors &velocities();
    const Box &box();
    void set_positions(const Vectors &values);
    void set_velocities(const Vectors &values);
    void set_box(const Box &given);

    /** A program that reads no forces may run before there are positions. */
    void step(bool needs_positions = true);

    /** Notes the groups that the next three evaluate. */
    void select_groups(int mask);
    double potential_energy();
    Vectors forces();
    std::map<std::string, double> parameter_derivatives();

    double kinetic_energy();
    void constrain(uint32_t field, double tolerance);
    void place_sites();
    void minimize(double tolerance, int most_iterations, OpenMM::MinimizationReporter *reporter);
    void update(const OpenMM::Force &force);
    /** For a force whose exceptions are as they were. */
    void update_particles(const OpenMM::NonbondedForce &force, int first, int last);
    tes_grid_in_use grid(const OpenMM::Force &force, bool of_dispersion);

    /* For the inner Context of a CustomCVForce. */
    std::function<Input()> make_input; /**< Called only if it needs a simulation of its own. */
    Engine *outer = nullptr;
    void serve(const OpenMM::CustomCVForce &force);
    /** Gives it the outer Context's state, from now until it is given another. */
    void follow_outer();

    /* For an ATMForce. */
    tes_transfer_energies transfer_energies();
    std::optional<double> given_energy; /**< Of an inner Context: all that it is asked for. */

    Chain chain(size_t beads);
    void set_chain(const Chain &values);
    std::function<void(Baths &)> read_baths; /**< Empty for an integrator without them. */
    std::vector<Chain> bath_chains();        /**< Missing or empty ones are at rest. */
    void set_bath_chains(const std::vector<Chain> &chains);
    void save(std::ostream &stream);
    void restore(std::istream &stream);
    void save_bath_chains(std::ostream &stream);
    void restore_bath_chains(std::istream &stream);

  private:
    /** Which side has the present values of an array. */
    enum class Holder { host, library, both };
    struct Mirror {
        Vectors values;
        Holder holder = Holder::host;
    };
    struct Callback {
        Engine *engine;
        const HostForce *force;
    };

    OpenMM::ContextImpl &context;
    Input input;
    std::vector<Callback> callbacks;
    int32_t handle = 0; /**< 0 until the library has loaded the System. */

    Mirror held_positions, held_velocities;
    Box edges;
    bool has_positions = false, is_box_new = false, has_library_box = false;

    /* What waits for the library, and what it has been given. */
    std::map<size_t, Parameters> new_parameters;
    std::map<size_t, SparseRows> new_particles; /**< Of forces that are not in `new_parameters`. */
    std::optional<tes_integrator_state> new_integrator_state;
    std::optional<Chain> new_chain;
    std::optional<std::vector<Chain>> new_bath_chains;
    Baths baths, given_baths;
    std::map<std::string, double> given_parameters;
    Settings given_settings{};
    size_t given_member = 0;
    std::map<int, double> new_globals; /**< By the library's index, like the next. */
    std::map<int, Vectors> new_per_dof;

    int64_t steps_put_off = 0, most_put_off = 1;
    int64_t library_step = 0; /**< Where the library will be after the steps that it was given. */
    bool are_steps_queued = false;
    bool is_deterministic = false; /**< The clock then has no say in how steps are grouped. */

    uint32_t groups = ~0U;
    bool are_host_forces_current = false, is_in_callback = false;
    std::exception_ptr callback_failure;

    const OpenMM::Force *outer_force = nullptr;
    bool follows_outer = false;
    void copy_outer_state();
    void stop_following();
    Engine *leader() const;
    double sum_of_cvs(Engine &host) const;
    size_t index_in(const Engine &host, const OpenMM::Force &force) const;

    void refuse_in_callback() const;
    void run(tes_relay_call call, void *out = nullptr);
    const tes_summary &summary();
    void count_only_good_steps();

    void queue_steps();
    void finish_steps();
    void hand_over_steps(tes_relay_function how);
    const Vectors &fetch(Mirror &mirror, uint32_t field);

    void prepare();
    void prepare_evaluation();
    void load();
    void give_state();
    void give_updates();
    void give_parameters();
    void give_settings();
    void give_member();
    void take_settings_of(size_t index);
    void give_variables();
    void give_integrator_state();
    void give_baths();
    std::optional<tes_integrator_state> integrator_state();
    size_t index_of(const OpenMM::Force &force) const;

    template <class Work> int call_back(const double *x, Work work) noexcept;
    static int compute_host_force(void *data, const tes_instant *now, const double *x,
                                  double *forces, double *energy);
};

} // namespace tessera
#endif
