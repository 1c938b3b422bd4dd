"""Collective variables of every class, for a MixedSystem that has chains."""

import copy

import numpy as np
import openmm
from custom_forces import add_centroids, add_pairs, add_restraints, add_terms, chains_of
from mixed_system import MixedSystem


def cv_force(text, derivatives=(), **variables):
    """`derivatives` are the names and values of parameters that it asks for those of."""
    force = openmm.CustomCVForce(text)
    for name, variable in variables.items():
        force.addCollectiveVariable(name, variable)
    for name, value in dict(derivatives).items():
        force.addGlobalParameter(name, value)
        force.addEnergyParameterDerivative(name)
    return force


def taken_from(mix, first):
    """Removes the System's forces from that index on, and returns them."""
    system = mix.system
    forces = [copy.copy(force) for force in system.getForces()[first:]]
    while system.getNumForces() > first:
        system.removeForce(first)
    return forces


def made_by(mix, *makers):
    first = mix.system.getNumForces()
    for make in makers:
        make(mix)
    return taken_from(mix, first)


def entangled(forces, scale=10):
    """Each has a weight of its own, which depends on all of them."""
    total = "+".join(f"{1 + k / 4}*v{k}" for k in range(len(forces)))
    variables = {f"v{k}": force for k, force in enumerate(forces)}
    return cv_force(f"a*s+{scale}*sin(s/{scale}); s={total}", {"a": 1.5}, **variables)


def reference_of(mix, noise=0.1):
    """Turned, shifted and distorted."""
    turn = np.linalg.qr(mix.random.normal(size=(3, 3)))[0]
    positions = np.array(mix.positions)
    return positions @ (turn * np.linalg.det(turn)) + mix.random.normal(3, noise, positions.shape)


def shapes(mix):
    """Their particles lie all over the box, and some are virtual sites."""
    some = [int(k) for k in mix.random.permutation(len(mix.positions))[:37]]
    return [
        openmm.RMSDForce(reference_of(mix), some),
        openmm.RMSDForce(-reference_of(mix)),
        openmm.RGForce(some[5:]),
        openmm.OrientationRestraintForce(30, reference_of(mix), some[:20]),
    ]


def terms(mix, periodic=False):
    standard = [copy.copy(force) for force in mix.bonded]
    custom = made_by(
        mix, lambda m: add_terms(m, periodic), lambda m: add_centroids(m, periodic), add_restraints
    )
    return [*standard, *custom]


def torsion_bias(mix):
    """As app.Metadynamics makes it."""
    chain, angles = chains_of(mix)[0], {}
    for k, name in enumerate(["phi", "psi"]):
        angles[name] = openmm.CustomTorsionForce("theta")
        angles[name].addTorsion(*chain[k : k + 4])
    force = cv_force("table(phi, psi)", **angles)
    heights = np.pad(mix.random.uniform(0, 9, (6, 5)), (0, 1), "wrap")
    table = openmm.Continuous2DFunction(6, 7, heights.ravel(), -np.pi, np.pi, -np.pi, np.pi, True)
    force.addTabulatedFunction("table", table)
    return force


def double_table(bias):
    table = bias.getTabulatedFunction(0)
    columns, rows, heights, *ranges = table.getFunctionParameters()
    table.setFunctionParameters(columns, rows, 2 * np.array(heights), *ranges)


def biased(*kinds, with_pairs=False, **keywords):
    """Three trees in groups 1 to 3: a shape by itself, a table, and a nested restraint."""
    mix = MixedSystem(*kinds or ("chain", "four_site", "ion"), **keywords)
    fit, _, size, orientation = shapes(mix)
    inner = {"fit": fit, "bonds": copy.copy(mix.bonds)}
    if with_pairs:
        (inner["contacts"],) = made_by(mix, lambda m: add_pairs(m, switched=True))
    path = cv_force("fit*b+bonds/300" + "+contacts/100" * with_pairs, {"b": 2}, **inner)
    restraint = cv_force("k*(path-size)^2", {"k": 200}, path=path, size=size)
    for group, force in enumerate([orientation, torsion_bias(mix), restraint], 1):
        force.setForceGroup(group)
        mix.system.addForce(force)
    return mix


def values_in(context):
    """All collective variables of an OpenMM Context by name, in the order of the file."""
    values = {}
    for force in context.getSystem().getForces():
        if isinstance(force, openmm.CustomCVForce):
            inner = force.getInnerContext(context)
            for k, value in enumerate(force.getCollectiveVariableValues(context)):
                values[force.getCollectiveVariableName(k)] = value
                if isinstance(force.getCollectiveVariable(k), openmm.CustomCVForce):
                    values |= values_in(inner)
    return values
