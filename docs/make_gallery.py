"""python docs/make_gallery.py    Writes gallery.md with its images, and the README's figure."""

import io
from pathlib import Path

from PIL import Image

import hookprop

DOCS = Path(__file__).parent
IMAGES = DOCS / "images" / "gallery"
WIDTH, HEIGHT, COLOURS = 760, 400, 96
# Where a scenario's first figure after its learning curves is not the one to show.
CHOSEN = {
    "digits": "answers",
    "noisy-autoencoder": "learning-curves",
    "random-autoencoder": "sensitivity",
}
LAYERS = (
    "conv(channels=8, size=5), max_pool(size=2), conv(channels=16), max_pool(size=2), flatten, 32"
)
HEAD = """\
# Gallery

One figure from each scenario at its defaults, in reading order, and then some of the
[visualizers](visualizers.md). `hookprop run NAME` prints a scenario's
findings and writes all its figures at full size. `python docs/make_gallery.py` makes this page.
"""


def section(name, text, png, file=None):
    file = file or name
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.thumbnail((WIDTH, HEIGHT), Image.Resampling.LANCZOS)
    image.quantize(COLOURS, Image.Quantize.FASTOCTREE).save(IMAGES / f"{file}.png", optimize=True)
    print(name, flush=True)
    return f"### `{name}`\n\n{text}\n\n![A figure from {name}](images/gallery/{file}.png)\n"


def sections_with_layers():
    result = hookprop.run("mnist", hidden=LAYERS, seeds=1).result
    yield f"## With layers\n\nThese are of `mnist`, with `hidden={LAYERS}`.\n"
    for name, text in {
        "network_diagram": "A block for each layer.",
        "receptive_fields": "The first layer's filters.",
        "feature_maps": "What each layer makes of one digit.",
    }.items():
        yield section(name, text, hookprop.Plot(name, result).png(), f"layers-{name}")


def main():
    IMAGES.mkdir(parents=True, exist_ok=True)
    registry, sections, results = hookprop.Registry(), [HEAD, "## Scenarios\n"], {}
    if registry.failures:
        raise SystemExit("\n".join(registry.failures))
    for entry in registry.entries(hookprop.Scenario):
        scenario = entry.component
        report = hookprop.run(scenario)
        stills = [name for name, plot in report.plots.items() if isinstance(plot, hookprop.Plot)]
        name = CHOSEN.get(scenario.name) or min(stills, key="learning-curves".__eq__)
        sections.append(section(scenario.name, scenario.summary, report.plots[name].png()))
        results[scenario.name] = report.result

    sections.append("## Visualizers\n")
    for name, scenario in {
        "learning_curves": "digits",
        "network_diagram": "xor",
        "hinton": "digits",
        "receptive_fields": "expressions",
        "confusion_matrix": "mnist",
        "histograms": "mnist",
        "gradient_flow": "spirals",
    }.items():
        text = f"{registry.find(hookprop.Visualizer, name).summary} Here, of `{scenario}`."
        sections.append(section(name, text, hookprop.Plot(name, results[scenario]).png()))
    sections += sections_with_layers()
    front_page = hookprop.run("noisy-autoencoder", seeds=256).plots["learning-curves"]
    front_page.save(DOCS / "images" / "noisy-autoencoder.png")
    (DOCS / "gallery.md").write_text("\n".join(sections), encoding="utf-8")


if __name__ == "__main__":
    main()
