"""The whole method as a scikit-learn estimator."""

import contextlib
import html
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import ClassifierTags, RegressorTags, Tags, TransformerTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from harness.data.dataset import Dataset
from harness.data.notes import Note
from harness.data.target import Target
from harness.errors import InputError
from harness.evidence.metrics import METRICS, Tally
from harness.runs.reading import Run, read_run
from harness.runs.records import Provenance, Source
from harness.search.arguments import checked_table, column_labels, dataset_of, with_named_columns
from harness.search.options import Options, find_subset
from harness.search.progress import Listener
from harness.selectors.standalone import task_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class SubsetSearch(Options, TransformerMixin, BaseEstimator):
    """Tries subsets of several sizes inside cross-validation, judges them, and refits the pick.

    Parameters
    ----------
    selector : selector, optional
        Any of `harness.selectors`, or an object with `fit` and `get_support`. By default,
        `AutoSelector`.
    model : estimator, "auto", "linear" or "boosting", optional
        What predicts. By default ("auto"), a tuned linear model and a booster are judged together.
    k, fraction, threshold : value or list, optional
        Where the selector cuts; a list is swept. By default, the selector's own range of sizes.
    grid : dict, optional
        Other values to sweep, such as `{"model.alpha": [0.1, 10]}`.
    keep : list, optional
        Columns that are in every subset: labels, positions, or patterns such as "feed_*".
    bundles : dict, optional
        Columns that are chosen together and counted once: `{"probe": ["a", "gps_*"]}`.
    current : list, optional
        The columns in use today, scored as one more reference.
    transforms : Transforms, optional
        How columns are imputed, derived, scaled and encoded (`harness.data.prepare.Transforms`).
    metric : str, scorer or function, optional
        One of ours or of scikit-learn's by name, a scorer, or `f(y_true, y_pred)`. By default,
        the one that suits the target.
    task : "auto", "regression", "classification" or "survival"
        "auto" follows the model's kind, or else the target's values.
    positive : label, optional
        The positive one of two classes. By default, the rarer.
    cv : int, splitter or iterable of splits, default 5
        A number gives folds that respect classes, duplicates, `groups` and `time`.
    repeats : int, default 1
        How many times the folds are drawn.
    test_size : float or int, optional
        A share or a number of rows to hold out from every choice, and to score on.
    pick : "smallest" or "best"
        Deliver the smallest subset within `tolerance` of the best, or the best itself.
    tolerance : float, default 0.01
        The share of the best subset's gain over the baseline that the pick may give up.
    max_features : int, optional
        No larger subset is tried or delivered, and this size is tried. It includes `keep`.
    fdr : float, "auto" or None
        The false discovery rate for the needed columns. "auto" is 0.1 under `AutoSelector` and
        `FDRSelector`, and otherwise off.
    search : "grid", "optuna" or "random"
        Whether to tune the cut and `space` too, inside each training fold.
    space : dict, optional
        What to tune: `{"model.alpha": {"low": 0.1, "high": 99.0, "log": True}}`, or a list.
    trials : int, default 30
        Tuning trials in each fold.
    timeout : float, optional
        Seconds for all the tuning.
    inner_folds : int, default 3
        The folds that score a trial.
    n_jobs : int or None, default -1
        Threads to use. The result is the same for any number.
    cluster : str, optional
        The address of a Dask scheduler.
    cache : path, optional
        A folder that keeps finished work, so that a search resumes.
    random_state : int, RandomState or None, default 0
        Fixes the folds and every random choice.

    Attributes
    ----------
    selected_ : list
        The delivered features.
    score_, cost_, references_ : dict
        The corrected score, the cost against all features (None if all stay), and the gain over
        each reference, with 95% intervals.
    beats_baseline_ : bool
    needed_ : list of lists, or None
        Clusters of interchangeable columns that tell what no other column does.
    stability_ : float
    candidates_, features_ : DataFrame
    pipeline_ : Pipeline
        The delivered model with its typing and preparation.
    warnings_ : list of Note
    findings_ : Findings
        All of it, with the out-of-fold predictions and the tuning trials.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> "bmi" in SubsetSearch(max_features=3).fit(X, y).selected_
    True
    """

    def fit(
        self,
        X: Any,
        y: Any,
        groups: Any = None,
        time: Any = None,
        *,
        sample_weight: Any = None,
        exposure: Any = None,
        event: Any = None,
        test: Any = None,
    ) -> Self:
        """Search `X`: a pandas or polars frame, an Arrow table, an array or a sparse matrix.

        Parameters
        ----------
        groups, time
            Folds keep each group whole, or run forward in time. Both together are a panel.
        sample_weight
            A row of weight 0 is as good as absent.
        exposure
            What the counts in `y` are a rate over. Predictions are then rates.
        event
            1 where the event was seen at time `y`. Predictions are then log hazard ratios.
        test : (X, y) or (X, y, dict)
            Rows to score on, which have no say in any choice. The dict holds their
            `sample_weight`, `exposure`, `event`, `groups` or `time`.
        """
        X = checked_table(X, min_rows=2)
        roles = {"groups": groups, "time": time, "sample_weight": sample_weight}
        roles |= {"exposure": exposure, "event": event}
        dataset = dataset_of(X, y, task_of(self), roles, test)
        return self._fit(dataset, column_labels(X), X.shape[1], Listener())

    def fit_dataset(self, dataset: Dataset, listener: Listener | None = None) -> Self:
        """Search what `load_dataset` gave, with all its roles, as the command line does."""
        labels = dataset.X.columns.tolist()
        return self._fit(dataset, labels, len(labels), listener or Listener())

    @property
    def warnings_(self) -> list[Note]:
        return [*self.source_.warnings, *self.findings_.warnings]

    def predict(self, X: Any) -> np.ndarray:
        """A frame needs only the columns behind the selected features, in any order."""
        X = self._input(X)
        return self.pipeline_.predict(X)

    @available_if(lambda search: search._task() in ("auto", "classification"))
    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._input(X)
        return self.pipeline_.predict_proba(X)

    def transform(self, X: Any) -> np.ndarray:
        """The selected features as numbers: imputed, scaled and encoded."""
        X = self._input(X)
        return self.findings_.encoder.transform(self.pipeline_["columns"].transform(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` gives."""
        check_is_fitted(self)
        names = self.findings_.encoder.get_feature_names_out()
        if input_features is None:
            return names
        if len(input_features) != self.n_features_in_:
            raise InputError(f"input_features should have length equal to {self.n_features_in_}.")
        if not np.array_equal(getattr(self, "feature_names_in_", input_features), input_features):
            raise InputError("input_features is not equal to feature_names_in_.")
        given = dict(zip(self._names, input_features, strict=True))
        return np.array([given.get(name, name) for name in names], dtype=object)

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Which input columns the selected features are made from: a mask, or their positions."""
        check_is_fitted(self)
        support = np.array([name in self._read for name in self._names])
        return np.flatnonzero(support) if indices else support

    def score(self, X: Any, y: Any, sample_weight: Any = None, event: Any = None) -> float:
        """R² or accuracy, as for any scikit-learn estimator; the C-index for survival."""
        predicted = self.predict(X)
        if self._task() == "survival":
            target = Target.of(y, "survival", weights=sample_weight, event=event)
            return METRICS["c_index"].score(Tally(target), predicted)
        if self._task() == "regression":
            return float(r2_score(y, predicted, sample_weight=sample_weight))
        if not np.isin(y, self.classes_).any():
            warnings.warn(
                "Training had none of these rows' classes. scikit-learn stratifies its folds only "
                'if it knows the task beforehand: give SubsetSearch(task="classification").',
                stacklevel=2,
            )
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def summary(self) -> str:
        """What the command line prints. `print(search)` gives the same."""
        from harness.runs.summary import summary_text

        with self._as_run() as run:
            return summary_text(run)

    def figures(self) -> "dict[str, Figure]":
        """The report's charts, by name."""
        from harness.report.run_page import figures

        with self._as_run() as run:
            return figures(run)

    def save(self, folder: str | Path, report: bool = True) -> Path:
        """Write a run folder, for `predict`, `export`, `report` and `compare`."""
        from harness.runs.writing import begin_run, write_run

        check_is_fitted(self)
        folder = Path(folder)
        begin_run(folder, self.provenance_)
        write_run(folder, self.source_, self.findings_, self.provenance_, self.pipeline_)
        if report:
            from harness.report.run_page import write_run_page

            write_run_page(read_run(folder))
        return folder

    def __str__(self) -> str:
        return self.summary() if hasattr(self, "findings_") else repr(self)

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the page's styles and the notebook's stay apart."""
        if not hasattr(self, "findings_"):
            return super()._repr_html_()
        from harness.report.run_page import page_html

        with self._as_run() as run:
            page = html.escape(page_html(run))
        return f'<iframe title="Report" srcdoc="{page}" width="100%" height="720"></iframe>'

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "findings_"):
            return super()._repr_mimebundle_(**options)
        return {"text/plain": self.summary(), "text/html": self._repr_html_()}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.target_tags.required, tags.transformer_tags = True, TransformerTags()
        task = self._task()
        tags.estimator_type = {"classification": "classifier", "regression": "regressor"}.get(task)
        tags.classifier_tags = ClassifierTags() if task in ("auto", "classification") else None
        tags.regressor_tags = RegressorTags() if task in ("auto", "regression") else None
        return tags

    def _task(self) -> str:
        return self.findings_.rows.target.task if hasattr(self, "findings_") else task_of(self)

    def _fit(
        self, dataset: Dataset, labels: list[Any] | None, width: int, listener: Listener
    ) -> Self:
        for name in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, name)
        started, dataset = perf_counter(), with_named_columns(dataset, self, labels or [])
        found = self.findings_ = find_subset(self, dataset, listener)
        self.provenance_ = Provenance.of_estimator(self)
        self.source_ = Source.of(dataset, found, perf_counter() - started)
        self.n_features_in_, self._names = width, list(dataset.schema.columns)[:width]
        self._has_labels = labels is not None
        if labels and all(isinstance(label, str) for label in labels):
            self.feature_names_in_ = np.array(labels, dtype=object)
        if found.rows.target.classes is not None:
            self.classes_ = found.rows.target.classes

        schema = dataset.schema.only(found.pipeline["features"].needs_)
        self._read = set(schema.inputs)
        typing = FunctionTransformer(None if sparse.issparse(dataset.X) else schema.conform)
        typing.set_output(transform="default")
        self.pipeline_ = Pipeline([("columns", typing), *found.pipeline.steps])
        own, result = dict(zip(self._names, labels or [], strict=False)), found.summary.as_dict()
        self.selected_ = [own.get(name, name) for name in found.summary.selected]
        self.score_, self.cost_ = result["score"], result["cost"]
        self.references_, self.beats_baseline_ = result["references"], result["beats_baseline"]
        self.needed_, self.stability_ = found.summary.needed, found.summary.stability
        self.candidates_, self.features_ = found.candidates, found.features
        return self

    def _input(self, X: Any) -> Any:
        check_is_fitted(self)
        X = checked_table(X)
        if column_labels(X) is not None and self._has_labels:
            return X
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {X.shape[1]} features, but SubsetSearch is expecting "
                f"{self.n_features_in_} features as input."
            )
        if not sparse.issparse(X):
            frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(np.asarray(X), copy=False)
            return frame.set_axis(self._names, axis=1)
        if self.pipeline_["columns"].func is None:
            return X
        read = self.get_support(indices=True)
        return pd.DataFrame(X[:, read].toarray(), columns=np.array(self._names)[read])

    @contextlib.contextmanager
    def _as_run(self) -> Iterator[Run]:
        """The summary and the report are drawn from a run folder, wherever the search was made."""
        from harness.runs.writing import write_run

        check_is_fitted(self)
        with tempfile.TemporaryDirectory() as folder:
            write_run(Path(folder), self.source_, self.findings_, self.provenance_, None)
            yield read_run(folder)
