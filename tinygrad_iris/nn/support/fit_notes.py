"""What a model remembers of its training, so that `predict` and `evaluate` needn't guess."""

from typing import NamedTuple

JOBS = "classes", "answers", "values"  # classification, binary classification and regression
OWN_LOSS = "own"


class FitNotes(NamedTuple):
    """What `fit` learned of a model's job and its data. None stands for what it didn't."""

    job: str | None = None
    loss: str | None = None  # the name of a library loss, or OWN_LOSS
    x_axes: int | None = None  # how many axes a sample of x has
    y_axes: int | None = None  # and one of y
    x_columns: list[str] | None = None  # of a data frame
    y_columns: list[str] | None = None
    is_assigned: bool = False  # whether the user set the job
    feature_names: list[str] | None = None  # from the file that the model was loaded from
    label_names: list[str] | None = None


def with_job(notes: FitNotes, job: str | None) -> FitNotes:
    """The notes after the user has assigned this job."""
    if job not in (*JOBS, None):
        raise ValueError(f"a model's job is one of {JOBS}, or None, not {job!r}")
    if job != notes.job:  # a library loss, and the shape of y, were those of the other job
        notes = notes._replace(loss=notes.loss if notes.loss == OWN_LOSS else None, y_axes=None)
    return notes._replace(job=job, is_assigned=job is not None)
