"""The report on a table: the test score beside that of guessing."""

import numpy as np

import hookprop
from hookprop import Array, Plot, Report, Result, Spread
from hookprop.tools.tables import leaks
from hookprop.tools.tables.figures import draw_classes, draw_quantities


def report_on(parts: hookprop.data.Parts, result: Result, kept_best: bool) -> Report:
    report = Report({"epochs": result.epochs_run}, result=result)
    sizes = dict(zip(parts.split._fields, map(len, parts.split), strict=True))
    report.data = parts.problem.summary() | {"split": sizes}
    if parts.test:
        _add_test(report, parts, result, result.predict(parts.test.x))
    else:
        report.findings.append("No rows were held out for a test, so there is no score.")
    if diverged := int(result.diverged.sum()):
        seeds = hookprop.data.counted(len(result.seeds), "seed")
        report.findings.append(f"{diverged} of {seeds} diverged.")
    report.findings.append(_recipe(result))
    if result.epochs_run.any():
        epochs = Spread.of(result.epochs_run).describe("{:,.12g}")
        kept = " Each seed keeps its epoch with the lowest validation loss." * kept_best
        report.findings.append(f"Epochs trained: {epochs}.{kept}")
        report.plots["learning-curves"] = Plot("learning_curves", result)
    report.findings += parts.describe()
    return report


def _recipe(result: Result) -> str:
    """What was trained, with the choices that the settings left open filled in."""
    options = result.options
    functions = ", then ".join([*dict.fromkeys(options["activation"]), options["output"]])
    lr = hookprop.arguments.as_text(options["lr"])
    network = f"{'-'.join(map(str, result.sizes))} units"
    if not result.is_dense:
        layers = ", ".join(map(str, options["hidden"]))
        network = f"{layers} and the output layer, with {result.parameter_count:,} parameters"
    return (
        f"Network: {network} ({functions}). It learns by {options['optimizer']} at lr {lr}, on "
        f"the loss {options['loss']}."
    )


def _add_test(report: Report, parts: hookprop.data.Parts, result: Result, outputs: Array) -> None:
    problem, fitted, rows = parts.problem, parts.preprocessing, parts.split.test
    scores, baseline, finite = parts.score(result), parts.baseline, ~result.diverged
    report.results[f"test_{parts.metric}"] = scores
    report.results[f"baseline_{parts.metric}"] = np.full_like(scores, baseline)
    if problem.labels:
        recalls = _recalls(problem.answers[rows], problem.weights_of(rows), outputs, finite)
        report.results["test_balanced_accuracy"] = np.mean(list(recalls.values()), axis=0)
    if not finite.any():
        return

    if problem.labels:
        show, title, guess = _percent, "Test accuracy", "the commonest class"
    else:
        show, guess = _four_digits, "the mean"
        title = f"Test RMSE, in the units of {hookprop.data.quoted(problem.target)}"
        if fitted.answers_are_fractions:
            title = "Test RMSE, as a fraction (0.01 is one percentage point)"
    spread = Spread.of(scores, higher_is_better=bool(problem.labels))
    described = spread.describe(show, "diverged")
    sentences = [f"{title}: {described}. Always guessing {guess} gives {show(baseline)}."]
    together = outputs[finite].mean(axis=0, dtype=float)
    if finite.sum() > 1:
        score = show(float(fitted.score(together, problem, rows)))
        sentences.append(f"The mean of the seeds' outputs, which `predict` uses, gives {score}.")
    is_better = baseline < spread.median < np.inf if problem.labels else spread.median < baseline
    if not is_better:
        by = " in accuracy" if problem.labels else ""
        sentences.append(f"The median network does no better than guessing{by}.")
    if problem.weights is not None:
        sentences.append("Each row counts by its weight.")
    if leak := leaks.warning(problem):
        sentences.append(leak)
    if parts.is_fitted_on_other_rows:
        sentences.append(
            "The first weights were trained on another table or split. If that held any of these "
            "test rows, the score is too good."
        )
    report.findings.append(" ".join(sentences))
    if problem.labels:
        report.findings.append(_by_class(parts, recalls, report.results["test_balanced_accuracy"]))
    report.plots["test"] = _plot(parts, together)


def _recalls(true: Array, weights: Array | None, outputs: Array, finite: Array) -> dict[int, Array]:
    """For each class among the rows, the share of its rows that each seed gets right."""
    is_right = np.where(finite[:, None], outputs.argmax(axis=-1) == true, np.nan)
    weights = np.ones(len(true)) if weights is None else weights
    return {
        int(index): np.average(is_right[:, true == index], axis=1, weights=weights[true == index])
        for index in np.unique(true)
    }


def _by_class(parts: hookprop.data.Parts, recalls: dict[int, Array], balanced: Array) -> str:
    """Accuracy can be high while a rare class is never found."""
    labels, counts = parts.problem.labels, np.bincount(parts.problem.answers[parts.split.test])
    medians = {i: Spread.of(recall, higher_is_better=True).median for i, recall in recalls.items()}
    each = [
        f"{labels[i]!r} {_percent(medians[i])} of {hookprop.data.counted(counts[i], 'row')}"
        for i in sorted(medians, key=medians.__getitem__)
    ]
    untested = [repr(label) for index, label in enumerate(labels) if index not in recalls]
    described = Spread.of(balanced, higher_is_better=True).describe(_percent, "diverged")
    return (
        f"Balanced accuracy, the mean of the classes' recalls: {described}. Always guessing one "
        f"class gives {_percent(1 / len(recalls))}. "
        f"Median recall, lowest first: {hookprop.data.listed(each)}."
    ) + (f" No test row is of {hookprop.data.listed(untested)}." if untested else "")


def _percent(number: float) -> str:
    return f"{number:.1%}" if np.isfinite(number) else "diverged"


def _four_digits(number: float) -> str:
    return f"{number:,.0f}" if 1e3 <= number < 1e12 else f"{number:.4g}"


def _plot(parts: hookprop.data.Parts, outputs: Array) -> Plot:
    problem, true = parts.problem, parts.problem.answers[parts.split.test]
    if not problem.labels:
        predicted = parts.preprocessing.decode(outputs)
        return Plot(draw_quantities, true[:, 0], predicted, problem.target)
    counts = np.zeros((len(problem.labels),) * 2, int)
    np.add.at(counts, (true, outputs.argmax(axis=1)), 1)
    return Plot(draw_classes, counts, list(parts.train.classes), problem.target)
