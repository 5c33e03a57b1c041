from importlib.resources import files

import numpy as np
import pytest

from jaxphase.calphad import equilibrate, read_database, select_system


@pytest.fixture(scope="session")
def installed():
    """The folder of databases that come with pycalphad."""
    return files(pytest.importorskip("pycalphad")) / "tests" / "databases"


@pytest.fixture(scope="session")
def solve():
    """Equilibria at rows of mole fractions, each without that of the first element."""
    pytest.importorskip("pycalphad")

    def run(path, elements, temperature, rest, **options):
        rest = np.reshape(rest, (len(rest), -1))
        system = select_system(read_database(path), elements.split(","), **options)
        return equilibrate(system, np.column_stack([1 - rest.sum(1), rest]), temperature, workers=1)

    return run
