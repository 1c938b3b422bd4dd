"""Writes each fuzzer's first inputs, which are small but have every kind of content."""

import copy
import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np
import openmm
from conftest import ROOT, reference_context
from custom_forces import SOFT_CORE
from ellipsoids import BRICK, POINT, ROD, Fluid, re_squared
from expressions import expression
from gmx import BEADS, read_gro, write_beads, write_gro, write_mdp
from many_body_forces import add_among_molecules, add_hydrogen_bonds, volume_force
from mixed_system import EVERYTHING, MixedSystem
from programs import hybrid_monte_carlo, langevin_middle
from test_gay_berne import Mesogens
from test_gmx_forces import write_chains
from test_implicit_solvent import add_custom, add_obc
from transfer import displace, offset, wrap

COMPOUND = openmm.CompoundIntegrator()
COMPOUND.addIntegrator(langevin_middle(300, 1, 0.002))
COMPOUND.addIntegrator(openmm.VerletIntegrator(0.002))
INTEGRATORS = [
    openmm.LangevinMiddleIntegrator(300, 1, 0.002),
    openmm.NoseHooverIntegrator(300, 1, 0.002),
    openmm.BrownianIntegrator(300, 1, 0.002),
    openmm.VerletIntegrator(0.002),
    hybrid_monte_carlo(0.002, 2, 1),
    COMPOUND,
]
CONTROLS = [
    openmm.MonteCarloBarostat(1, 300),
    openmm.MonteCarloAnisotropicBarostat((1, 1, 1), 300),
    openmm.MonteCarloMembraneBarostat(1, 0, 300, 0, 0),
    openmm.AndersenThermostat(300, 1),
    openmm.MonteCarloFlexibleBarostat(1, 300),
    openmm.CMMotionRemover(),
]


def xml_seeds():
    for k, kind in enumerate(EVERYTHING):
        mix = MixedSystem(kind, "ion", method=(4, 5, 2, 0, 4, 1)[k % 6], count=2)
        mix.nonbonded.addGlobalParameter("a", 1)
        mix.nonbonded.addParticleParameterOffset("a", 0, 0.1, 0, 0)
        mix.system.addForce(openmm.XmlSerializer.clone(CONTROLS[k % 6]))
        integrator = openmm.XmlSerializer.clone(INTEGRATORS[k % len(INTEGRATORS)])
        context = reference_context(mix.system, integrator)
        context.setPositions(mix.positions)
        wanted = "positions", "velocities", "parameters", "integratorParameters"
        state = context.getState(**dict.fromkeys(wanted, True))
        parts = mix.system, state, integrator
        *files, last = (openmm.XmlSerializer.serialize(part).encode() for part in parts)
        yield b"\0".join([*files, last if k else gzip.compress(last)])


def bath_seeds():
    mix = MixedSystem("polarisable_chain", count=1)
    parts = openmm.NoseHooverIntegrator(0.001)
    parts.addSubsystemThermostat([3, 4], [(5, 0)], 300, 1, 1, 1)
    drude = openmm.DrudeLangevinIntegrator, openmm.DrudeNoseHooverIntegrator
    mix.system.addForce(openmm.CMMotionRemover())
    for integrator in parts, *(kind(300, 1, 1, 1, 0.001) for kind in drude):
        context = mix.context(integrator)
        context.setVelocitiesToTemperature(300, 1)
        integrator.step(1)
        state = context.getState(positions=True, velocities=True, integratorParameters=True)
        yield "\0".join(
            map(openmm.XmlSerializer.serialize, (mix.system, state, integrator))
        ).encode()


def transfer_seed():
    mix = wrap(MixedSystem("chain", "ion", count=3))
    displace(mix, [0, 1], (0.3, 0, 0), (0, 0.1, 0))
    offset(mix, [5], 6, 0, 7, 1)
    parts = mix.system, mix.context().getState(positions=True)
    return "\0".join(map(openmm.XmlSerializer.serialize, parts)).encode()


def repeated_seed():
    """A System of one molecule, of which the State has two."""
    one, two = (MixedSystem(EVERYTHING[0], method=2, count=count) for count in (1, 2))
    context = reference_context(two.system)
    context.setPositions(two.positions)
    parts = one.system, context.getState(positions=True)
    text, state = map(openmm.XmlSerializer.serialize, parts)
    molecule = f'<Molecule count="2" particles="{one.system.getNumParticles()}"/>'
    return "\0".join(
        [text.replace("</System>", f"<Repeats>{molecule}</Repeats></System>"), state]
    ).encode()


