"""What the recordings of all families share: their files, and the gradients that they compare."""

import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import torch

ROOT = Path(__file__).resolve().parents[2]
TINY_MODELS = ROOT / "internal/testing/tinymodels/models"
ANSWERS = ROOT / "keras/pretrained/testdata/answers"

Answers = dict[str, Any]


def numbers(tensor: Any) -> list[float]:
    """Return the elements in order, with the digits that a float32 has."""
    return [float(f"{x:.7g}") for x in torch.as_tensor(tensor).detach().flatten().tolist()]


def randomize(model: torch.nn.Module) -> None:
    """Draw every weight anew, since zero biases and unit scales would hide faults."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            scales = weight.ndim == 1 and name.endswith("weight")
            weight.copy_(torch.randn(weight.shape, generator=generator) * 0.3 + float(scales))


def gradients(parameters: Iterable[tuple[str, Any]], output: Any, mask: Any = 1) -> Answers:
    """Describe the gradients of the sum of output[i] * cos(i): each by its norm, and some of its elements."""
    factors = torch.cos(torch.arange(output.numel(), dtype=torch.float32)).reshape(output.shape)
    (output * factors * mask).sum().backward()
    described = {}
    for name, weight in parameters:
        if weight.grad is not None:
            flat = weight.grad.flatten()
            places = [int(flat.argmax()), int(flat.argmin()), len(flat) // 3, len(flat) - 1]
            norm = sum(float(part.double().square().sum()) for part in flat.split(1 << 20)) ** 0.5
            described[name] = {"norm": numbers(norm)[0], "places": places, "values": numbers(flat[places])}
    return described


def main(
    kind: str, tiny: dict[str, Callable[[Path], None]], published: list[str], record: Callable[[str], Answers]
) -> None:
    """With no argument, record what CI checks: the tiny models, made anew, and the first published one.

    With a folder, record there all published models, or those named after it.
    """
    if len(sys.argv) == 1:
        for name, make in tiny.items():
            make(TINY_MODELS / name)
            write(ANSWERS / kind / f"{name}.json", record(str(TINY_MODELS / name)))
        published = published[:1]
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ANSWERS
    for name in published:
        if len(sys.argv) <= 2 or name in sys.argv[2:]:
            print("recording", name, flush=True)
            write(folder / kind / f"{Path(name).name}.json", {"source": f"hf://{name}", **record(name)})


def write(path: Path, answers: Answers) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (f'"{key}":{json.dumps(value, ensure_ascii=False, separators=(",", ":"))}' for key, value in answers.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
