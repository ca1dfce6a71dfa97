"""The report on a table: the test score beside that of guessing."""

from collections.abc import Callable

import numpy as np

from hookprop.arrays import Array
from hookprop.components.settings import as_text
from hookprop.data import Parts
from hookprop.data.spelling import counted, listed, quoted
from hookprop.kernel.result import Result
from hookprop.runs.display.figures import Plot
from hookprop.runs.display.spread import Spread
from hookprop.runs.report import Report
from hookprop.tools.tables.figures import draw_classes, draw_quantities


def report_on(parts: Parts, result: Result, kept_best: bool) -> Report:
    report = Report({"epochs": result.epochs_run}, list(parts.describe()), result=result)
    sizes = dict(zip(parts.split._fields, map(len, parts.split), strict=True))
    report.data = parts.problem.summary() | {"split": sizes}
    report.findings.append(_recipe(result))
    if result.epochs_run.any():
        epochs = Spread.of(result.epochs_run).describe("{:,.12g}")
        kept = " Each seed keeps its epoch with the lowest validation loss." * kept_best
        report.findings.append(f"Epochs trained: {epochs}.{kept}")
        report.plots["learning-curves"] = Plot("learning_curves", result)
    if diverged := int(result.diverged.sum()):
        report.findings.append(f"{diverged} of {counted(len(result.seeds), 'seed')} diverged.")
    if parts.test:
        _add_test(report, parts, result.predict(parts.test.x), ~result.diverged)
    else:
        report.findings.append("No rows were held out for a test, so there is no score.")
    return report


def _recipe(result: Result) -> str:
    """What was trained, with the choices that the settings left open filled in."""
    options = result.options
    functions = ", then ".join([*dict.fromkeys(options["activation"]), options["output"]])
    return (
        f"Network: {'-'.join(map(str, result.sizes))} units ({functions}). It learns by "
        f"{options['optimizer']} at lr {as_text(options['lr'])}, on the loss {options['loss']}."
    )


def _add_test(report: Report, parts: Parts, outputs: Array, sound: Array) -> None:
    problem, fitted, rows = parts.problem, parts.preprocessing, parts.split.test
    scores = np.where(sound, fitted.score(outputs, problem, rows), np.nan)
    baseline, metric = fitted.baseline(problem, rows), fitted.metric
    report.results |= {
        f"test_{metric}": scores,
        f"baseline_{metric}": np.full_like(scores, baseline),
    }
    if problem.labels:
        recalls = _recalls(problem.answers[rows], outputs, sound)
        report.results["test_balanced_accuracy"] = np.mean(list(recalls.values()), axis=0)
    if not sound.any():
        return

    if problem.labels:
        show, title, guess, sign = _percent, "Test accuracy", "the commonest class", -1
    else:
        show, guess, sign = _four_digits, "the mean", 1
        title = f"Test RMSE, in the units of {quoted(problem.target)}"
    spread = _spread(scores, sign)
    described = _described(spread, show)
    sentences = [f"{title}: {described}. Always guessing {guess} gives {show(baseline)}."]
    together = outputs[sound].mean(axis=0, dtype=float)
    if sound.sum() > 1:
        score = show(float(fitted.score(together, problem, rows)))
        sentences.append(f"The mean of the seeds' outputs, which `predict` uses, gives {score}.")
    if not sign * spread.median < sign * baseline:
        by = " in accuracy" if problem.labels else ""
        sentences.append(f"The median network does no better than guessing{by}.")
    if parts.has_other_past:
        sentences.append(
            "The first weights were trained on another table or split. If that held any of these "
            "test rows, the score is too good."
        )
    report.findings.append(" ".join(sentences))
    if problem.labels:
        report.findings.append(_by_class(parts, recalls, report.results["test_balanced_accuracy"]))
    report.plots["test"] = _plot(parts, together)


def _spread(scores: Array, sign: int) -> Spread:
    """`sign` is -1 where higher is better. A seed that diverged counts as the worst."""
    spread = Spread.of(sign * scores)
    if sign > 0:
        return spread
    return Spread(-spread.high, -spread.median, -spread.low, spread.missing, spread.count)


def _described(spread: Spread, show: Callable[[float], str]) -> str:
    return spread.describe(lambda v: show(v) if np.isfinite(v) else "diverged", "diverged")


def _recalls(true: Array, outputs: Array, sound: Array) -> dict[int, Array]:
    """For each class among the rows, the share of its rows that each seed gets right."""
    is_right = np.where(sound[:, None], outputs.argmax(axis=-1) == true, np.nan)
    return {int(index): is_right[:, true == index].mean(axis=1) for index in np.unique(true)}


def _by_class(parts: Parts, recalls: dict[int, Array], balanced: Array) -> str:
    """Accuracy can be high while a rare class is never found."""
    labels, counts = parts.problem.labels, np.bincount(parts.problem.answers[parts.split.test])
    medians = {index: _spread(recall, -1).median for index, recall in recalls.items()}
    each = [
        f"{labels[index]!r} {_percent(medians[index]) if medians[index] >= 0 else 'diverged'} "
        f"of {counted(counts[index], 'row')}"
        for index in sorted(medians, key=medians.__getitem__)
    ]
    untested = [repr(label) for index, label in enumerate(labels) if index not in recalls]
    return (
        f"Balanced accuracy, the mean of the classes' recalls: "
        f"{_described(_spread(balanced, -1), _percent)}. Always guessing one class gives "
        f"{_percent(1 / len(recalls))}. Median recall, lowest first: {listed(each)}."
    ) + (f" No test row is of {listed(untested)}." if untested else "")


def _percent(number: float) -> str:
    return f"{number:.1%}"


def _four_digits(number: float) -> str:
    return f"{number:,.0f}" if 1e3 <= number < 1e12 else f"{number:.4g}"


def _plot(parts: Parts, outputs: Array) -> Plot:
    problem, true = parts.problem, parts.problem.answers[parts.split.test]
    if not problem.labels:
        predicted = parts.preprocessing.decode(outputs)
        return Plot(draw_quantities, true[:, 0], predicted, problem.target)
    counts = np.zeros((len(problem.labels),) * 2, int)
    np.add.at(counts, (true, outputs.argmax(axis=1)), 1)
    return Plot(draw_classes, counts, list(parts.train.classes), problem.target)
