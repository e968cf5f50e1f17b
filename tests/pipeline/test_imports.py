"""Imports point one way, which is also what keeps reruns narrow."""

import sys

from replica_lib import _registry
from replica_lib._pipeline import digests
from tests.running import ROOT, execute


def modules(package):
    files = (digests.LIBRARY / package).rglob("*.py")
    return [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in files]


def packages(names):
    return {name.split(".")[1] for name in names}


def test_shared_code_imports_no_model():
    assert packages(digests.imported_by(modules("_core"))) == {"_core"}
    assert packages(digests.imported_by(modules("_plotting"))) == {"_core", "_plotting"}


def test_no_model_imports_another():
    for name in _registry.models():
        assert packages(digests.imported_by(modules(name))) <= {name, "_core", "_data", "_plotting"}


def test_computing_imports_neither_matplotlib_nor_snakemake(tmp_path):
    code = """
import sys, replica_lib as r, replica_lib._pipeline.plan
r._registry.models(), r._registry.studies()
r.compare(r.ridge.simulate(N=5, alpha=1, lam=1, sigma2=1))
print({"matplotlib", "snakemake", "sklearn", "sympy"} & sys.modules.keys())
"""
    assert execute([sys.executable, "-c", code], tmp_path).strip() == "set()"