def custom_seeds():
    """One force each, on five particles."""
    bonds = openmm.CustomBondForce("g*r^2"), openmm.CustomAngleForce("g*theta")
    compound = openmm.CustomCompoundBondForce(2, "f(distance(p1,p2),x1)")
    compound.addTabulatedFunction("f", openmm.Continuous2DFunction(2, 2, range(4), 0, 1, 0, 1))
    centroid = openmm.CustomCentroidBondForce(2, "distance(g1,g2)")
    centroid.addGroup([0, 1])
    centroid.addGroup([2, 3], [1, 2])
    external, pairs = openmm.CustomExternalForce("x*g"), openmm.CustomNonbondedForce(SOFT_CORE)
    external.addParticle(1)
    bonds[0].addBond(0, 1)
    bonds[1].addAngle(0, 1, 2)
    for force in compound, centroid:
        force.addBond([0, 1])
    pairs.addGlobalParameter("lambda", 1)
    pairs.addEnergyParameterDerivative("lambda")
    pairs.addPerParticleParameter("size")
    pairs.addComputedValue("depth", "f(size)")
    pairs.addTabulatedFunction("f", openmm.Discrete1DFunction([1, 2]))
    pairs.addInteractionGroup([0], [1, 2])
    pairs.addExclusion(0, 1)
    pairs.setNonbondedMethod(pairs.CutoffPeriodic)
    pairs.setUseLongRangeCorrection(True)
    for k in range(5):
        pairs.addParticle([k % 2 + 0.3])
    mix = MixedSystem("chain", count=1)
    state = mix.context().getState(positions=True)
    variables = openmm.CustomCVForce("g*a*b+c")
    for name, inner in zip(
        "abc", (openmm.RMSDForce(mix.positions), openmm.RGForce([0, 2]), pairs), strict=True
    ):
        variables.addCollectiveVariable(name, copy.copy(inner))
    for force in *bonds, compound, centroid, external, pairs, variables:
        system = openmm.System()
        for _ in range(5):
            system.addParticle(1)
        force.addGlobalParameter("g", 1)
        system.addForce(force)
        yield b"\0".join(openmm.XmlSerializer.serialize(part).encode() for part in (system, state))


def multipass_seeds():
    mix = MixedSystem("chain", count=1)
    add_obc(mix, "CutoffPeriodic")
    add_custom(mix, "CutoffPeriodic")
    many = MixedSystem("water", count=3)
    add_among_molecules(many, "CutoffPeriodic", is_central=False).addExclusion(0, 1)
    add_hydrogen_bonds(many, "NoCutoff")
    many.system.addForce(volume_force())
    for case in mix, many, Mesogens(side=2):
        parts = case.system, case.context().getState(positions=True)
        yield b"\0".join(openmm.XmlSerializer.serialize(part).encode() for part in parts)


def expression_seeds():
    names = ["r", "g", "p", "q", "x1", "f(r)", "h(p,q)", "k(r,g,z2)", "dihedral(p1,p2,p3,p4)"]
    names += ["pointangle(x1,y1,z1,x2,y2,z2,0,0,g)", "periodicdistance(x1,y1,z1,p,q,1)"]
    return (expression(seed, names).encode() for seed in range(100))


def structure_seeds():
    with gzip.open(ROOT / "jobs/villin/topology.pdb.gz") as file:
        lines = file.readlines()
    atoms = [line for line in lines if line.startswith(b"ATOM")][:6]
    yield b"".join([*lines[:2], *atoms, b"ANISOU\nTER\r\nENDMDL\nCONECT    1    2    3\nEND"])
    yield b"title\n2\n" + 2 * b"    1SOL     OW    1   0.126   1.624   1.679\n" + b" 2 2 2\n"
    items = "id label_atom_id label_asym_id label_seq_id Cartn_x Cartn_y Cartn_z pdbx_PDB_model_num"
    bond = [f"ptnr{k}_label_{item}_id" for k in (1, 2) for item in ("atom", "asym", "seq")]
    yield "\n".join(
        [
            "data_x\n_cell.length_a 20 # a\n_struct.title\n;Two\nlines\n;\nloop_",
            *(f"_struct_conn.{item}" for item in bond),
            'N A 1 "C1\'" A 1\nloop_',
            *(f"_atom_site.{item}" for item in items.split()),
            '1 N A 1 0.5 1 2(3) 1\n2 "C1\'" A 1\n1 1 1 1\n3 N A 1 0 0 0 2\n',
        ]
    ).encode()


