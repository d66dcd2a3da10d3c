"""`ebbscan predict`: label rows without adding them."""

from ebbscan.cli.errors import naming_cells
from ebbscan.cli.options import DEFAULT_OUTPUT, DEFAULT_READING, DEFAULT_SPACE, InputFile, Output, Reading, Space


def predict(
    file: InputFile,
    /,
    *,
    state: str,
    space: Space = DEFAULT_SPACE,
    out: Output = DEFAULT_OUTPUT,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Label rows by a state's clusters without adding them; by default as CSV on standard output.

    Parameters
    ----------
    file
        A table with the columns that the state clusters on; - is standard input.
    state
        The file that stream, cluster --state or save() wrote. It is not changed.
    """
    out.check(file, state=state)

    import numpy as np

    from ebbscan.cli.streaming.answers import answer
    from ebbscan.cli.streaming.settings import Settings
    from ebbscan.cli.streaming.state import State

    saved, settings = State.open(state), Settings(None, {}, space, None, None)
    if not hasattr(saved.model, "fit_predict") or not hasattr(saved.model, "n_features_in_"):
        raise ValueError(f"The state {state!r} has learnt no clusters; name one that stream or cluster --state wrote.")
    settings.check_model(saved.model)
    table = reading.read(file)
    recipe = saved.recipe or settings.new_recipe(table, saved.model)[0]
    settings.check_recipe(recipe)
    recipe.time = None
    recipe.adopt_marks(table)
    values = recipe.points(table)
    usable, labels = ~np.isnan(values).any(axis=1), np.full(len(table), -1)
    if usable.any():
        with naming_cells(np.flatnonzero(usable), recipe.sources):
            labels[usable] = saved.model.predict(values[usable])
    answer(table, labels, out, used=recipe.used, gaps=int(np.count_nonzero(~usable)))
