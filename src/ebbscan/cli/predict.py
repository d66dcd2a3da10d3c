"""`ebbscan predict`: label rows without adding them."""

from ebbscan.cli.options import InputFile, Output, Reading, Space

_SPACE, _OUTPUT, _READING = Space(), Output(), Reading()


def predict(
    file: InputFile, /, *, state: str, space: Space = _SPACE, out: Output = _OUTPUT, reading: Reading = _READING
) -> None:
    """Label rows by a state's clusters without adding them; by default as CSV on standard output.

    Parameters
    ----------
    file
        A table with the columns that the state clusters on; - is standard input.
    state
        The file that stream, cluster --state or save() wrote. It is not changed.
    """
    import numpy as np

    from ebbscan.cli.streaming.answers import answer
    from ebbscan.cli.streaming.settings import Settings
    from ebbscan.cli.streaming.state import State, check_distinct_files

    out.check(file)
    check_distinct_files({"FILE": file, "--state": state, "-o": out.output})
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
        labels[usable] = saved.model.predict(values[usable])
    answer(table, labels, out, used=recipe.used, gaps=int(np.count_nonzero(~usable)))
