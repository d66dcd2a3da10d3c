"""Runs one clustering method on a table's points."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from ebbscan.cli.methods import build_method, gives_radius

if TYPE_CHECKING:
    import numpy as np


class Fitted(NamedTuple):
    labels: "np.ndarray"
    eps: float | None
    min_samples: int | None


@dataclass(frozen=True)
class Job:
    """A method, and what the user chose for it."""

    method: str
    metric: str
    eps: float | str | None = None
    min_samples: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def has_radius(self) -> bool:
        return gives_radius({"eps": self.eps} | self.settings)

    @property
    def needs_estimator(self) -> bool:
        """The two usual methods run straight on the engine, since importing scikit-learn would take longer."""
        return bool(self.settings) or not (self.method == "dbscan" or (self.method == "adaptive" and not self.eps))

    def estimator(self) -> Any:
        min_samples, settings = self.min_samples, self.settings
        if self.method == "adaptive" and min_samples is not None:
            min_samples, settings = None, {"min_cluster_size": min_samples} | settings
        return build_method(self.method, eps=self.eps, min_samples=min_samples, metric=self.metric, settings=settings)

    def fit(self, points: "np.ndarray", model: Any = None) -> Fitted:
        if model is not None:
            labels = model.fit_predict(points)
            min_samples = getattr(model, "min_samples_", getattr(model, "min_samples", None))
            return Fitted(labels, getattr(model, "eps_", None), min_samples)
        if self.method == "adaptive":
            from ebbscan.engine.adaptive.cluster import cluster_adaptively

            return Fitted(cluster_adaptively(points, self.metric, self.min_samples).labels, None, None)
        from ebbscan.engine.dbscan import cluster

        eps, min_samples = self.eps, self.min_samples or 5
        if eps is None or isinstance(eps, str):
            from ebbscan.engine.radius import suggest_eps

            eps = suggest_eps(points, min_samples, self.metric)
        return Fitted(cluster(points, eps, min_samples, self.metric, border="nearest").labels, eps, min_samples)
