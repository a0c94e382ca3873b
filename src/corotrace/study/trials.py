"""One classifier fitted on some cases and applied to others: what runs in parallel, and what a study resumes from."""

import io
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import cloudpickle
import numpy as np
from threadpoolctl import threadpool_limits

from corotrace.batch import Runner, Store, fingerprint, run_batch
from corotrace.errors import InputError, UsageError
from corotrace.models.catalogue import CATALOGUE, main_settings
from corotrace.models.classifier import Classifier, ModelOptions, Shape
from corotrace.models.fitting import Fitted, fit
from corotrace.models.storage import pack
from corotrace.study.contenders import Contender, Inputs

# Enough training cases to tell a training AUC to the second decimal.
TRAINING_SAMPLE = 1000
BLOCK_BYTES = 1 << 25


@dataclass(frozen=True, eq=False)
class Bench:
    """All that the trials of a study share. It travels to each worker once."""

    inputs: Mapping[str, Inputs]
    truth: np.ndarray
    groups: np.ndarray
    multilabel: bool
    seed: int
    tune: bool
    options: ModelOptions


@dataclass(frozen=True, eq=False)
class Task:
    """What to do with a contender. Cases are given by position."""

    contender: Contender
    train: np.ndarray
    test: np.ndarray
    scramble: tuple[np.ndarray, ...] = ()
    """Sets of columns. The test cases are predicted once more for each, with those columns shuffled among them."""
    keep: bool = False
    """Hand the fitted classifiers back."""

    @property
    def sample(self) -> np.ndarray:
        """The training cases on which the training score is taken."""
        return self.train[np.random.default_rng(0).permutation(len(self.train))[:TRAINING_SAMPLE]]


@dataclass(frozen=True, eq=False)
class Answer:
    """A task's probabilities, as if all classes were equally common; for an ensemble, the mean of its members'."""

    test: np.ndarray
    sample: np.ndarray
    scrambled: np.ndarray
    cpu_s: float
    settings: list[dict[str, str]]
    """For each member, its main settings as they were in the end."""
    history: dict[str, list[float]]
    packed: list[bytes]


@dataclass(eq=False)
class Trials:
    """Runs tasks, never fitting the same thing twice."""

    bench: Bench
    runner: Runner
    store: Store
    used: set[str] = field(default_factory=set)

    def run(self, tasks: Sequence[Task], label: str) -> list[Answer | str]:
        """For each task its answer, or why it has none."""
        keyed = [{self._key(task, member): (task, member) for member in task.contender.members} for task in tasks]
        fits = {key: fit for members in keyed for key, fit in members.items()}
        work = partial(_work, self.bench)
        items = [(key, *fit) for key, fit in fits.items()]
        outcomes = run_batch(
            work, items, self.runner, label=label, timeout_s=None, store=self.store, key=lambda item: item[0]
        )
        done = {
            outcome.item[0]: _decode(outcome.value) if outcome.value else str(outcome.error) for outcome in outcomes
        }
        self.used |= set(fits)
        return [_together([done[key] for key in members]) for members in keyed]

    def forget_others(self) -> None:
        self.store.prune(self.used)

    @cached_property
    def _digests(self) -> dict[str, str]:
        bench = self.bench
        shared = fingerprint(bench.truth, bench.groups, bench.multilabel, bench.seed, bench.tune, bench.options)
        return {key: fingerprint(shared, inputs) for key, inputs in bench.inputs.items()}

    def _key(self, task: Task, member: Classifier) -> str:
        recipe = member.name if member.name in CATALOGUE else cloudpickle.dumps(member.build)
        view = task.contender.representation  # Its summary names the weights that fine-tuning starts from.
        return fingerprint(
            self._digests[task.contender.inputs],
            recipe,
            view and view.summary,
            task.train,
            task.test,
            task.scramble,
            task.keep,
        )


def _together(answers: list[Answer | str]) -> Answer | str:
    whole = [answer for answer in answers if isinstance(answer, Answer)]
    if len(whole) < len(answers) or len(answers) == 1:
        return next((answer for answer in answers if isinstance(answer, str)), answers[0])
    return Answer(
        np.mean([answer.test for answer in whole], axis=0),
        np.mean([answer.sample for answer in whole], axis=0),
        np.mean([answer.scrambled for answer in whole], axis=0),
        sum(answer.cpu_s for answer in whole),
        [settings for answer in whole for settings in answer.settings],
        {},
        [content for answer in whole for content in answer.packed],
    )


def _work(bench: Bench, item: tuple[str, Task, Classifier]) -> bytes:
    _, task, classifier = item
    inputs, started = bench.inputs[task.contender.inputs], time.process_time()
    rows, truth = inputs.rows, bench.truth
    shape = Shape(len(task.train), rows.shape[1], inputs.ecg_columns, bench.seed, bench.options)
    # Sums come out the same only on the same number of threads. A costly network takes what it is given.
    with threadpool_limits(None if classifier.costly(bench.options) else 1):
        fitted = fit(
            classifier, shape, rows[task.train], truth[task.train], bench.groups[task.train],
            multilabel=bench.multilabel, tune=bench.tune,
            watch=(rows[task.test], truth[task.test]) if len(task.test) else None,
        )  # fmt: skip
        test = _predict(fitted, rows[task.test], truth.shape[1])
        cpu_s = time.process_time() - started
        sample = _predict(fitted, rows[task.sample], truth.shape[1])
        blocks = _scrambled(rows[task.test], task.scramble, bench.seed)
        scrambled = np.array([row for block in blocks for row in _predict(fitted, block, truth.shape[1])])
    facts = {
        "cpu_s": cpu_s,
        "settings": [{} if classifier.costly(bench.options) else main_settings(classifier, fitted)],
        "history": {
            name: list(map(float, values)) for name, values in getattr(fitted.preparation, "history_", {}).items()
        },
    }
    stream = io.BytesIO()
    stream.write(json.dumps(facts).encode() + b"\n")
    for array in (test, sample, scrambled.reshape(len(task.scramble), *test.shape)):
        np.save(stream, array)
    return stream.getvalue() + (_packed(fitted, rows.shape[1:]) if task.keep else b"")


def _decode(content: bytes) -> Answer:
    stream = io.BytesIO(content)
    facts = json.loads(stream.readline())
    test, sample, scrambled = (np.load(stream) for _ in range(3))
    return Answer(test, sample, scrambled, packed=[rest] if (rest := stream.read()) else [], **facts)


def _predict(fitted: Fitted, rows: np.ndarray, classes: int) -> np.ndarray:
    found = fitted.predict(rows).astype(float) if len(rows) else np.empty((0, classes))
    if not np.isfinite(found).all():
        raise InputError("it gave probabilities that are not numbers")
    return found


def _scrambled(rows: np.ndarray, column_sets: Sequence[np.ndarray], seed: int) -> Iterator[np.ndarray]:
    """A copy of the rows for each set, as many at a time as fit in `BLOCK_BYTES`."""
    order = np.random.default_rng(seed).permutation(len(rows))
    step = BLOCK_BYTES // (rows.nbytes + 1) + 1
    for some in (column_sets[start : start + step] for start in range(0, len(column_sets), step)):
        copies = np.repeat(rows[None], len(some), axis=0)
        for copy, columns in zip(copies, some, strict=True):
            copy[:, columns] = rows[np.ix_(order, columns)]
        yield copies.reshape(-1, *rows.shape[1:])


def _packed(fitted: Fitted, row_shape: tuple[int, ...]) -> bytes:
    try:
        return pack(fitted, row_shape)
    except UsageError as error:
        raise InputError(str(error)) from error
