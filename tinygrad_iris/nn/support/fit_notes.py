"""What a model remembers of its training, so that `predict` and `evaluate` needn't guess."""

from typing import NamedTuple

JOBS = "classes", "answers", "values"  # classification, binary classification and regression


class FitNotes(NamedTuple):
    """What `fit` learned of a model's job and its data. None stands for what it didn't."""

    job: str | None = None
    loss: str | None = None  # the name of a library loss
    x_axes: int | None = None  # how many axes a sample of x has
    y_axes: int | None = None  # and one of y
    x_columns: list[str] | None = None  # of a data frame
    y_columns: list[str] | None = None

    def with_job(self, job: str | None) -> "FitNotes":
        if job not in (*JOBS, None):
            raise ValueError(f"a model's job is one of {JOBS}, or None, not {job!r}")
        if job == self.job:
            return self
        return self._replace(job=job, loss=None, y_axes=None)  # those were of the other job