def lammps_seeds():
    start = "units real\natom_style ellipsoid\n"
    rest = """variable t equal 2
group a id 1:9:2 12
group b type <> 1 2
group c intersect a b
velocity all create ${t} 1 dist gaussian rot yes mom no sum yes loop geom
velocity a set NULL 0 $t &
  units box
velocity b scale 1 # a comment
velocity a zero angular
fix 3 all langevin 1 2 1 5 angmom 1 zero no
fix 4 c print 1 'a b'
unfix 4
pair_modify mix sixthpower shift yes
neigh_modify every 1
reset_timestep 5 time 1
thermo 1
dump 1 all atom 2 \"\"\"x\"\"\"
run 10 upto post no
"""
    for is_open in False, True:
        fluid = Fluid((ROD, BRICK, POINT), side=2, tilt=(0.1, 0, 0), spacing=4, is_open=is_open)
        script = f"boundary {'f sm s' if is_open else 'p p p'}\nread_data data\n{re_squared()}"
        yield f"{start}{script}{fluid.fixes()}{rest}\0{fluid.data()}".encode()
    script = "pair_style gayberne 1 1 2 3\nread_data data\nfix 1 all nve\ntimestep 1\n"
    for section in "Pair Coeffs\n1", "PairIJ Coeffs\n1 1":
        data = Fluid([ROD], side=1, spacing=7).data()
        yield f"{start}{script}\0{data}{section} 1 1 1 1 2 0 0 0\n".encode()


def gromacs_seeds():
    coupled = {"pcoupl": "C-rescale", "pcoupltype": "semiisotropic", "tau_p": 4, "ref_p": "1 1"}
    coupled |= {"compressibility": "1e-4 0", "nstxtcout": 5, "xtc_grps": "A Water", "pull": "no"}
    coupled |= {"annealing": "periodic periodic", "annealing_npoints": "2 2"}
    coupled |= {"annealing_time": "0 1 0 1", "annealing_temp": "9 8 9 8"}
    pairs = {"coulombtype": "PME", "vdw_modifier": "force-switch", "rvdw_switch": 0.5}
    pairs |= {"DispCorr": "AllEnerPres", "refcoord_scaling": "com", "constraints": "all-bonds"}
    rare = (
        "[ cmaptypes ]\nQ Q C W Q 1 2 2 1 2 \\\n3 4\n[ constrainttypes ]\nQ C 1 0.9\n#define K 1\n"
        "[ moleculetype ]\nSOL 2\n[ atoms ]\n1 Q 1 SOL OW 1\n2 Q 1 SOL HW 1 0 1\n"
        "3 C 1 SOL HW 1 0 1\n4 W 1 SOL A 1\n5 Q 1 SOL B 1\n[ settles ]\n1 1 0.5 0.9\n"
        "[ cmap ]\n1 2 3 4 5 1\n[ constraints ]\n4 5 2 0.5\n[ bonds ]\n3 4 6 K K*2\n"
        "[ moleculetype ]"
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def joined():
            files = [folder / name for name in ("run.mdp", "topol.top", "conf.gro")]
            return b"".join(path.read_bytes() + b"\0" for path in files) + b"[ A ]\n3 1 2\n[b]\n"

        top, gro, mdp = write_beads(folder, **coupled, define="-DPOSRES -DPOSRES_FC=5")
        names, x, box, _ = read_gro(gro)
        write_gro(gro, names[:5], x[:5], box, x[:5])
        small = BEADS.replace("LIP 25\nW 50", "LIP 1\nW 2")
        top.write_text(small)
        yield joined()
        write_mdp(mdp, integrator="steep", mass_repartition_factor=3)
        top.write_text(small.replace("[ moleculetype ]", rare, 1).replace("LIP 1\nW 2", "SOL 1"))
        yield joined()
        write_chains(folder, np.random.default_rng(0), 0)
        names, x, box, _ = read_gro(gro)
        write_gro(gro, names[:38], x[:38], box)
        top.write_text(top.read_text().replace("CHAIN 8", "CHAIN 2"))
        write_mdp(mdp, **pairs)
        yield joined()


SEEDS = {
    "gromacs": list(gromacs_seeds()),
    "xml": [
        *xml_seeds(),
        *custom_seeds(),
        *multipass_seeds(),
        *bath_seeds(),
        repeated_seed(),
        transfer_seed(),
    ],
    "checkpoint": [path.read_bytes() for path in ROOT.glob("tests/fixtures/*/out/checkpoint")],
    "selection": [
        b"0-99, 250 7",
        b'not (water,ions or resid 1-3) and name C* or group "LIG" or chain A or ALA',
        b"\xef\xbb\xbf[ System ]\r\n1 2 3\n[ Protein ] ; a\n 2 3\n",
    ],
    "lammps": lammps_seeds(),
    "structure": structure_seeds(),
    "expression": expression_seeds(),
    "states": [
        b'\xef\xbb\xbf"a", lambda # x\r\n0,1\n\n.5 1e-1\n',
        b'temperature\tstate_file\n300\t"a b.xml"\n',
    ],
    "replicas": [(ROOT / "tests/fixtures/replicas-1/out/replicas.checkpoint").read_bytes()],
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed)
