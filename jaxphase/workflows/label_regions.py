"""Label the fields of a calculated grid from its chemical potentials alone."""

from jaxphase.labelling.segment import check_method, segment
from jaxphase.results.labelled_grid import LabelledGrid
from jaxphase.samples.options import Names
from jaxphase.tables import Source, read_table
from jaxphase.tables.potentials import read_potentials
from jaxphase.workflows.guard import guarded


@guarded
def label_regions(
    grid: Source,
    *,
    temperature: float | str | None = None,
    method: str | None = None,
    components: Names = None,
    percentile: float | None = None,
) -> LabelledGrid:
    """Split a regular grid of chemical potentials, activities or their derivatives into phase fields.

    The keywords are the flags of `jaxphase label`. A column of phases is carried along, never read.
    """
    method = check_method(method, percentile)
    table = read_table(grid, "the grid")
    samples = read_potentials(table, components)
    found = segment(samples, method, temperature, percentile)
    rows = table.typed().drop(columns=[c for c in table.columns if c.lower() in ("region", "phase_count")])
    settings = {"grid": table.path, "method": method, "temperature": temperature, "percentile": percentile}
    return LabelledGrid(
        rows.assign(**found.columns), samples, found.channels, found.percentile, found.notes, settings
    )
