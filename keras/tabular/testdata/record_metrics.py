"""Records scikit-learn's metrics in metrics.json. It needs scikit-learn: python record_metrics.py"""

import importlib
import json
import pathlib
from typing import Any

import numpy as np

sk = importlib.import_module("sklearn.metrics")


def class_metrics(truth: Any, probabilities: Any) -> dict[str, float]:
    classes = probabilities.shape[1]
    predicted = probabilities.argmax(1)
    metrics = {
        "accuracy": sk.accuracy_score(truth, predicted),
        "balanced_accuracy": sk.balanced_accuracy_score(truth, predicted),
        "log_loss": sk.log_loss(truth, probabilities, labels=range(classes)),
    }
    prefix, average = ("", "binary") if classes == 2 else ("macro_", "macro")
    scores = sk.precision_recall_fscore_support(truth, predicted, average=average, zero_division=0)
    metrics |= {prefix + name: score for name, score in zip(("precision", "recall", "f1"), scores, strict=False)}
    if classes == 2:
        metrics["auc"] = sk.roc_auc_score(truth, probabilities[:, 1])
        metrics["average_precision"] = sk.average_precision_score(truth, probabilities[:, 1])
    else:
        metrics["auc"] = np.mean([sk.roc_auc_score(truth == c, probabilities[:, c]) for c in np.unique(truth)])
    return {name: float(value) for name, value in metrics.items()}


def classification(random: np.random.Generator, classes: int, present: int) -> dict[str, Any]:
    """Probabilities are in eighths, so that many tie and some are 0 or 1."""
    leanings = random.dirichlet(np.arange(1, classes + 1) / 2, 60)
    truth = np.array([random.choice(classes, p=p) for p in leanings]) % present
    probabilities = (random.multinomial(8, leanings) / 8).astype(np.float32)
    shares = np.tile(np.bincount(truth, minlength=classes) / len(truth), (len(truth), 1))
    return {
        "Classes": [str(c) for c in range(classes)],
        "Truths": truth.tolist(),
        "Answers": probabilities.tolist(),
        "Metrics": class_metrics(truth, probabilities),
        "Baseline": class_metrics(truth, shares),
        "Confusion": sk.confusion_matrix(truth, probabilities.argmax(1), labels=range(classes)).tolist(),
    }


def number_metrics(truth: Any, estimates: Any) -> dict[str, float]:
    return {
        "r2": sk.r2_score(truth, estimates),
        "rmse": sk.root_mean_squared_error(truth, estimates),
        "mae": sk.mean_absolute_error(truth, estimates),
        "median_absolute_error": sk.median_absolute_error(truth, estimates),
        "mape": sk.mean_absolute_percentage_error(truth, estimates),
    }


def regression(random: np.random.Generator) -> dict[str, Any]:
    truth = 1e6 + random.integers(-50, 50, 40)
    estimates = truth + random.integers(-80, 100, 40) / 4
    return {
        "Truths": truth.tolist(),
        "Answers": estimates[:, None].tolist(),
        "Metrics": number_metrics(truth, estimates),
        "Baseline": number_metrics(truth, np.full(len(truth), truth.mean())),
    }


if __name__ == "__main__":
    rng = np.random.default_rng(1)
    cases = [classification(rng, 2, 2), classification(rng, 3, 3), classification(rng, 5, 4), regression(rng)]
    lines = ",\n".join(json.dumps(case, separators=(",", ":")) for case in cases)
    (pathlib.Path(__file__).parent / "metrics.json").write_text(f"[\n{lines}\n]\n")
